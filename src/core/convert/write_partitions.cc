#include "core/convert/write_partitions.h"

#include <chrono>
#include <numeric>
#include <ranges>
#include <unordered_map>

#include "core/base/cancellation.h"
#include "core/base/parallel.h"
#include "core/base/string_util.h"
#include "core/convert/partition_writer.h"
#include "core/convert/progress_meter.h"
#include "core/format/parquet/writer/row_group_encoder.h"
#include "core/sort/key_ranges.h"
#include "core/sort/page_builder.h"

namespace hivize {
namespace {

constexpr int64_t kMaxRowGroupRows = 1 << 20;

// Ends a worker's task after another worker has failed, without replacing that worker's error.
struct WorkerCancelled : std::exception {};

// The files of one attempt, and the writers of the partitions in progress, which workers may share.
class OutputPartitions {
 public:
  // Lists the files of all partitions, and declares them to `transaction`.
  OutputPartitions(const SortedRuns& runs, Transaction& transaction, const WriterConfig& config,
                   int64_t max_rows_per_file)
      : runs_(runs), transaction_(transaction), config_(config), row_counts_(runs.partitions().size()) {
    // A DataFile, and the paths that the transaction derives from it.
    constexpr int64_t kBytesPerFile = 128;
    if (max_rows_per_file <= 0) max_rows_per_file = INT64_MAX;
    const auto& writes = transaction.decisions().writes;
    std::vector<int64_t> file_counts;
    for (const PartitionDecisions::Write& write : writes) {
      const PartitionTable::Partition& partition = runs.partitions()[write.partition_id];
      row_counts_[write.partition_id] = partition.row_count;
      file_counts.push_back((partition.row_count - 1) / max_rows_per_file + 1);
      file_list_bytes_ += file_counts.back() * (kBytesPerFile + std::ssize(partition.name));
    }
    const int64_t file_count = std::reduce(file_counts.begin(), file_counts.end());
    runs.partition_table->RequireMemory(file_list_bytes_,
                                        fmt::format("a list of {} files", FormatCount(file_count)));
    transaction.BeginWrite(file_counts);
    files_.reserve(file_count);
    for (const auto& [write_index, write] : std::views::enumerate(writes)) {
      for (int64_t remaining = row_counts_[write.partition_id]; remaining > 0;
           remaining -= max_rows_per_file) {
        files_.push_back({.write_index = write_index, .row_count = std::min(remaining, max_rows_per_file)});
      }
    }
  }

  // Indexed by partition ID, and 0 for a partition that is not written.
  const std::vector<int64_t>& row_counts() const { return row_counts_; }

  std::shared_ptr<PartitionWriter> Open(PartitionId partition) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<PartitionWriter>& writer = writers_[partition];
    if (!writer) {
      const auto files = std::ranges::equal_range(files_, partition, {}, [&](const DataFile& file) {
        return transaction_.decisions().writes[file.write_index].partition_id;
      });
      writer = std::make_shared<PartitionWriter>(files, transaction_, config_, runs_.spill_directory);
    }
    return writer;
  }

  void Close(PartitionId partition) {
    const std::lock_guard lock(mutex_);
    const auto writer = writers_.extract(partition);
    ++closed_count_;
    if (!transaction_.NeedsColumnStatistics()) return;
    for (const DataFile& file : writer.mapped()->files()) {
      for (const ColumnStatistics& column : file.column_statistics) {
        file_list_bytes_ +=
            sizeof(column) + (column.bounds ? column.bounds->min.size() + column.bounds->max.size() : 0);
      }
    }
    runs_.partition_table->RequireMemory(file_list_bytes_, "the list of column statistics");
  }

  std::vector<DataFile> TakeFiles() {
    const size_t partition_count = transaction_.decisions().writes.size();
    if (closed_count_ != partition_count) {
      Fail("internal error: {} of {} partitions were completed", closed_count_, partition_count);
    }
    return std::move(files_);
  }

  // Set when a worker fails, because its row groups will never arrive.
  std::atomic<bool> is_cancelled = false;

