#pragma once

#include <array>
#include <functional>

#include "hivize/report.h"
#include "inventory/churn/partition_cursor.h"

namespace hivize {

// The old and the new partition of a tld. Either may have no files.
using PartitionPair = std::array<FileList, 2>;

// The differences between two partitions in one path range.
struct ChurnTotals {
  struct FileTotals {
    int64_t file_count = 0;
    __int128 bytes = 0;

    void Add(const FileTotals& other) { *this = {file_count + other.file_count, bytes + other.bytes}; }
  };

  void Add(const ChurnTotals& other);

  // Adds the totals of the next range. Returns whether `next` begins where this range ends in both
  // partitions, which proves that each row was read once and in order, regardless of footer statistics.
  [[nodiscard]] bool Append(const ChurnTotals& next);

  // Sets the counts and byte totals of `churn`.
  void CopyTo(TldChurn& churn) const;

  FileTotals created;
  FileTotals deleted;
  FileTotals modified;
  FileTotals accessed;
  __int128 modified_net_bytes = 0;
  std::array<bool, PartitionCursor::kColumnNames.size()> has_column = {true, true, true};
  std::array<int64_t, 2> first_rows{};
  std::array<int64_t, 2> end_rows{};
};

// Compares `partitions` within `range`. Duplicate paths are paired in row order.
ChurnTotals MergePartitionPair(const PartitionPair& partitions, const PathRange& range);

// Calls `on_file` for each change. `churn` is the result for `partitions`, and tells which columns exist.
void ListChanges(const PartitionPair& partitions, const TldChurn& churn,
                 const std::function<void(const ChangedFile&)>& on_file);

}  // namespace hivize
