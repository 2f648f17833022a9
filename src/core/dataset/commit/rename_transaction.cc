#include "core/dataset/commit/rename_transaction.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cassert>
#include <ranges>
#include <set>

#include "core/dataset/commit/inherited_permissions.h"
#include "core/dataset/layout/directory_listing.h"

namespace hivize {
namespace {

// Unlike operator/, adds no separator for the empty path of the root.
fs::path AppendRelativePath(const fs::path& base, const std::string& relative) {
  return relative.empty() ? base : base / relative;
}

void CheckDirectoryIsWritable(const fs::path& directory) {
  if (faccessat(AT_FDCWD, directory.c_str(), W_OK | X_OK, AT_EACCESS) != 0)
    FailWithErrno("write in", directory);
}

}  // namespace

bool RenameTransaction::StagedPartition::RenamesFile() const {
  // Hadoop's checksum of the old file would make Spark reject the new one.
  return file_count == 1 && location.files.size() <= 1 && location.missing_component_count == 0 &&
         !location.has_markers && location.alias_directories.empty();
}

fs::path RenameTransaction::StagedPartition::GetFilePath(int64_t file_index) const {
  if (RenamesFile() && !location.files.empty()) return location.files[0];
  return fs::path(location.directory) / FormatDataFileName(file_index, file_count);
}

RenameTransaction::RenameTransaction(PartitionDecisions decisions, StagingDirectory& staging_directory,
                                     std::unique_ptr<StagingTrees> trees, Options options)
    : Transaction(std::move(decisions)),
      staging_directory_(staging_directory),
      trees_(std::move(trees)),
      options_(std::move(options)) {}

void RenameTransaction::BeginWrite(std::span<const int64_t> file_counts) {
  assert(file_counts.size() == decisions().writes.size());
  trees_->Clear();
  partitions_.clear();
  partitions_.reserve(file_counts.size());
  for (const auto& [write, file_count] : std::views::zip(decisions().writes, file_counts)) {
    StagedPartition& partition = partitions_.emplace_back(write.location, file_count);
    if (options_.replaces_dataset) continue;
    fs::path existing_directory = AppendRelativePath(staging_directory_.root(), write.location.directory);
    for (int i = 0; i < write.location.missing_component_count; ++i) {
      existing_directory = existing_directory.parent_path();
    }
    partition.tree = trees_->GetOrCreateTree(existing_directory);
    CheckCanReplace(partition, existing_directory);
  }
}

// Detects whatever would make the commit fail halfway, or delete something other than the partition's data.
void RenameTransaction::CheckCanReplace(const StagedPartition& partition,
                                        const fs::path& existing_directory) const {
  const fs::path& root = staging_directory_.root();
  const PartitionLocation& location = partition.location;
  CheckDirectoryIsWritable(existing_directory);
  if (!location.files.empty() && !IsWithinDirectory(ResolveRealPath(existing_directory), root)) {
    Fail("{} is a link to files outside the dataset, which are never replaced", existing_directory.string());
  }
  if (location.missing_component_count > 0 || partition.RenamesFile()) return;
  CheckDirectoryIsWritable(existing_directory.parent_path());
  if (fs::is_symlink(existing_directory)) {
    Fail("{} is a symbolic link, and cannot be replaced as a directory", existing_directory.string());
  }
  if (!location.has_foreign_files) return;
  CheckDatasetIsRemovable(existing_directory);
  for (const std::string& alias : location.alias_directories) CheckDatasetIsRemovable(root / alias);
}

fs::path RenameTransaction::GetStagedDirectory(const StagedPartition& partition) const {
  return AppendRelativePath(trees_->GetTreePath(partition.tree), partition.location.directory);
}

std::unique_ptr<WritableFile> RenameTransaction::CreateDataFile(int64_t file_index, DataFile& file) {
  const StagedPartition& partition = partitions_[file.write_index];
  const fs::path directory = GetStagedDirectory(partition);
  if (file_index == 0 && mkdir(directory.c_str(), 0777) != 0) fs::create_directories(directory);
  file.path = partition.GetFilePath(file_index);
  return CreateWritableFile(directory / FormatDataFileName(file_index, partition.file_count));
}

void RenameTransaction::SyncStagedFiles() const {
  std::vector<std::string> paths = {".", "..", "../..", "../../.."};  // Up to the dataset's parent.
  for (const StagedPartition& partition : partitions_) {
    fs::path directory = AppendRelativePath(std::to_string(partition.tree), partition.location.directory);
    for (int64_t i = 0; i < partition.file_count; ++i) {
      paths.push_back(directory / FormatDataFileName(i, partition.file_count));
    }
    for (; !directory.empty(); directory = directory.parent_path()) paths.push_back(directory);
  }
  std::ranges::sort(paths);
  paths.erase(std::ranges::unique(paths).begin(), paths.end());
  SyncPaths(trees_->path(), paths);
}

void RenameTransaction::CheckStagedFilesExist() const {
  for (const StagedPartition& partition : partitions_) {
    for (int64_t index = 0; index < partition.file_count; ++index) {
      const fs::path file = GetStagedDirectory(partition) / FormatDataFileName(index, partition.file_count);
      if (StatIfExists(file)) continue;
      Fail("the staged file {} was removed by another process; nothing was committed", file.string());
    }
  }
}

std::vector<Journal::Step> RenameTransaction::PlanJournalSteps() const {
  const fs::path& root = staging_directory_.root();
  std::vector<Journal::Step> steps;
  const size_t parent_size = (root.parent_path() / "").native().size();
  const auto add = [&](const fs::path& from, const fs::path& to, uint64_t inode = 0) {
    steps.push_back({from.native().substr(parent_size), to.native().substr(parent_size), inode});
  };
  const auto discard = [&](const fs::path& path) {
    add(path, trees_->path() / fmt::format("discarded-{}", steps.size()));
  };
  const auto move_or_exchange = [&](const fs::path& staged, const fs::path& target) {
    if (!StatIfExists(target)) return add(staged, target);
    CopyDirectoryPermissions(target, staged);
    add(staged, target, StatIfExists(staged)->st_ino);
  };

  if (options_.replaces_dataset || (trees_->tree_count() == 1 && !StatIfExists(root))) {
    move_or_exchange(trees_->GetTreePath(0), root);
    return steps;
  }
  // Discard summary files first, so that they are never stale. Those in a partition go with its directory.
  std::set<std::string> parents;
  for (const StagedPartition& partition : partitions_) {
    for (fs::path directory = partition.location.directory; !directory.empty();)
      parents.insert(directory = directory.parent_path());
  }
  for (const std::string& parent : parents) {
    for (const char* name : kSummaryFiles) {
      if (const fs::path file = AppendRelativePath(root, parent) / name; StatIfExists(file)) discard(file);
    }
  }
  for (const StagedPartition& partition : partitions_) {
    if (partition.RenamesFile()) {
      add(GetStagedDirectory(partition) / FormatDataFileName(0, 1), root / partition.GetFilePath(0));
    } else {
      move_or_exchange(GetStagedDirectory(partition), AppendRelativePath(root, partition.location.directory));
    }
    steps.back().merged_row_count = partition.merged_row_count;
    for (const std::string& alias : partition.location.alias_directories) discard(root / alias);
  }
  return steps;
}

std::expected<void, CommitConflict> RenameTransaction::Commit(std::span<const DataFile> files) {
  std::expected<void, CommitConflict> result;
  if (files.empty()) {
    staging_directory_.RemoveReceipt(options_.request_id);
    return result;
  }
  for (const DataFile& file : files) {
    if (!decisions().writes[file.write_index].merges_existing_rows) continue;
    partitions_[file.write_index].merged_row_count += file.row_count;
  }
  SyncStagedFiles();
  staging_directory_.RunWithCommitLock([&] {
    result = options_.check_conflict();
    if (!result) return;
    CheckStagedFilesExist();
    std::vector<Journal::Step> steps = PlanJournalSteps();
    trees_->Release();  // From here on, the journal decides whether the files are still needed.
    staging_directory_.CommitSteps(options_.request_id, std::move(steps));
  });
  return result;
}

}  // namespace hivize
