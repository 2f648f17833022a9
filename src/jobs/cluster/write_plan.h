#pragma once

#include <optional>
#include <vector>

#include "jobs/cluster/cluster.h"

namespace hivize {

// The decisions of hive.write, which are the same for every kind of cluster.
struct WritePlan {
  enum class Action { kReplaceTable, kReplacePartitions };

  Action action;
  TableSchema schema;
  // The source column index of each data column, and then of each partition column.
  std::vector<int> source_indices;
};

// Plans `write` for the `source` columns. `is_typed` is false for a tab or a text file. Throws if `write` is
// incompatible with `source` or with the `existing` table.
WritePlan PlanWrite(const TableWrite& write, const std::vector<Column>& source, bool is_typed,
                    const std::optional<TableSchema>& existing);

// Returns the cast target of each column of `schema`, with the formats from `write.schema`.
std::vector<ColumnSpec> GetWriteColumnSpecs(const TableWrite& write, const TableSchema& schema);

}  // namespace hivize
