#include "jobs/cluster/embedded/session.h"

#include <arrow/record_batch.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/string_util.h"
#include "core/base/system_limits.h"
#include "core/source/batch_source.h"
#include "jobs/cluster/embedded/table_reader.h"
#include "jobs/cluster/strict_cast.h"

namespace hivize {
namespace {

// Selects the columns that `view` had when it was created, even if `*` in `query` now expands differently.
hiveql::Relation ProjectViewColumns(const hiveql::Relation& query, const StoredTable& view) {
  const std::vector<std::string>& headers = view.definition.headers;
  const bool is_unchanged = query.schema->field_names() == headers;
  std::vector<std::string> columns;
  arrow::FieldVector fields;
  std::set<int> partition_keys;
  for (size_t i = 0; i < headers.size(); ++i) {
    const int index = is_unchanged ? i : query.schema->GetFieldIndex(headers[i]);
    if (index < 0)
      Fail("its query no longer returns exactly one column {}; recreate the view", QuoteValue(headers[i]));
    columns.push_back(GetIndexedColumnName(index));
    if (query.partition_keys.contains(index)) partition_keys.insert(i);
    fields.push_back(query.schema->field(index)->WithName(view.definition.schema.columns[i].name));
  }
  return {BuildSelectFrom(query, columns), arrow::schema(fields), partition_keys};
}

template <class Work>
auto RunWithHiveErrors(const Work& work) try {
  return work();
} catch (const SqlError& error) {
  Fail("{}", hiveql::SimplifyErrorMessage(error.what()));
}

}  // namespace

std::string BuildSelectFrom(const hiveql::Relation& relation, const std::vector<std::string>& expressions) {
  std::vector<std::string> names;
  for (int i = 0; i < relation.schema->num_fields(); ++i) names.push_back(GetIndexedColumnName(i));
  return fmt::format("SELECT {} FROM ({}) AS q({})", fmt::join(expressions, ", "), relation.sql,
                     fmt::join(names, ", "));
}

void FailUnsupportedStatement(const hiveql::TokenCursor& cursor) {
  Fail("unsupported statement: the embedded cluster does not run {}", QuoteValue(cursor.remaining_text()));
}

void EmbeddedSession::RequireDatabase(const std::string& database) const {
  if (database != output_database_) warehouse_.RequireDatabase(database);
}

TableName EmbeddedSession::ExpectTableName(hiveql::TokenCursor& cursor) const {
  const std::string first = cursor.ExpectName();
  if (cursor.Accept(".")) return {first, cursor.ExpectName()};
  return {database_, first};
}

DuckDb& EmbeddedSession::GetDuckDb() {
  if (duckdb_) return *duckdb_;
  if (access(warehouse_.root().c_str(), W_OK) == 0) spill_directory_.emplace(warehouse_.root() / "spill");
  // The conversion engine may write the result concurrently, using half of the memory.
  duckdb_.emplace(GetAvailableCoreCount(), GetSystemMemoryLimit() / 5 * 2,
                  spill_directory_ ? spill_directory_->path() : "");
  duckdb_->RunQuery("SET TimeZone = 'UTC'");
  // A rewritten table reuses its file names.
  duckdb_->RunQuery("SET enable_external_file_cache = false");
  if (warehouse_.readable_files()) {
    std::vector<fs::path> directories = warehouse_.readable_files()->roots;
    directories.push_back(warehouse_.root());
    duckdb_->RestrictFileAccess(directories);
  }
  return *duckdb_;
}

hiveql::Relation EmbeddedSession::TranslateQuery(std::string_view query,
                                                 const std::vector<TableName>& forbidden_tables) {
  forbidden_tables_ = forbidden_tables;
  return TranslateInDatabase(database_, query);
}

hiveql::Relation EmbeddedSession::TranslateInDatabase(const std::string& database, std::string_view query) {
  const auto lookup = [&](const std::string& query_database, const std::string& table) {
    const TableName name = {query_database.empty() ? database : query_database, table};
    if (std::ranges::contains(forbidden_tables_, name))
      Fail("{} cannot be read by the statement that defines or changes it", FormatTableName(name));
    return ResolveTable(warehouse_.RequireTable(name));
  };
  return hiveql::TranslateQuery(GetDuckDb(), query, lookup, database);
}

hiveql::Relation EmbeddedSession::ResolveTable(const StoredTable& table) {
  if (!table.definition.is_view()) return BuildTableRelation(warehouse_, table);
  forbidden_tables_.push_back(table.name);
  const TableDefinition& view = table.definition;
  hiveql::Relation relation = RunWithErrorContext("the view " + FormatTableName(table.name), [&] {
    return ProjectViewColumns(TranslateInDatabase(view.database, view.query), table);
  });
  forbidden_tables_.pop_back();
  return relation;
}

ResultSet EmbeddedSession::OpenResultSet(const hiveql::Relation& relation, const std::string& origin) {
  std::vector<ColumnSpec> specs;
  for (const Column& column : GetColumns(*relation.schema)) {
    // The round trip through the type name turns the null type into string at any depth.
    specs.push_back({GetIndexedColumnName(specs.size()), ParseColumnType(column.type).type});
  }
  const SchemaPtr schema = ToArrowSchema(specs);
  const auto start = [this, sql = relation.sql, schema]() -> NextBatch {
    return [rows = RunWithHiveErrors([&] { return GetDuckDb().StreamQuery(sql); }),
            schema]() -> std::shared_ptr<arrow::RecordBatch> {
      const auto batch = RunWithHiveErrors(rows.read_next_batch);
      return batch ? MakeBatch(*schema, batch->num_rows(), batch->columns()) : nullptr;
    };
  };
  return {OpenBatchSource(origin, schema, start), relation.schema->field_names()};
}

ResultSet EmbeddedSession::OpenResultSet(const TableName& table) {
  const StoredTable stored = warehouse_.RequireTable(table);
  if (stored.definition.is_view()) return OpenResultSet(ResolveTable(stored), FormatTableName(table));
  return {OpenStoredTable(warehouse_, stored)};
}

}  // namespace hivize