 private:
  const SortedRuns& runs_;
  Transaction& transaction_;
  const WriterConfig& config_;
  std::vector<int64_t> row_counts_;
  std::vector<DataFile> files_;
  int64_t file_list_bytes_ = 0;
  std::mutex mutex_;
  std::unordered_map<PartitionId, std::shared_ptr<PartitionWriter>> writers_;
  size_t closed_count_ = 0;
};

// Encodes one worker's merged rows into pages and row groups, and passes them to the partition writers.
class RangeWriter {
 public:
  RangeWriter(const SortedRuns& runs, const WriterConfig& config, MemoryBudget& memory,
              OutputPartitions& partitions, ProgressMeter& progress)
      : memory_(memory),
        partitions_(partitions),
        progress_(progress),
        page_(runs.layout, runs.dictionary_arrays, memory),
        row_group_(config, memory) {}

  // `first_row` is the index of the range's first row within its partition.
  HIVIZE_HOT void Write(RunMerger& merger, int64_t first_row) {
    partition_writer_.reset();
    next_row_ = first_row;
    merger.ForEachRow([&](const Row& row) {
      if (remaining_file_row_count_ == 0) [[unlikely]] {
        StartFile(GetKeyPartition(row.key));
      }
      page_.AddRow(row);
      if (--remaining_file_row_count_ == 0 || page_.is_full()) [[unlikely]] {
        FinishPage();
      }
    });
    remaining_file_row_count_ = 0;
    FinishPage();
  }

 private:
  [[gnu::noinline]] void StartFile(PartitionId partition) {
    if (partition_writer_ && partition != partition_) next_row_ = 0;
    if (!partition_writer_ || partition != partition_) partition_writer_ = partitions_.Open(partition);
    partition_ = partition;
    remaining_file_row_count_ = partition_writer_->GetFileEndRow(next_row_) - next_row_;
    if (remaining_file_row_count_ <= 0) Fail("internal error: a partition has more rows than were counted");
  }

  [[gnu::noinline]] void FinishPage() {
    ThrowIfCancelled();
    if (const int64_t row_count = page_.row_count(); row_count > 0) {
      row_group_.AddPage(page_.Finish());
      page_.Clear();
      progress_.Advance(row_count, row_count);
    }
    const bool is_full =
        row_group_.row_count() >= kMaxRowGroupRows || row_group_.buffered_bytes() > memory_.limit_bytes() / 6;
    if (row_group_.row_count() > 0 && (is_full || remaining_file_row_count_ == 0)) FinishRowGroup();
  }

  void FinishRowGroup() {
    const int64_t first_row = std::exchange(next_row_, next_row_ + row_group_.row_count());
    if (partition_writer_->AddRowGroup(first_row, row_group_.FinishRowGroup(), pending_bytes_)) {
      partitions_.Close(partition_);
    }
    // Cannot deadlock: the worker with the partition's first unwritten rows has no pending row groups in it.
    WaitUntil([&] { return pending_bytes_ <= memory_.limit_bytes() / 5 || partitions_.is_cancelled; },
              std::chrono::milliseconds(1));
    if (partitions_.is_cancelled) throw WorkerCancelled();
  }

