#include "inventory/churn/scan_comparison.h"

#include <algorithm>
#include <expected>

#include "core/base/parallel.h"

namespace hivize {
namespace {

using TldResult = ScanComparison::TldResult;

// The merge of one path range of one tld.
struct RangeMergeTask {
  TldResult* tld;
  PathRange range;
  int64_t bytes;
  std::expected<ChurnTotals, std::string> totals;  // Or the reason why the partitions must be sorted.
};

int64_t GetTotalFileBytes(const FileList& files) {
  int64_t bytes = 0;
  for (const fs::path& file : files) bytes += fs::file_size(file);
  return bytes;
}

// Each range wastes up to a row group of decoding, so creates only as many as load balancing needs.
std::vector<RangeMergeTask> PlanMergeTasks(const std::vector<TldResult*>& tlds, int thread_count) {
  std::vector<std::array<int64_t, 2>> sizes;
  int64_t total_bytes = 0;
  for (const TldResult* tld : tlds) {
    sizes.push_back({GetTotalFileBytes(tld->partitions[0]), GetTotalFileBytes(tld->partitions[1])});
    total_bytes += sizes.back()[0] + sizes.back()[1];
  }
  const int64_t max_task_bytes = 1 + (thread_count == 1 ? total_bytes : total_bytes / (2 * thread_count));
  std::vector<RangeMergeTask> tasks;
  for (size_t i = 0; i < tlds.size(); ++i) {
    const int64_t bytes = sizes[i][0] + sizes[i][1];
    const FileList& larger = tlds[i]->partitions[sizes[i][1] > sizes[i][0] ? 1 : 0];
    const std::vector<PathRange> ranges = SplitIntoPathRanges(larger, 1 + bytes / max_task_bytes);
    for (const PathRange& range : ranges) tasks.push_back({tlds[i], range, bytes / std::ssize(ranges)});
  }
  return tasks;
}

// Sets the totals of `tlds`. Returns those that must be sorted first, and sets their `sort_reason`.
std::vector<TldResult*> MergeTlds(const std::vector<TldResult*>& tlds, int thread_count) {
  std::vector<RangeMergeTask> tasks = PlanMergeTasks(tlds, thread_count);
  std::vector<RangeMergeTask*> largest_first;
  for (RangeMergeTask& task : tasks) largest_first.push_back(&task);
  std::ranges::sort(largest_first, std::greater(), &RangeMergeTask::bytes);
  ParallelFor(std::ssize(tasks), thread_count, [&](int64_t index, int /*worker*/) {
    RangeMergeTask& task = *largest_first[index];
    try {
      task.totals = MergePartitionPair(task.tld->partitions, task.range);
    } catch (const UnmergeablePartition& reason) {
      task.totals = std::unexpected(reason.what());
    }
  });
  std::vector<TldResult*> unsorted;
  for (const auto& [tld, range, bytes, totals] : tasks) {
    if (!unsorted.empty() && unsorted.back() == tld) continue;
    if (totals && tld->totals.Append(*totals)) continue;
    const FileList& files = tld->partitions[tld->partitions[0].empty() ? 1 : 0];
    const fs::path directory = files[0].parent_path().parent_path();
    tld->sort_reason = totals.error_or(directory.string() + " has a partition that is not sorted by path");
    tld->totals = {};
    unsorted.push_back(tld);
  }
  return unsorted;
}

}  // namespace

PartitionPairs PairPartitions(const ScanPartitions& old_partitions, const ScanPartitions& new_partitions) {
  PartitionPairs pairs;
  for (const auto& [tld, files] : old_partitions) pairs[tld][0] = files;
  for (const auto& [tld, files] : new_partitions) pairs[tld][1] = files;
  return pairs;
}

ScanComparison::ScanComparison(const PartitionPairs& pairs, const ReadOptions& options) : options_(options) {
  for (const auto& [tld, partitions] : pairs) tlds_.push_back({tld, partitions});
  std::vector<TldResult*> all_tlds;
  for (TldResult& tld : tlds_) all_tlds.push_back(&tld);
  const std::vector<TldResult*> unsorted = MergeTlds(all_tlds, options.threads);
  for (TldResult* tld : unsorted) {
    for (FileList& files : tld->partitions) files = WriteSortedCopy(files);
  }
  const std::vector<TldResult*> still_unsorted = MergeTlds(unsorted, options.threads);
  if (!still_unsorted.empty()) Fail("after sorting, {}", still_unsorted[0]->sort_reason);
}

FileList ScanComparison::WriteSortedCopy(const FileList& files) {
  if (files.empty()) return {};
  ScanDatabase& database = database_ ? *database_ : database_.emplace(options_);
  const fs::path copy = database.directory() / fmt::format("{}.parquet", copy_count_++);
  RunWithErrorContext(files[0].parent_path().string(), [&] {
    const ScanTable table(database.connection(), files);
    std::string selected = "path";
    if (table.HasColumn("path_bytes")) selected += ", path_bytes";
    for (const std::string name : PartitionCursor::kColumnNames) {
      const auto value = table.Select(name).or_else([&] { return table.SelectAs(name, "BIGINT"); });
      if (value) selected += fmt::format(", {} AS {}", *value, QuoteSqlIdentifier(name));
    }
    database.connection().RunQuery(fmt::format(
        R"(COPY (SELECT {} FROM {} WHERE path IS NOT NULL ORDER BY path, row_id) TO {}
           (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1, PRESERVE_ORDER true))",
        selected, table.subquery(), QuoteSqlString(copy.string())));
  });
  return {copy};
}

}  // namespace hivize
