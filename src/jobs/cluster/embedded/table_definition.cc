#include "jobs/cluster/embedded/table_definition.h"

#include <set>

#include "core/base/stored_json.h"
#include "core/base/string_util.h"
#include "core/convert/key_rule.h"
#include "core/dataset/layout/partition_name.h"
#include "core/source/source.h"

namespace hivize {

auto TieJsonFields(Column& column) { return std::tie("name", column.name, "type", column.type); }
auto TieJsonFields(TableSchema& schema) {
  return std::tie("columns", schema.columns, "partition_columns", schema.partition_columns);
}
auto TieJsonFields(TableDefinition& table) {
  return std::tie("shape", table.schema, "comments", table.comments, "headers", table.headers, "location",
                  table.location, "known_alike_until", table.uniform_until_ns, "query", table.query,
                  "database", table.database);
}

constexpr int kDefinitionFormatVersion = 1;

std::string SerializeDefinition(const TableDefinition& definition) try {
  nlohmann::json json = definition;
  json["format"] = kDefinitionFormatVersion;
  return json.dump(2) + "\n";
} catch (const nlohmann::json::type_error&) {
  Fail("a table's column names, comments, location and query must be UTF-8 text");
}

TableDefinition ParseDefinition(std::string_view text) try {
  const auto json = nlohmann::json::parse(text);
  CheckFormatVersion("the table definition", json.at("format"), kDefinitionFormatVersion);
  return json;
} catch (const nlohmann::json::exception& error) {
  Fail("corrupt definition ({}); restore it, or remove it and attach the files as an external table",
       error.what());
}

void ValidateTableSchema(const TableSchema& schema) {
  if (schema.columns.empty()) Fail("a table needs a column that is not a partition column");
  const std::vector<ColumnSpec> specs = ToColumnSpecs(GetAllColumns(schema));
  if (specs.size() > kMaxColumnCount)
    Fail("the table has {} columns, and the limit is {}", specs.size(), kMaxColumnCount);
  std::set<std::string> names;
  for (const ColumnSpec& spec : specs) {
    if (spec.name.empty()) Fail("a column needs a name");
    if (!names.insert(spec.name).second) Fail("duplicate column name {}", QuoteValue(spec.name));
  }
  for (const ColumnSpec& key : ToColumnSpecs(schema.partition_columns)) {
    if (ParseKeyRules({.partition_by = {key.name}})[0].key.name != key.name) {
      Fail("{} cannot be the name of a partition column; rename it", QuoteValue(key.name));
    }
    if (IsKeyType(*key.type)) continue;
    Fail("cannot partition by {}, which is {}; use a string, an integer, a decimal, a boolean or a date",
         QuoteValue(key.name), FormatColumnType(key));
  }
}

}  // namespace hivize
