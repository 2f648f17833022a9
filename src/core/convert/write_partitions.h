#pragma once

#include <expected>
#include <span>
#include <vector>

#include "core/convert/sort_into_runs.h"
#include "core/format/parquet/writer/writer_config.h"

namespace hivize {

// Phase 4 of a conversion. For each partition that `transaction` writes, merges its rows from `runs` and from
// any existing files, and encodes them into files of `transaction`. Returns the files, by partition and then
// in row order, and releases the memory of `runs` for the commit. After a memory shortage it rebalances
// `workers` and merges the same runs again.
std::expected<std::vector<DataFile>, DictionaryIndexOverflow> WritePartitions(const ConversionPlan& plan,
                                                                              SortedRuns& runs,
                                                                              Transaction& transaction,
                                                                              WorkerBudgets& workers);

// Returns the counts and notes of a conversion that has written `files`.
ConvertResult SummarizeConversion(const SortedRuns& runs, const Transaction& transaction,
                                  std::span<const DataFile> files);

}  // namespace hivize
