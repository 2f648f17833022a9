// SHOW and DESCRIBE, with Hive's headers.

#include <fnmatch.h>

#include <algorithm>
#include <ranges>

#include "core/base/string_util.h"
#include "core/source/batch_source.h"
#include "hiveql/functions/function.h"
#include "jobs/cluster/embedded/partition_spec.h"
#include "jobs/cluster/embedded/session.h"

namespace hivize {
namespace {

using hiveql::TokenCursor;

ResultSet MakeListing(const std::vector<std::string>& headers, const std::vector<TextRow>& rows) {
  return {OpenTableSource("the listing", MakeTextTable(headers, rows))};
}

// Hive's patterns have * and |, and since version 4 also % for *.
bool MatchesShowPattern(const std::string& name, std::string pattern) {
  std::ranges::replace(pattern, '%', '*');
  for (const auto alternative : std::views::split(pattern, '|')) {
    const std::string glob = ToLowercase(TrimWhitespace({alternative.begin(), alternative.end()}));
    if (fnmatch(glob.c_str(), name.c_str(), 0) == 0) return true;
  }
  return false;
}

ResultSet ListMatchingNames(TokenCursor& cursor, const std::string& header,
                            const std::vector<std::string>& names) {
  const std::string pattern = cursor.Accept("like") || !cursor.AtEnd() ? cursor.ExpectString() : "*";
  cursor.ExpectEnd();
  std::vector<TextRow> rows;
  for (const std::string& name : names) {
    if (MatchesShowPattern(name, pattern)) rows.push_back({name});
  }
  return MakeListing({header}, rows);
}

ResultSet ShowTables(EmbeddedSession& session, TokenCursor& cursor, bool only_views) {
  const std::string database =
      cursor.Accept("in") || cursor.Accept("from") ? cursor.ExpectName() : session.database();
  session.RequireDatabase(database);
  std::vector<std::string> names = session.warehouse().ListTables(database);
  std::erase_if(names, [&](const std::string& name) {
    const std::optional<StoredTable> table = session.warehouse().FindTable({database, name});
    session.warehouse().ReleaseReadLocks();
    return !table || (only_views && !table->definition.is_view());
  });
  return ListMatchingNames(cursor, "tab_name", names);
}

ResultSet ShowPartitions(EmbeddedSession& session, TokenCursor& cursor) {
  const StoredTable table = session.warehouse().RequireTable(session.ExpectTableName(cursor));
  const std::vector<Column>& keys = table.definition.schema.partition_columns;
  if (keys.empty()) Fail("{} is not partitioned", FormatTableName(table.name));
  std::optional<PartitionSpec> spec;
  if (cursor.Accept("partition")) spec.emplace(cursor, table);
  cursor.ExpectEnd();
  std::vector<TextRow> rows;
  for (const TablePartition& partition : ListTablePartitions(session.warehouse(), table)) {
    if (spec && !spec->Matches(partition)) continue;
    fs::path name;
    for (const auto& [key, value] : std::views::zip(keys, partition.values))
      name /= FormatHiveDirectoryName(key.name, value);
    rows.push_back({name});
  }
  std::ranges::sort(rows);
  return MakeListing({"partition"}, rows);
}

ResultSet ShowColumns(EmbeddedSession& session, TokenCursor& cursor) {
  TableName name = session.ExpectTableName(cursor);
  if (cursor.Accept("in") || cursor.Accept("from")) name.database = cursor.ExpectName();
  const TableSchema schema = session.warehouse().RequireTable(name).definition.schema;
  return ListMatchingNames(cursor, "field", GetColumnNames(GetAllColumns(schema)));
}

ResultSet RunDescribe(EmbeddedSession& session, TokenCursor& cursor) {
  const bool is_detailed = cursor.Accept("formatted") || cursor.Accept("extended");
  cursor.Accept("table");
  const StoredTable table = session.warehouse().RequireTable(session.ExpectTableName(cursor));
  const TableDefinition& definition = table.definition;
  std::vector<TextRow> rows;
  const auto add_columns = [&](const std::vector<Column>& columns) {
    for (const Column& column : columns) {
      rows.push_back({column.name, column.type});
      if (definition.comments.contains(column.name))
        rows.back().emplace_back(definition.comments.at(column.name));
    }
  };
  add_columns(GetAllColumns(definition.schema));
  if (!cursor.AtEnd()) {
    const std::string column = cursor.ExpectName();
    cursor.ExpectEnd();
    std::erase_if(rows, [&](const TextRow& row) { return row[0] != column; });
    if (rows.empty()) Fail("{} has no column {}", FormatTableName(table.name), QuoteValue(column));
  } else if (!definition.schema.partition_columns.empty()) {
    rows.push_back({"# Partition Information"});
    rows.push_back({"# col_name", "data_type", "comment"});
    add_columns(definition.schema.partition_columns);
  }
  if (is_detailed) {
    const char* kind = definition.is_external() ? "EXTERNAL_TABLE" : "MANAGED_TABLE";
    rows.push_back({"# Detailed Table Information"});
    rows.push_back({"Database:", table.name.database});
    rows.push_back({"Table Type:", definition.is_view() ? "VIRTUAL_VIEW" : kind});
    rows.push_back(definition.is_view() ? TextRow{"Original Query:", definition.query}
                                        : TextRow{"Location:", table.directory});
  }
  return MakeListing({"col_name", "data_type", "comment"}, rows);
}

}  // namespace

ResultSet RunShowOrDescribe(EmbeddedSession& session, TokenCursor& cursor) {
  if (cursor.Accept("show databases") || cursor.Accept("show schemas")) {
    return ListMatchingNames(cursor, "database_name", session.warehouse().ListDatabases());
  }
  if (cursor.Accept("show tables")) return ShowTables(session, cursor, /*only_views=*/false);
  if (cursor.Accept("show views")) return ShowTables(session, cursor, /*only_views=*/true);
  if (cursor.Accept("show functions"))
    return ListMatchingNames(cursor, "tab_name", hiveql::ListFunctionNames());
  if (cursor.Accept("show partitions")) return ShowPartitions(session, cursor);
  if (cursor.Accept("show columns in") || cursor.Accept("show columns from"))
    return ShowColumns(session, cursor);
  const bool is_other_object =
      cursor.Peek(1).Is("database") || cursor.Peek(1).Is("schema") || cursor.Peek(1).Is("function");
  if (!is_other_object && (cursor.Accept("describe") || cursor.Accept("desc")))
    return RunDescribe(session, cursor);
  FailUnsupportedStatement(cursor);
}

}  // namespace hivize
