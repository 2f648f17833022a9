#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/types/hive_type.h"

namespace hivize {

// Both names are lowercase.
struct TableName {
  std::string database;
  std::string table;

  bool operator==(const TableName&) const = default;
};

struct Column {
  std::string name;
  std::string type;  // The lowercase Hive type name: "bigint", "array<string>".

  bool operator==(const Column&) const = default;
};

struct TableSchema {
  std::vector<Column> columns;  // Excludes the partition columns.
  std::vector<Column> partition_columns;
};

// Returns DATABASE.TABLE.
std::string FormatTableName(const TableName& name);

// Returns whether `name` has 1 to `max_length` characters, all lowercase letters, digits or underscores.
bool IsPlainIdentifier(std::string_view name, size_t max_length);

// Non-empty `names` replace the field names of `schema`.
std::vector<Column> GetColumns(const arrow::Schema& schema, std::vector<std::string> names = {});
std::vector<std::string> GetColumnNames(const std::vector<Column>& columns);
// Returns the data columns followed by the partition columns, which is their order in a row.
std::vector<Column> GetAllColumns(const TableSchema& table_schema);
std::vector<ColumnSpec> ToColumnSpecs(const std::vector<Column>& columns);
std::shared_ptr<arrow::Schema> ToArrowSchema(const std::vector<ColumnSpec>& specs);

// Returns c0, c1 and so on, for columns whose headers may repeat or be invalid identifiers.
std::string GetIndexedColumnName(size_t column_index);

using TextRow = std::vector<std::optional<std::string>>;

// Returns a table with one string column for each of `headers`. Short `rows` are padded with nulls.
std::shared_ptr<arrow::Table> MakeTextTable(const std::vector<std::string>& headers,
                                            const std::vector<TextRow>& rows);

}  // namespace hivize
