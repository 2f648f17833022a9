#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/dataset/commit/staging_directory.h"
#include "hiveql/syntax/lexer.h"
#include "hiveql/translate/translate.h"
#include "jobs/cluster/embedded/warehouse.h"

namespace hivize {

// Rows that can be read repeatedly.
struct ResultSet {
  std::unique_ptr<Source> source;
  // The user-visible column names. Unlike the field names of `source`, these may repeat.
  std::vector<std::string> headers = source->schema()->field_names();

  std::vector<Column> GetColumns() const { return hivize::GetColumns(*source->schema(), headers); }
};

// The state that the statements of one script share on the embedded cluster, including the DuckDB connection.
class EmbeddedSession {
 public:
  EmbeddedSession(const ClusterConfig& config, const ClusterAccess& access)
      : warehouse_(config.warehouse, access), output_database_(config.output_db) {}

  Warehouse& warehouse() { return warehouse_; }
  const std::string& database() const { return database_; }
  void set_database(const std::string& database) { database_ = database; }
  // Throws unless `database` exists or is the cluster's output_db, which is created on demand.
  void RequireDatabase(const std::string& database) const;

  // Parses TABLE or DATABASE.TABLE.
  TableName ExpectTableName(hiveql::TokenCursor& cursor) const;

  // Translates `query` to DuckDB's SQL. Throws if it reads one of `forbidden_tables`, even through a view.
  hiveql::Relation TranslateQuery(std::string_view query,
                                  const std::vector<TableName>& forbidden_tables = {});
  ResultSet OpenResultSet(const hiveql::Relation& relation, const std::string& origin = "the query");
  ResultSet OpenResultSet(const TableName& table);

 private:
  DuckDb& GetDuckDb();
  hiveql::Relation TranslateInDatabase(const std::string& database, std::string_view query);
  hiveql::Relation ResolveTable(const StoredTable& table);

  Warehouse warehouse_;
  std::string output_database_;
  std::string database_{kDefaultDatabase};
  std::vector<TableName> forbidden_tables_;
  std::optional<StagingDirectory> spill_directory_;
  std::optional<DuckDb> duckdb_;
};

// Returns SQL that selects `expressions` from `relation`, whose columns they refer to as c0, c1 and so on.
std::string BuildSelectFrom(const hiveql::Relation& relation, const std::vector<std::string>& expressions);

// Runs `script`, except a final statement that returns rows, which it returns so that the caller can lock the
// destination before OpenStatementResult. With `requires_result`, throws first if there is none.
std::optional<std::string> RunScriptUntilResult(EmbeddedSession& session, const Script& script,
                                                bool requires_result);
ResultSet OpenStatementResult(EmbeddedSession& session, const std::string& statement);

// Each runs the statement at `cursor` if it is of that kind, or returns false without advancing `cursor`.
bool TryRunDdl(EmbeddedSession& session, hiveql::TokenCursor& cursor);
bool TryRunInsert(EmbeddedSession& session, hiveql::TokenCursor& cursor);

// Throws unless the embedded cluster gives Hive's results under `SET assignment`: the name is a variable, a
// setting that cannot change a result, or a setting with the value that the embedded cluster implements.
// `script` is searched for references, which mark a dotted name as a variable.
void ValidateSetting(std::string_view assignment, std::string_view script);

ResultSet RunShowOrDescribe(EmbeddedSession& session, hiveql::TokenCursor& cursor);

[[noreturn]] void FailUnsupportedStatement(const hiveql::TokenCursor& cursor);

}  // namespace hivize
