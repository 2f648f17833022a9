#pragma once

#include <map>
#include <string>

#include "core/dataset/commit/staging_directory.h"

namespace hivize {

// The directory trees in which partitions are staged. Each mirrors the dataset, and there is one for each set
// of permissions that the dataset's directories pass on to new entries. The destructor removes the trees.
class StagingTrees {
 public:
  // Creates tree 0, for the dataset's root. Throws if nothing can be renamed into the dataset.
  explicit StagingTrees(StagingDirectory& staging_directory);
  StagingTrees(const StagingTrees&) = delete;
  ~StagingTrees();

  // Returns the index of the tree that passes on the same permissions as `existing_directory`.
  int GetOrCreateTree(const fs::path& existing_directory);
  // Empties all trees.
  void Clear() const;
  // Makes the destructor keep the trees.
  void Release() { is_released_ = true; }

  const fs::path& path() const { return path_; }
  size_t tree_count() const { return trees_.size(); }
  fs::path GetTreePath(int tree) const { return path_ / std::to_string(tree); }

 private:
  StagingDirectory& staging_directory_;
  fs::path path_;
  std::map<std::string, int> trees_;  // By GetInheritedPermissionsKey.
  std::pair<fs::path, int> last_lookup_;
  bool is_released_ = false;
};

}  // namespace hivize
