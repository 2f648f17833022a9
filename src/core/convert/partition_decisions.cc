#include "core/convert/partition_decisions.h"

#include "core/base/string_util.h"
#include "core/dataset/layout/directory_listing.h"
#include "core/dataset/layout/partition_name.h"
#include "core/format/parquet/reader/parquet_reader.h"

namespace hivize {
namespace {

// Without `sort_by`, a merge or replacement inherits `order` from the dataset's first file, and the partition
// of `file` may have another.
void CheckInheritedOrder(const fs::path& file, const std::vector<SortColumn>& order) try {
  const std::optional<HivizeMetadata> footer = ParquetReader(file).hivize_metadata();
  if (!footer || footer->sort_by.empty() || footer->sort_by == order) return;
  Fail("{} is sorted by {}, unlike the dataset's first file; specify the sort order with [[sort_by]]",
       file.string(), QuoteValue(footer->sort_by[0].name));
} catch (const CorruptFileError&) {
  return;  // A replacement repairs the file, and a merge fails when it reads the rows.
}

}  // namespace

PartitionsExistError::PartitionsExistError(int64_t partition_count, fs::path first_directory)
    : Error(FormatMessage("{} already {} {}. Set [[if_exists]] to skip, replace or merge, or replace the "
                          "whole dataset with [[drop]]",
                          FormatCount(partition_count, "partition", "partitions"),
                          partition_count == 1 ? "contains data," : "contain data, such as",
                          first_directory.string())),
      partition_count(partition_count),
      first_directory(std::move(first_directory)) {}

PartitionDecider::PartitionDecider(const ConversionPlan& plan, fs::path root, KeepPredicate should_keep)
    : plan_(plan),
      request_(plan.options.request),
      root_(std::move(root)),
      should_keep_(std::move(should_keep)),
      finder_(root_, plan.footer.keys),
      dropped_partition_count_(request_.drop ? CheckDatasetIsRemovable(root_) : 0) {}

bool PartitionDecider::IsCommitted(const PartitionLocation& location) const {
  // The files cannot show whether a replacement took effect, and repeating it is harmless.
  if (committed_partitions_.empty() || request_.if_exists == IfExists::kReplace) return false;
  const auto committed = committed_partitions_.find((root_ / location.files[0]).parent_path());
  if (committed == committed_partitions_.end()) return false;
  // A partition with fewer rows than the merge produced is an older version, such as a restored backup.
  int64_t missing_row_count = committed->second;
  for (const std::string& file : location.files) {
    if (missing_row_count > 0) missing_row_count -= ParquetReader(root_ / file).row_count();
  }
  return missing_row_count <= 0;
}

PartitionDecider::Action PartitionDecider::ChooseAction(const std::string& name,
                                                        const PartitionLocation& location) const {
  if (location.files.empty()) return Action::kWrite;
  if (request_.if_exists == IfExists::kSkip) {
    return !should_keep_ || should_keep_(name, location) ? Action::kSkip : Action::kWrite;
  }
  if (IsCommitted(location)) return Action::kSkip;
  return request_.if_exists == IfExists::kError ? Action::kReject : Action::kWrite;
}

bool PartitionDecider::ShouldWritePartition(const std::string& name) {
  CheckPartitionName(name);
  const IfExists if_exists = request_.if_exists;
  if (request_.drop || if_exists == IfExists::kReplace || if_exists == IfExists::kMerge) return true;
  // Decide is certain to throw, and needs only the names.
  if (first_rejected_name_) return false;
  const Action action = ChooseAction(name, finder_.FindPartition(name));
  if (action == Action::kReject) first_rejected_name_ = name;
  return action == Action::kWrite;
}

void PartitionDecider::AddWrite(PartitionDecisions& decisions, PartitionId id,
                                PartitionLocation location) const {
  const bool exists = !location.files.empty();
  const bool merges = exists && request_.if_exists == IfExists::kMerge;
  if (exists && request_.sort_by.empty())
    CheckInheritedOrder(root_ / location.files[0], plan_.footer.sort_by);
  ++decisions.summary.leaves_written;
  if (exists) ++(merges ? decisions.summary.leaves_merged : decisions.summary.leaves_replaced);
  decisions.writes.emplace_back(id, merges, std::move(location));
}

PartitionDecisions PartitionDecider::Decide(const PartitionList& partitions) {
  // The listings that ShouldWritePartition cached are from before the partitions were locked.
  finder_ = PartitionFinder(root_, plan_.footer.keys);
  PartitionDecisions decisions{.root = root_};
  ConvertResult& summary = decisions.summary;
  int64_t rejected_count = 0;
  bool has_empty_value = false;
  for (PartitionId id = 0; id < partitions.size(); ++id) {
    const auto& [name, is_included, row_count] = partitions[id];
    if (row_count == 0) continue;
    const bool is_undecided = is_included || first_rejected_name_;
    PartitionLocation location =
        is_undecided && !request_.drop ? finder_.FindPartition(name) : PartitionLocation{.directory = name};
    const Action action = is_undecided ? ChooseAction(name, location) : Action::kSkip;
    if (action == Action::kWrite) {
      summary.rows += row_count;
      has_empty_value |= name.ends_with('=') || name.contains("=/");
      AddWrite(decisions, id, std::move(location));
    } else if (action == Action::kSkip) {
      ++summary.leaves_skipped;
      summary.rows_skipped += row_count;
    } else if (rejected_count++ == 0) {
      first_rejected_name_ = name;
    }
  }
  if (first_rejected_name_) {
    throw PartitionsExistError(std::max<int64_t>(1, rejected_count), request_.hive / *first_rejected_name_);
  }
  if (!committed_partitions_.empty() && summary.leaves_written == 0) {
    summary = {.resumed = true};
  } else if (!committed_partitions_.empty() && summary.leaves_skipped > 0) {
    summary.notes.emplace_back(
        "skipped the partitions that an interrupted run of this command has committed");
  }
  if (dropped_partition_count_ > 0 && summary.leaves_written > 0) {
    summary.notes.push_back(FormatMessage("[[drop]] removes the {} that the dataset had",
                                          FormatCount(dropped_partition_count_, "partition", "partitions")));
  }
  if (has_empty_value) {
    summary.notes.emplace_back(
        "a partition key's value is the empty string, and Spark cannot list a directory named KEY=");
  }
  return decisions;
}

}  // namespace hivize
