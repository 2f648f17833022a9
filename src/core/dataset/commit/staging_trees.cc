#include "core/dataset/commit/staging_trees.h"

#include "core/dataset/commit/inherited_permissions.h"

namespace hivize {

StagingTrees::StagingTrees(StagingDirectory& staging_directory)
    : staging_directory_(staging_directory), path_(staging_directory.path() / "staged") {
  fs::remove_all(path_);
  fs::create_directory(path_);
  // No partition is locked yet, so without the commit lock a concurrent `drop` could remove the root.
  staging_directory.RunWithCommitLock([&] {
    const fs::path& root = staging_directory.root();
    GetOrCreateTree(StatIfExists(root) ? root : root.parent_path());
  });
}

StagingTrees::~StagingTrees() {
  std::error_code ignored;
  if (!is_released_) fs::remove_all(path_, ignored);
}

int StagingTrees::GetOrCreateTree(const fs::path& existing_directory) {
  if (existing_directory == last_lookup_.first) return last_lookup_.second;
  const auto [tree, is_new] =
      trees_.try_emplace(GetInheritedPermissionsKey(existing_directory), static_cast<int>(trees_.size()));
  if (is_new) staging_directory_.CreateInheritingDirectory(existing_directory, GetTreePath(tree->second));
  last_lookup_ = {existing_directory, tree->second};
  return tree->second;
}

void StagingTrees::Clear() const {
  for (const auto& [key, tree] : trees_) {
    for (const fs::directory_entry& entry : fs::directory_iterator(GetTreePath(tree))) fs::remove_all(entry);
  }
}

}  // namespace hivize
