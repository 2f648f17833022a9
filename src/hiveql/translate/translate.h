#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "core/duckdb/duckdb.h"
#include "hiveql/functions/value.h"

namespace hivize::hiveql {

// A DuckDB query and its Hive schema.
struct Relation {
  // One SELECT in DuckDB's SQL. Its columns match `schema` by position, not by name.
  std::string sql;
  // Hive's column names, which may repeat, and types as ParseHiveType returns them, without time zones. `sql`
  // yields exactly their FormatDuckDbType counterparts. A column of untyped NULLs has Arrow's null type.
  std::shared_ptr<arrow::Schema> schema;
  // The indices of the columns that are partition keys of a table.
  std::set<int> partition_keys;
};

// Returns the relation of a table or a view, or throws. Called for each table that a query reads. Both names
// are in lower case, and `database` is empty if the table name is unqualified.
using TableLookup = std::function<Relation(const std::string& database, const std::string& table)>;

// Translates a HiveQL query, or a bare VALUES clause, to SQL that either returns Hive's result or fails.
// Throws if the query is invalid or unsupported. Unnamed columns are called _c0, _c1 and so on, by position.
// `duckdb` only parses, so the SQL runs on any connection. The SQL reads only the relations from `lookup`.
Relation TranslateQuery(DuckDb& duckdb, std::string_view query, const TableLookup& lookup,
                        std::string_view current_database = "default");

// Removes generated SQL and generated names from DuckDB's error `message` about a translated query.
std::string SimplifyErrorMessage(std::string message);

}  // namespace hivize::hiveql
