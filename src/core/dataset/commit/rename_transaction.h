#pragma once

#include <functional>

#include "core/dataset/commit/staging_trees.h"
#include "core/dataset/commit/transaction.h"

namespace hivize {

// The commit protocol of a POSIX file system: files are written into a staging directory, and then renamed
// into the dataset under a journal. docs/format.md describes it. The caller holds the partitions' locks.
class RenameTransaction final : public Transaction {
 public:
  struct Options {
    std::string request_id;
    bool replaces_dataset = false;  // The new partitions replace the whole dataset.
    // Called by Commit, under the commit lock.
    std::function<std::expected<void, CommitConflict>()> check_conflict;
  };

  RenameTransaction(PartitionDecisions decisions, StagingDirectory& staging_directory,
                    std::unique_ptr<StagingTrees> trees, Options options);

  void BeginWrite(std::span<const int64_t> file_counts) override;
  std::unique_ptr<WritableFile> CreateDataFile(int64_t file_index, DataFile& file) override;
  std::expected<void, CommitConflict> Commit(std::span<const DataFile> files) override;

 private:
  struct StagedPartition {
    // Whether the commit renames the partition's only file instead of its directory.
    bool RenamesFile() const;
    // Returns the path of a file after the commit, relative to the dataset's root.
    fs::path GetFilePath(int64_t file_index) const;

    const PartitionLocation& location;
    int64_t file_count;
    int tree = 0;
    int64_t merged_row_count = 0;  // As in Journal::Step.
  };

  void CheckCanReplace(const StagedPartition& partition, const fs::path& existing_directory) const;
  fs::path GetStagedDirectory(const StagedPartition& partition) const;
  void SyncStagedFiles() const;
  void CheckStagedFilesExist() const;
  std::vector<Journal::Step> PlanJournalSteps() const;

  StagingDirectory& staging_directory_;
  std::unique_ptr<StagingTrees> trees_;
  Options options_;
  std::vector<StagedPartition> partitions_;  // Indexed like decisions().writes.
};

}  // namespace hivize
