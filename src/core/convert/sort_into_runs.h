#pragma once

#include <deque>
#include <expected>
#include <functional>
#include <memory>
#include <string>

#include "core/convert/partition_table.h"
#include "core/convert/plan_conversion.h"
#include "core/dataset/commit/transaction.h"
#include "core/sort/run_store.h"
#include "core/sort/shared_dictionary.h"
#include "core/source/source.h"

namespace hivize {

struct SortOptions {
  // kValidate converts the rows to the plan's types and discards them. kCount needs only the source columns
  // of the partition keys. Both count the rows of each partition.
  enum class Mode { kSort, kValidate, kCount };

  fs::path spill_directory;
  PartitionFilter filter;  // If set, the rows of the partitions that it excludes are only counted.
  Mode mode = Mode::kSort;

  // The other members are for runs that several processes share.

  // These partitions get the first IDs, in order, and are included whatever `filter` returns.
  std::vector<std::string> planned_partitions;
  // If set, all runs are spilled, to the files that this creates.
  std::function<File(int worker_index)> create_shared_file;
  SharedDictionary::Limits dictionary_limits;
  int32_t first_split_index = 0;  // Rows with equal sort keys are ordered by the index of their split.
};

// The rows of a conversion, in runs that are sorted by partition ID and then by the sort columns.
struct SortedRuns {
  // Has no rows. `workers` must outlive the runs.
  SortedRuns(const ConversionPlan& plan, WorkerBudgets& workers, const SortOptions& options);

  PartitionList& partitions() const { return partition_table->partitions(); }

  fs::path spill_directory;
  RowLayout layout;
  std::unique_ptr<PartitionTable> partition_table;
  std::unique_ptr<RunStore> store;
  std::deque<SharedDictionary> dictionaries;
  arrow::ArrayDataVector dictionary_arrays;  // The entries for the dictionary indices in the runs, by column.
  int64_t spilled_bytes = 0;                 // Set by WritePartitions, which releases `store`.
};

// Phase 2 of a conversion. Reads `source` from its start, assigns each row to its partition, and sorts the
// rows into runs. After a memory shortage it rebalances `workers` and reads `source` again.
std::expected<SortedRuns, InferredSchemaMismatch> SortIntoRuns(const ConversionPlan& plan, Source& source,
                                                               WorkerBudgets& workers,
                                                               const SortOptions& options);

// Adds the rows of the existing files that `decisions` merge to `runs`, which must come from SortIntoRuns.
// They precede input rows with equal sort keys.
void SortExistingRows(const ConversionPlan& plan, const PartitionDecisions& decisions, SortedRuns& runs,
                      WorkerBudgets& workers);

}  // namespace hivize
