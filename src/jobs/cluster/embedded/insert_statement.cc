// INSERT INTO and INSERT OVERWRITE, also after WITH or FROM.

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/scalar.h>

#include <algorithm>
#include <ranges>

#include "core/base/string_util.h"
#include "core/types/to_text.h"
#include "hiveql/functions/cast.h"
#include "jobs/cluster/embedded/partition_spec.h"
#include "jobs/cluster/embedded/session.h"
#include "jobs/cluster/embedded/table_writer.h"

namespace hivize {
namespace {

using hiveql::TokenCursor;

bool IsAtInsert(const TokenCursor& cursor) {
  return cursor.At("insert into") || cursor.At("insert overwrite");
}

std::string_view ConsumeUntilInsert(TokenCursor& cursor) {
  const std::string_view rest = cursor.remaining_text();
  while (!cursor.AtEnd() && !IsAtInsert(cursor)) cursor.Next();
  return rest.substr(0, rest.size() - cursor.remaining_text().size());
}

bool IsMultiInsert(TokenCursor cursor) {
  cursor.Next();
  ConsumeUntilInsert(cursor);
  return !cursor.AtEnd();
}

// The source of the values of each table column.
struct InsertTarget {
  std::vector<ColumnSpec> columns;
  size_t first_key_index;
  std::vector<std::shared_ptr<arrow::Scalar>> constants;  // Set for static partition columns.
  std::vector<size_t> filled_indices;                     // The table column that each query column fills.

