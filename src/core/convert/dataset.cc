#include "core/convert/dataset.h"

#include <cassert>

#include "core/dataset/commit/rename_transaction.h"
#include "core/dataset/layout/directory_listing.h"

namespace hivize {

Dataset::Dataset(fs::path path, StagingDirectory* staging_directory, KeepPredicate should_keep)
    : path_(std::move(path)),
      root_(staging_directory != nullptr ? staging_directory->root() : ResolveRealPath(path_)),
      staging_directory_(staging_directory),
      should_keep_(std::move(should_keep)) {}

std::optional<DatasetMetadata> Dataset::ReadMetadata() const {
  if (staging_directory_ == nullptr) return ReadDatasetMetadata(path_);
  std::optional<DatasetMetadata> metadata;
  staging_directory_->RunWithCommitLock([&] { metadata = ReadDatasetMetadata(path_); });
  return metadata;
}

PartitionFilter Dataset::PrepareWrite(const ConversionPlan& plan) {
  decider_.emplace(plan, root_, should_keep_);
  if (staging_directory_ != nullptr) {
    // An earlier attempt may have left locks and trees.
    staging_directory_->lock().UnlockPartitions();
    trees_.reset();
    trees_ = std::make_unique<StagingTrees>(*staging_directory_);
    staging_directory_->RunWithCommitLock([&] {
      decider_->set_committed_partitions(staging_directory_->GetCommittedPartitions(plan.options.request_id));
    });
  }
  return [this](const std::string& name) { return decider_->ShouldWritePartition(name); };
}

std::expected<std::unique_ptr<Transaction>, CommitConflict> Dataset::BeginTransaction(
    const ConversionPlan& plan, const PartitionList& partitions) {
  assert(staging_directory_ != nullptr);
  if (!trees_) PrepareWrite(plan);
  // Taken now, so that a call after a conflict prepares again, for its own plan.
  std::unique_ptr<StagingTrees> trees = std::move(trees_);
  const ConversionOptions& options = plan.options;
  if (options.request.drop) {
    staging_directory_->lock().LockAllPartitions();
  } else {
    std::vector<std::string_view> names;
    for (const PartitionTable::Partition& partition : partitions) {
      if (partition.is_included && partition.row_count > 0) names.push_back(partition.name);
    }
    staging_directory_->lock().LockPartitions(names);
  }
  std::expected<void, CommitConflict> checked;
  staging_directory_->RunWithCommitLock([&] {
    checked = CheckConflict(plan);
    decider_->set_committed_partitions(staging_directory_->GetCommittedPartitions(options.request_id));
  });
  if (!checked) return std::unexpected(checked.error());
  PartitionDecisions decisions = decider_->Decide(partitions);
  decider_.reset();
  return std::make_unique<RenameTransaction>(
      std::move(decisions), *staging_directory_, std::move(trees),
      RenameTransaction::Options{.request_id = options.request_id,
                                 .replaces_dataset = options.request.drop,
                                 .check_conflict = [this, &plan] { return CheckConflict(plan); }});
}

std::expected<void, CommitConflict> Dataset::CheckConflict(const ConversionPlan& plan) const {
  if (plan.options.request.drop) {
    CheckDatasetIsRemovable(root_);
  } else if (const auto metadata = ReadDatasetMetadata(root_);
             metadata && !IsPlanCompatible(plan, *metadata)) {
    return std::unexpected(
        CommitConflict(fmt::format("a concurrent writer has changed the schema of {}", root_.string())));
  }
  return {};
}

}  // namespace hivize
