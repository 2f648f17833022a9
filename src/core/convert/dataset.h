#pragma once

#include <expected>
#include <memory>
#include <optional>

#include "core/convert/partition_decisions.h"
#include "core/dataset/commit/staging_trees.h"

namespace hivize {

// The destination of a conversion: a Hive-partitioned dataset on a POSIX file system. Not thread-safe.
class Dataset {
 public:
  // `staging_directory` belongs to `path`, and is null for a dry run, which cannot begin a transaction.
  Dataset(fs::path path, StagingDirectory* staging_directory, KeepPredicate should_keep = {});

  // Returns nothing if there are no data files. First completes an interrupted commit, except in a dry run.
  std::optional<DatasetMetadata> ReadMetadata() const;

  // Checks, before any row is read, that `plan` can be committed. Returns a filter for SortIntoRuns that
  // excludes the partitions that will be skipped. `plan` must outlive the filter and the transaction.
  PartitionFilter PrepareWrite(const ConversionPlan& plan);

  // Returns the counts that a transaction on `partitions` would have. Requires PrepareWrite.
  ConvertResult PreviewWrite(const PartitionList& partitions) { return decider_->Decide(partitions).summary; }

  // Phase 3. Locks `partitions`, and decides what happens to their data. Throws PartitionsExistError.
  std::expected<std::unique_ptr<Transaction>, CommitConflict> BeginTransaction(
      const ConversionPlan& plan, const PartitionList& partitions);

 private:
  std::expected<void, CommitConflict> CheckConflict(const ConversionPlan& plan) const;

  fs::path path_;
  fs::path root_;  // The real path.
  StagingDirectory* staging_directory_;
  KeepPredicate should_keep_;
  std::optional<PartitionDecider> decider_;
  std::unique_ptr<StagingTrees> trees_;
};

}  // namespace hivize