  bool IsStatic() const {
    return !std::ranges::contains(constants | std::views::drop(first_key_index), nullptr);
  }
};

void SetStaticValues(const PartitionSpec& spec, InsertTarget& target) {
  const size_t key_count = target.columns.size() - target.first_key_index;
  for (size_t key_index = 0; key_index < key_count; ++key_index) {
    if (std::ranges::count(spec.terms(), key_index, &PartitionSpec::Term::key_index) == 1) continue;
    Fail("PARTITION must name the column {} once",
         QuoteValue(target.columns[target.first_key_index + key_index].name));
  }
  size_t last_dynamic_index = 0;
  for (const PartitionSpec::Term& term : spec.terms()) {
    if (term.value && term.comparison != "=")
      Fail("the PARTITION clause of INSERT allows only the operator =");
    target.constants[target.first_key_index + term.key_index] = term.value;
    // Hive and Spark disagree on the meaning of any other order.
    if (!term.value && std::exchange(last_dynamic_index, term.key_index) > term.key_index) {
      Fail("PARTITION must name the dynamic columns in the table's order");
    }
  }
}

std::vector<size_t> ExpectColumnList(TokenCursor& cursor, const InsertTarget& target) {
  std::vector<size_t> indices;
  cursor.Expect("(");
  do {
    const std::string name = cursor.ExpectName();
    const size_t index = std::ranges::find(target.columns, name, &ColumnSpec::name) - target.columns.begin();
    if (index == target.columns.size()) Fail("the table has no column {}", QuoteValue(name));
    if (target.constants[index] || std::ranges::contains(indices, index))
      Fail("the column {} is given twice", QuoteValue(name));
    indices.push_back(index);
  } while (cursor.Accept(","));
  cursor.Expect(")");
  return indices;
}

std::string BuildInsertColumnSql(const InsertTarget& target, size_t index, const arrow::Schema& query) {
  if (const auto& constant = target.constants[index]; constant && constant->is_valid) {
    return QuoteSqlString(ToText(UnwrapResult(arrow::MakeArrayFromScalar(*constant, 1)))->GetView(0));
  }
  const size_t query_index = std::ranges::find(target.filled_indices, index) - target.filled_indices.begin();
  if (query_index == target.filled_indices.size()) return "NULL";
  const ColumnSpec& column = target.columns[index];
  const std::string sql = RunWithErrorContext("column " + QuoteValue(column.name), [&] {
    return hiveql::MakeCastSql(GetIndexedColumnName(query_index), query.field(query_index)->type(),
                               RemoveTimeZones(column.type));
  });
  // Hive stores an empty partition value as NULL.
  const bool is_text_key = index >= target.first_key_index && column.type->id() == arrow::Type::STRING;
  return is_text_key ? "nullif(" + sql + ", '')" : sql;
}

hiveql::Relation ProjectOntoTarget(const InsertTarget& target, const hiveql::Relation& query) {
  if (query.schema->num_fields() != std::ssize(target.filled_indices)) {
    std::vector<std::string> names;
    for (const size_t index : target.filled_indices) names.push_back(target.columns[index].name);
    Fail("the query has {}, and the insert needs {}: {}",
         FormatCount(query.schema->num_fields(), "column", "columns"), names.size(), FormatNameList(names));
  }
  std::vector<std::string> columns;
  for (size_t i = 0; i < target.columns.size(); ++i)
    columns.push_back(BuildInsertColumnSql(target, i, *query.schema));
  return {BuildSelectFrom(query, columns), ToArrowSchema(target.columns)};
}

// Runs one INSERT clause. `prefix` is the WITH or FROM clause before the statement's first INSERT.
void RunInsertClause(EmbeddedSession& session, TokenCursor& cursor, std::string_view prefix,
                     std::vector<TableName>& written_tables, bool validate_only) {
  const bool overwrites = !cursor.Accept("insert into") && cursor.Accept("insert overwrite");
  if (cursor.At("local directory") || cursor.At("directory")) {
    Fail("the embedded cluster does not run INSERT OVERWRITE DIRECTORY; use hdfs.write");
  }
  cursor.Accept("table");
  TableWriter writer(session.warehouse(), session.ExpectTableName(cursor));
  const StoredTable& table = writer.RequireManagedTable();
  InsertTarget target{ToColumnSpecs(GetAllColumns(table.definition.schema)),
                      table.definition.schema.columns.size()};
  target.constants.resize(target.columns.size());
  std::optional<PartitionSpec> spec;
  if (cursor.Accept("partition")) SetStaticValues(spec.emplace(cursor, table), target);
  const auto matches_spec = [&](const TablePartition& partition) { return spec->Matches(partition); };

  const bool if_not_exists = cursor.Accept("if not exists");
  if (if_not_exists && !(overwrites && spec && target.IsStatic())) {
    Fail("IF NOT EXISTS requires INSERT OVERWRITE of a single static partition");
  }
  if (cursor.At("(") && cursor.Peek(1).IsName() && (cursor.Peek(2).Is(",") || cursor.Peek(2).Is(")"))) {
    target.filled_indices = ExpectColumnList(cursor, target);
  } else {
    for (size_t i = 0; i < target.columns.size(); ++i) {
      if (!target.constants[i]) target.filled_indices.push_back(i);
    }
  }
  const std::string query = fmt::format("{}\n{}", prefix, ConsumeUntilInsert(cursor));
  if (if_not_exists && std::ranges::any_of(ListTablePartitions(session.warehouse(), table), matches_spec))
    return;

  // Hive reads the source once for all clauses. Here each clause reads it again, so it must not include a
  // table that an earlier clause writes.
  if (!cursor.AtEnd()) written_tables.push_back(table.name);
  const auto translated = ProjectOntoTarget(target, session.TranslateQuery(query, written_tables));
  if (validate_only) return;
  const ResultSet rows = session.OpenResultSet(translated);
  CastSource cast(*rows.source, target.columns);
  if (overwrites && target.first_key_index == target.columns.size()) {
    writer.ReplaceTable(table.definition, &cast);
    return;
  }
  const int64_t row_count = writer.WritePartitions(cast, overwrites ? IfExists::kReplace : IfExists::kMerge);
  if (row_count == 0 && overwrites && target.IsStatic()) writer.DropPartitions(matches_spec);
}

}  // namespace

bool TryRunInsert(EmbeddedSession& session, TokenCursor& cursor) {
  if (!IsAtInsert(cursor) && !cursor.At("with") && !cursor.At("from")) return false;
  const std::string_view prefix = ConsumeUntilInsert(cursor);
  const auto insert_all = [&](TokenCursor& inserts, bool validate_only) {
    std::vector<TableName> written_tables;
    while (!inserts.AtEnd()) RunInsertClause(session, inserts, prefix, written_tables, validate_only);
  };
  // As in Hive, an invalid clause fails a multi-insert before any table changes.
  if (TokenCursor validation_cursor = cursor; IsMultiInsert(cursor)) insert_all(validation_cursor, true);
  insert_all(cursor, false);
  return true;
}

}  // namespace hivize
