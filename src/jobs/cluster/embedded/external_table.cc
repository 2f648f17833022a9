#include "jobs/cluster/embedded/external_table.h"

#include <algorithm>
#include <ranges>

#include "core/base/string_util.h"
#include "core/dataset/commit/staging_directory.h"
#include "core/dataset/input/path_keys.h"
#include "core/format/parquet/pandas_metadata.h"
#include "core/format/parquet/reader/legacy_values.h"
#include "core/format/parquet/reader/parquet_reader.h"
#include "core/format/parquet/reader/parquet_source.h"
#include "core/types/type_coercion.h"

namespace hivize {
namespace {

// Returns the type of the column `declared` over files that store it as `stored`, or throws if incompatible.
std::string ReconcileColumnType(const Column& declared, const TypePtr& stored) {
  const TypePtr type = ToColumnSpecs({declared})[0].type;
  std::string stored_name = FormatColumnType(stored);
  if (type->id() == arrow::Type::TIMESTAMP && stored->id() == type->id()) return stored_name;
  const TypePtr common_type = UnifyTypes(type, stored);
  const bool widens = common_type && common_type->Equals(type) && IsTextType(type) == IsTextType(stored);
  // An integer that overflows is an error when it is read.
  const bool are_integers = arrow::is_integer(type->id()) && arrow::is_integer(stored->id());
  if (widens || are_integers || FormatColumnType(type) == stored_name || stored->id() == arrow::Type::NA)
    return declared.type;
  Fail("column {} is {} in the files, not {}; declare it with the stored type, and cast it in queries",
       QuoteValue(declared.name), stored_name, declared.type);
}

void InferPartitionColumns(const std::vector<TablePartition>& partitions, TableSchema& schema) {
  // Keys in ancestors of the location do not belong to the table.
  const PathKeys keys(GetInputFiles(partitions));
  const int64_t ancestor_count = std::ssize(keys.fields()) - std::ranges::distance(partitions[0].directory);
  for (const auto& key : keys.fields() | std::views::drop(std::max<int64_t>(0, ancestor_count))) {
    Column column = {ToLowercase(key->name()), FormatColumnType(key->type())};
    // Spark DDL lists partition columns among the data columns.
    const auto listed = std::ranges::find(schema.columns, column.name, &Column::name);
    if (listed != schema.columns.end()) {
      column = *listed;
      schema.columns.erase(listed);
    }
    schema.partition_columns.push_back(column);
  }
}

// Returns the ctime of `file`. Unlike the mtime, a copy tool cannot set it to an earlier time.
int64_t GetChangeTimeNs(const fs::path& file) {
  const std::optional<struct stat> status = StatIfExists(file);
  return status ? status->st_ctim.tv_sec * 1'000'000'000 + status->st_ctim.tv_nsec : 0;
}

// Returns the type that `file` stores for each of `columns`, or an empty string for a missing column.
std::vector<std::string> ReadStoredTypes(const fs::path& file, const std::vector<Column>& columns) {
  ParquetReader reader(file);
  const SchemaPtr schema = reader.schema();
  // DuckDB reads an external table's files, and ignores the calendar that their footers declare.
  if (const auto name = FindRebasedColumn(reader)) {
    Fail(
        "{}: column {} has values in the legacy calendar of Spark or Hive, which queries would read "
        "incorrectly; rewrite the files with hivize convert",
        file.string(), QuoteValue(*name));
  }
  std::vector<std::string> types;
  for (const Column& column : columns) {
    const int index = FindColumn(*schema, column.name);
    std::string& name = types.emplace_back();
    if (index < 0) continue;
    const TypePtr type = GetStorageType(schema->field(index)->type());
    name = type->ToString();
    const auto reconcile = [&] { return ReconcileColumnType(column, type); };
    if (RunWithErrorContext(file.string(), reconcile) != column.type && name.starts_with("timestamp[ns")) {
      Fail("{}: column {} has nanosecond precision; recreate the table", file.string(),
           QuoteValue(column.name));
    }
  }
  return types;
}

}  // namespace

void PrepareExternalLocation(const Warehouse& warehouse, const fs::path& location) {
  const fs::path dataset = warehouse.ResolveAllowedPath(location);
  // Replaying a journal renames arbitrary paths, and a Runner has only read access to these files.
  if (!warehouse.readable_files()) StagingDirectory::CompleteInterruptedCommit(dataset);
  if (warehouse.readable_files() && StatIfExists(GetStateDirectory(dataset) / "journal")) {
    Fail("{} has an incomplete commit; retry, or complete it with hivize verify", dataset.string());
  }
  if (!fs::is_directory(dataset)) Fail("the LOCATION {} is not a directory", location.string());
}

bool HasUniformFileSchema(const TableDefinition& table, const std::vector<TablePartition>& partitions) {
  std::optional<std::vector<std::string>> first_types;
  bool is_uniform = true;
  bool has_read_verified_file = false;
  for (const InputFile& file : GetInputFiles(partitions)) {
    ThrowIfCancelled();
    if (GetChangeTimeNs(file.path) <= table.uniform_until_ns && std::exchange(has_read_verified_file, true))
      continue;
    try {
      const std::vector<std::string> types = ReadStoredTypes(file.path, table.schema.columns);
      if (!first_types) first_types = types;
      is_uniform &= types == *first_types && !std::ranges::contains(types, "");
    } catch (const CorruptFileError&) {
      continue;  // Queries that read this file will fail.
    }
  }
  return is_uniform;
}

TableDefinition DefineExternalTable(const Warehouse& warehouse, const fs::path& location,
                                    TableDefinition declared) {
  PrepareExternalLocation(warehouse, location);
  declared.location = ResolveRealPath(location);
  TableSchema& schema = declared.schema;
  const std::vector<TablePartition> partitions = FindPartitions(warehouse, declared.location);
  const std::vector<InputFile> files = GetInputFiles(partitions);
  if (files.empty() && !schema.columns.empty()) return declared;
  if (files.empty())
    Fail("{} has no Parquet files to infer the columns from; declare them", location.string());
  int64_t max_change_time_ns = 0;
  for (const InputFile& file : files)
    max_change_time_ns = std::max(max_change_time_ns, GetChangeTimeNs(file.path));
  const SchemaPtr stored = OpenParquetSource(files)->schema();

  if (schema.partition_columns.empty()) InferPartitionColumns(partitions, schema);
  for (Column& column : schema.columns) {
    const int index = FindColumn(*stored, column.name);
    if (index < 0) {
      Fail("the files in {} have no column {}; available columns: {}", location.string(),
           QuoteValue(column.name), FormatNameList(stored->field_names()));
    }
    column.type = ReconcileColumnType(column, GetStorageType(stored->field(index)->type()));
  }
  if (schema.columns.empty()) {
    for (const auto& field : stored->fields()) {
      if (IsRangeIndex(*field)) continue;  // DuckDB sees only stored columns.
      const Column column = {ToLowercase(field->name()), FormatColumnType(field->type())};
      if (!std::ranges::contains(schema.partition_columns, column.name, &Column::name))
        schema.columns.push_back(column);
    }
  }
  const std::vector<ColumnSpec> specs = ToColumnSpecs(schema.partition_columns);
  for (const TablePartition& partition :
       ListTablePartitions(warehouse, {.definition = declared, .directory = declared.location})) {
    for (size_t i = 0; i < specs.size(); ++i) GetPartitionValue(partition, i, specs[i]);  // Validates it.
  }
  declared.uniform_until_ns = 0;
  if (HasUniformFileSchema(declared, partitions)) declared.uniform_until_ns = max_change_time_ns;
  return declared;
}

}  // namespace hivize
