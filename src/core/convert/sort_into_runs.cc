#include "core/convert/sort_into_runs.h"

#include <arrow/array.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <cassert>
#include <ranges>
#include <unordered_map>

#include "core/base/parallel.h"
#include "core/convert/conform_batch.h"
#include "core/convert/partition_assigner.h"
#include "core/convert/progress_meter.h"
#include "core/format/parquet/reader/parquet_source.h"
#include "core/sort/row_sorter.h"

namespace hivize {
namespace {

arrow::ArrayDataVector GetColumnData(const arrow::ArrayVector& columns) {
  return columns | std::views::transform(&arrow::Array::data) | std::ranges::to<std::vector>();
}

// Removes the rows of excluded partitions from `columns` and `partitions`.
void RemoveExcludedRows(arrow::ArrayVector& columns, std::span<PartitionId>& partitions,
                        arrow::MemoryPool& pool) {
  namespace compute = arrow::compute;
  arrow::BooleanBuilder builder(&pool);
  CheckStatus(builder.Reserve(std::ssize(partitions)));
  for (const PartitionId partition : partitions)
    builder.UnsafeAppend(partition != PartitionAssigner::kExcluded);
  const ArrayPtr selection = UnwrapResult(builder.Finish());
  compute::ExecContext context(&pool);
  for (ArrayPtr& column : columns) {
    // Arrow cannot filter every layout inside a nested column.
    if (arrow::is_nested(column->type_id()))
      column = UnwrapResult(
          compute::Cast(*column, GetStorageType(column->type()), compute::CastOptions(), &context));
    column =
        UnwrapResult(compute::Filter(column, selection, compute::FilterOptions(), &context)).make_array();
  }
  partitions = partitions.first(partitions.size() -
                                std::ranges::remove(partitions, PartitionAssigner::kExcluded).size());
}

// The state of one thread.
struct SortWorker {
  MemoryBudget& memory;
  PartitionAssigner assigner;
  RowSorter sorter;
};

using BatchSorter =
    std::function<void(SortWorker&, const Split&, const arrow::RecordBatch&, int32_t split_index)>;

// Passes all batches of `source` to `sort_batch`, on all threads, and completes `runs`.
void GenerateRuns(const ConversionPlan& plan, Source& source, SortedRuns& runs, WorkerBudgets& budgets,
                  int32_t first_split_index, ProgressMeter& progress, const BatchSorter& sort_batch) {
  std::deque<SortWorker> workers;
  for (int i = 0; i < budgets.worker_count(); ++i) {
    MemoryBudget& memory = budgets.worker_memory(i);
    workers.emplace_back(memory, PartitionAssigner(plan, *runs.partition_table, memory),
                         RowSorter(runs.layout, runs.dictionaries, *runs.store, i, memory));
  }
  std::mutex source_mutex;
  int32_t next_split_index = first_split_index;
  source.SetParallelism(budgets.worker_count());
  source.Rewind();
  RunWorkers(budgets.worker_count(), [&](int index) {
    SortWorker& worker = workers[index];
    std::unique_lock lock(source_mutex);
    const std::optional<Split> split = source.NextSplit(worker.memory);
    const int32_t split_index = next_split_index++;
    lock.unlock();
    if (!split) {
      worker.sorter.Flush();
      return false;
    }
    split->read([&](const arrow::RecordBatch& batch) {
      ThrowIfCancelled();
      if (batch.num_rows() == 0) return;
      sort_batch(worker, *split, batch, split_index);
      progress.Advance(batch.num_rows(), 0);
    });
    progress.Advance(0, split->input_bytes);
    return true;
  });
  for (const SortWorker& worker : workers) worker.assigner.AddCountsToTable();
  runs.dictionary_arrays = MakeDictionaryArrays(
      runs.layout, [&](size_t column) -> const auto& { return runs.dictionaries[column].values(); });
}

}  // namespace

SortedRuns::SortedRuns(const ConversionPlan& plan, WorkerBudgets& workers, const SortOptions& options)
    : spill_directory(options.spill_directory),
      layout(*plan.file_schema, plan.footer.sort_by),
      partition_table(std::make_unique<PartitionTable>(workers.metadata_memory(), options.filter,
                                                       options.planned_partitions)) {
  std::function<File(int)> create_file = options.create_shared_file;
  if (!create_file)
    create_file = [directory = spill_directory](int) { return File::CreateTemporary(directory); };
  store = std::make_unique<RunStore>(layout.fixed_size, workers, create_file);
  if (options.create_shared_file) store->EnableAlwaysSpill();
  const int64_t text_column_count =
      std::ranges::count(layout.columns, RowLayout::Kind::kText, &RowLayout::Column::kind);
  SharedDictionary::Limits limits = options.dictionary_limits;
  limits.max_bytes = std::min(limits.max_bytes, 4 * kMiB / std::max<int64_t>(1, text_column_count));
  for (const auto& [field, column] : std::views::zip(plan.file_schema->fields(), layout.columns)) {
    dictionaries.emplace_back(*field, column.is_ordered, limits);
  }
}

std::expected<SortedRuns, InferredSchemaMismatch> SortIntoRuns(const ConversionPlan& plan, Source& source,
                                                               WorkerBudgets& workers,
                                                               const SortOptions& options) try {
  const auto sort_batch = [&](SortWorker& worker, const Split& split, const arrow::RecordBatch& batch,
                              int32_t split_index) {
    std::span<PartitionId> partitions;
    arrow::ArrayVector columns;
    RunWithErrorContext(split.origin, [&] {
      const arrow::ArrayVector keys = ComputeKeyColumns(plan, batch, worker.memory);
      partitions = worker.assigner.AssignPartitions(keys, batch.num_rows());
      if (options.mode != SortOptions::Mode::kCount)
        columns = ComputeFileColumns(plan, batch, keys, worker.memory);
    });
    const size_t excluded_row_count = std::ranges::count(partitions, PartitionAssigner::kExcluded);
    if (excluded_row_count == partitions.size() || options.mode != SortOptions::Mode::kSort) return;
    if (excluded_row_count > 0) RemoveExcludedRows(columns, partitions, worker.memory);
    worker.sorter.AddBatch(GetColumnData(columns), partitions, split_index);
  };
  return workers.RunWithinMemory([&] {
    SortedRuns runs(plan, workers, options);
    ProgressMeter progress(plan.options.request.on_progress, Progress::Step::kReading, source.input_bytes());
    GenerateRuns(plan, source, runs, workers, options.first_split_index, progress, sort_batch);
    return runs;
  });
} catch (const InferredSchemaMismatch& mismatch) {
  return std::unexpected(mismatch);
}

void SortExistingRows(const ConversionPlan& plan, const PartitionDecisions& decisions, SortedRuns& runs,
                      WorkerBudgets& workers) {
  struct ExistingFile {
    PartitionId partition_id = 0;
    std::atomic<int64_t> row_count = 0;
  };
  std::vector<InputFile> inputs;
  std::unordered_map<std::string, ExistingFile> files;
  for (const PartitionDecisions::Write& write : decisions.writes) {
    if (!write.merges_existing_rows) continue;
    for (const std::string& file : write.location.files) {
      inputs.push_back({decisions.root / file, decisions.root / file});
      files[inputs.back().name].partition_id = write.partition_id;
    }
  }
  if (inputs.empty()) return;
  assert(!runs.dictionaries.empty());
  const std::unique_ptr<Source> source = OpenParquetSource(std::move(inputs));
  const auto sort_batch = [&](SortWorker& worker, const Split& split, const arrow::RecordBatch& batch,
                              int32_t split_index) {
    arrow::ArrayVector columns;
    RunWithErrorContext(split.origin, [&] { columns = ConformExistingRows(plan, batch, worker.memory); });
    ExistingFile& file = files.at(split.origin);
    worker.sorter.AddBatch(GetColumnData(columns), std::vector(batch.num_rows(), file.partition_id),
                           split_index);
    file.row_count += batch.num_rows();
  };
  const size_t input_run_count = runs.store->runs().size();
  workers.RunWithinMemory([&] {
    runs.store->Truncate(input_run_count);
    runs.store->SpillExcessRuns();
    for (ExistingFile& file : files | std::views::values) file.row_count = 0;
    ProgressMeter no_progress(nullptr, Progress::Step::kReading, 0);
    GenerateRuns(plan, *source, runs, workers, INT32_MIN, no_progress, sort_batch);
  });
  for (const ExistingFile& file : files | std::views::values)
    runs.partitions()[file.partition_id].row_count += file.row_count;
}

}  // namespace hivize