  MemoryBudget& memory_;
  OutputPartitions& partitions_;
  ProgressMeter& progress_;
  PageBuilder page_;
  RowGroupEncoder row_group_;
  std::atomic<int64_t> pending_bytes_ = 0;
  PartitionId partition_ = 0;
  std::shared_ptr<PartitionWriter> partition_writer_;
  int64_t next_row_ = 0;  // Index in the partition of the first row of `row_group_`.
  int64_t remaining_file_row_count_ = 0;
};

// Returns the number of rows in all runs that precede the partition in which `range` starts.
int64_t CountRowsBeforePartition(const RunStore& store, const KeyRange& range, MemoryBudget& memory) {
  const std::string partition_start = range.begin_key.substr(0, sizeof(PartitionId));
  const KeyRange empty_range = {partition_start, partition_start};
  return RunMerger(store.runs(), empty_range, 0, memory).preceding_row_count();
}

// Returns a row count that makes an efficient row group and fits in a worker's `memory_bytes`.
int64_t ChooseRangeRowCount(const RunStore& store, int64_t memory_bytes) {
  int64_t row_count = 0;
  int64_t total_bytes = 1;
  for (const Run& run : store.runs()) {
    row_count += run.row_count();
    total_bytes += run.size_bytes();
  }
  return std::clamp<int64_t>(memory_bytes / 2 / (total_bytes / std::max<int64_t>(1, row_count) + 1), 1024,
                             kMaxRowGroupRows / 2);
}

// One attempt of WritePartitions. It leaves all rows in `runs`.
std::vector<DataFile> MergeAndEncode(const ConversionPlan& plan, const SortedRuns& runs,
                                     Transaction& transaction, WorkerBudgets& workers) {
  const ConvertRequest& request = plan.options.request;
  const WriterConfig config(plan.file_schema, plan.footer, request.write);
  RunStore& store = *runs.store;
  store.SpillExcessRuns();
  OutputPartitions partitions(runs, transaction, config, request.write.max_rows_per_file);
  const std::vector<int64_t>& row_counts = partitions.row_counts();
  ProgressMeter progress(request.on_progress, Progress::Step::kWriting,
                         std::reduce(row_counts.begin(), row_counts.end()));
  const int64_t worker_bytes = workers.worker_limit_bytes();
  const int64_t merge_memory_bytes = std::min(worker_bytes / 3, 64 * kMiB + worker_bytes / 8);
  store.MergeToFitMemory(merge_memory_bytes);
  const std::vector<KeyRange> ranges =
      SplitIntoKeyRanges(store.runs(), row_counts, ChooseRangeRowCount(store, worker_bytes));

  workers.ReleaseUnused();
  std::vector<std::optional<RangeWriter>> writers(workers.worker_count());
  ParallelFor(std::ssize(ranges), workers.worker_count(), [&](int64_t index, int worker) {
    try {
      MemoryBudget& memory = workers.worker_memory(worker);
      if (!writers[worker]) writers[worker].emplace(runs, config, memory, partitions, progress);
      const KeyRange& range = ranges[index];
      const bool starts_partition = range.begin_key.size() == sizeof(PartitionId);
      const int64_t rows_before_partition =
          starts_partition ? 0 : CountRowsBeforePartition(store, range, memory);
      RunMerger merger(store.runs(), range, merge_memory_bytes, memory);
      writers[worker]->Write(merger,
                             starts_partition ? 0 : merger.preceding_row_count() - rows_before_partition);
    } catch (const WorkerCancelled&) {
      return;
    } catch (...) {
      partitions.is_cancelled = true;
      throw;
    }
  });
  return partitions.TakeFiles();
}

}  // namespace

std::expected<std::vector<DataFile>, DictionaryIndexOverflow> WritePartitions(const ConversionPlan& plan,
                                                                              SortedRuns& runs,
                                                                              Transaction& transaction,
                                                                              WorkerBudgets& workers) try {
  SortExistingRows(plan, transaction.decisions(), runs, workers);
  std::vector<DataFile> files =
      workers.RunWithinMemory([&] { return MergeAndEncode(plan, runs, transaction, workers); });
  runs.spilled_bytes = runs.store->spilled_bytes();
  runs.store.reset();
  runs.partition_table.reset();
  workers.ReleaseUnused();
  return files;
} catch (const DictionaryIndexOverflow& overflow) {
  return std::unexpected(overflow);
}

ConvertResult SummarizeConversion(const SortedRuns& runs, const Transaction& transaction,
                                  std::span<const DataFile> files) {
  ConvertResult result = transaction.decisions().summary;
  result.files = std::ssize(files);
  for (const DataFile& file : files) result.bytes += file.size_bytes;
  result.spilled_bytes = runs.spilled_bytes;
  return result;
}

}  // namespace hivize
