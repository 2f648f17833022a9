#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/sort/run_merger.h"

namespace hivize {

// Splits the rows of `runs` into key ranges that workers can merge in parallel. Small partitions share a
// range, and a large partition is split into consecutive ranges of about `target_row_count` rows.
// `partition_row_counts` is indexed by partition id, and a partition whose count is 0 is in no range.
std::vector<KeyRange> SplitIntoKeyRanges(std::span<const Run> runs,
                                         std::span<const int64_t> partition_row_counts,
                                         int64_t target_row_count);

}  // namespace hivize
