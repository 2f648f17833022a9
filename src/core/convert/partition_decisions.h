#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/convert/partition_table.h"
#include "core/convert/plan_conversion.h"
#include "core/dataset/commit/receipt.h"
#include "core/dataset/commit/transaction.h"

namespace hivize {

// Partitions of the input already contain data, and the request has IfExists::kError.
class PartitionsExistError : public Error {
 public:
  PartitionsExistError(int64_t partition_count, fs::path first_directory);

  int64_t partition_count;
  fs::path first_directory;
};

// For IfExists::kSkip: returns whether to keep the files of the partition `name` instead of replacing them.
using KeepPredicate = std::function<bool(const std::string& name, const PartitionLocation& location)>;

// Decides which partitions of a conversion are written, merged or skipped. It only reads the dataset, so a
// dry run makes the same decisions. Not thread-safe.
class PartitionDecider {
 public:
  // `root` is the dataset's real path. Without `should_keep`, IfExists::kSkip keeps every existing partition.
  PartitionDecider(const ConversionPlan& plan, fs::path root, KeepPredicate should_keep);

  // Sets the partitions that an interrupted run of the same request has committed. They are skipped.
  void set_committed_partitions(CommittedPartitions partitions) {
    committed_partitions_ = std::move(partitions);
  }

  // Returns false if the rows of the partition `name` need not be sorted. Needs no lock.
  bool ShouldWritePartition(const std::string& name);

  // Makes the final decisions, which hold while the partitions are locked. Throws PartitionsExistError.
  PartitionDecisions Decide(const PartitionList& partitions);

 private:
  enum class Action { kWrite, kSkip, kReject };

  Action ChooseAction(const std::string& name, const PartitionLocation& location) const;
  // Whether the existing partition at `location` contains this request's rows already.
  bool IsCommitted(const PartitionLocation& location) const;
  void AddWrite(PartitionDecisions& decisions, PartitionId id, PartitionLocation location) const;

  const ConversionPlan& plan_;
  const ConvertRequest& request_;
  fs::path root_;
  KeepPredicate should_keep_;
  CommittedPartitions committed_partitions_;
  PartitionFinder finder_;
  int64_t dropped_partition_count_;
  std::optional<std::string> first_rejected_name_;
};

}  // namespace hivize
