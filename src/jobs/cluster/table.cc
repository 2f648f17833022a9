#include "jobs/cluster/table.h"

#include <arrow/array/builder_binary.h>
#include <arrow/table.h>

#include <ranges>

#include "core/base/error.h"
#include "core/base/string_util.h"

namespace hivize {

std::string FormatTableName(const TableName& name) { return name.database + "." + name.table; }

bool IsPlainIdentifier(std::string_view name, size_t max_length) {
  return !name.empty() && name.size() <= max_length &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

std::vector<Column> GetColumns(const arrow::Schema& schema, std::vector<std::string> names) {
  if (names.empty()) names = schema.field_names();
  std::vector<Column> columns;
  for (const auto& field : schema.fields())
    columns.push_back({names.at(columns.size()), FormatColumnType(field->type())});
  return columns;
}

std::vector<std::string> GetColumnNames(const std::vector<Column>& columns) {
  return columns | std::views::transform(&Column::name) | std::ranges::to<std::vector>();
}

std::string GetIndexedColumnName(size_t column_index) { return fmt::format("c{}", column_index); }

std::vector<Column> GetAllColumns(const TableSchema& table_schema) {
  std::vector<Column> all = table_schema.columns;
  all.append_range(table_schema.partition_columns);
  return all;
}

std::vector<ColumnSpec> ToColumnSpecs(const std::vector<Column>& columns) {
  std::vector<ColumnSpec> specs;
  for (const Column& column : columns) {
    RunWithErrorContext("column " + QuoteValue(column.name), [&] {
      const HiveType type = ParseColumnType(column.type);
      specs.push_back({.name = column.name, .type = type.type, .max_length = type.max_length});
    });
  }
  return specs;
}

std::shared_ptr<arrow::Schema> ToArrowSchema(const std::vector<ColumnSpec>& specs) {
  arrow::FieldVector fields;
  for (const ColumnSpec& spec : specs) fields.push_back(arrow::field(spec.name, spec.type));
  return arrow::schema(fields);
}

std::shared_ptr<arrow::Table> MakeTextTable(const std::vector<std::string>& headers,
                                            const std::vector<TextRow>& rows) {
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (size_t i = 0; i < headers.size(); ++i) {
    arrow::StringBuilder cells;
    for (const TextRow& row : rows)
      CheckStatus(i < row.size() && row[i] ? cells.Append(*row[i]) : cells.AppendNull());
    fields.push_back(arrow::field(headers[i], arrow::utf8()));
    columns.push_back(UnwrapResult(cells.Finish()));
  }
  return arrow::Table::Make(arrow::schema(fields), columns);
}

}  // namespace hivize
