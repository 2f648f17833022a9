#pragma once

#include <memory>
#include <vector>

#include "core/dataset/layout/partition_name.h"
#include "core/io/input_file.h"
#include "hiveql/translate/translate.h"
#include "jobs/cluster/embedded/warehouse.h"

// Reads tables of the embedded cluster. The Warehouse holds their read locks.
namespace hivize {

// A directory that contains data files.
struct TablePartition {
  fs::path directory;  // Relative to the table's directory.
  std::vector<KeyValue> values;
  std::vector<fs::path> files;  // Absolute paths.
};

// Returns the partitions of `dataset` in byte order, without `values`.
std::vector<TablePartition> FindPartitions(const Warehouse& warehouse, const fs::path& dataset);
std::vector<InputFile> GetInputFiles(const std::vector<TablePartition>& partitions);

// Returns the partitions of `table`, with `values`. Throws if they do not match its partition columns.
std::vector<TablePartition> ListTablePartitions(const Warehouse& warehouse, const StoredTable& table);

// Returns the value of the partition column `column`. Throws if it is invalid for the type.
std::shared_ptr<arrow::Scalar> GetPartitionValue(const TablePartition& partition, size_t key_index,
                                                 const ColumnSpec& column);

// Returns SQL that reads `table`. DuckDB opens only the partitions that pass a query's filters.
hiveql::Relation BuildTableRelation(const Warehouse& warehouse, const StoredTable& table);

// Opens `table` as a source for the conversion engine, in file order.
std::unique_ptr<Source> OpenStoredTable(const Warehouse& warehouse, const StoredTable& table);

}  // namespace hivize
