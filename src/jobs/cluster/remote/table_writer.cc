#include "jobs/cluster/remote/table_writer.h"

#include <fmt/ranges.h>

#include "core/base/percent_encoding.h"
#include "core/base/string_util.h"
#include "hiveql/syntax/quote.h"
#include "jobs/cluster/remote/checked_cast.h"

#include <cassert>

namespace hivize {
namespace {

void ConvertToStorableTypes(TableSchema& schema) {
  for (Column& column : schema.columns) column.type = ToStorableType(column.type);
  for (Column& column : schema.partition_columns) column.type = ToStorableType(column.type);
}

void RunValueChecks(SqlClient& client, const std::vector<ValueCheck>& checks,
                    const std::string& from_clause) {
  if (checks.empty()) return;
  std::string cases;
  for (size_t i = 0; i < checks.size(); ++i) {
    cases += fmt::format(" WHEN {} THEN concat('{} ', hex(substr({}, 1, 200)))", checks[i].error_condition, i,
                         checks[i].text_expression);
  }
  const ClientResult found = client.RunQuery(fmt::format(
      "SELECT fault FROM (SELECT CASE{} END AS fault FROM {}) AS faults WHERE fault IS NOT NULL LIMIT 1",
      cases, from_clause));
  if (found.rows.empty()) return;
  const std::string& failure = found.rows[0][0];
  std::string value;
  for (size_t index = failure.find(' ') + 1; index > 0 && index < failure.size(); index += 2)
    value += "%" + failure.substr(index, 2);
  Fail("{} {}", QuoteValue(DecodePercent(value)), checks.at(std::stoul(failure)).message);
}

}  // namespace

RemoteTableWriter::RemoteTableWriter(RemoteSession& session, const TableWrite& write,
                                     const std::vector<Column>& source, bool is_typed)
    : session_(session), write_(write) {
  std::optional<RemoteTable> existing = session.catalog().FindTable(write.target);
  const std::string name = FormatTableName(write.target);
  if (existing && existing->is_view) Fail("{} is a view; drop it, or choose another target", name);
  if (existing) ConvertToStorableTypes(existing->schema);
  plan_ = PlanWrite(write, source, is_typed, existing ? std::optional(existing->schema) : std::nullopt);
  if (existing && existing->keeps_files_on_drop && !write.drop &&
      plan_.action == WritePlan::Action::kReplaceTable) {
    Fail("{} is an external table; use drop:true to detach its files and create a new table", name);
  }
  inherits_metadata_ = existing && !write.drop;
  ConvertToStorableTypes(plan_.schema);
  // A new table would lose the grants, which Hive lists only for an administrator.
  overwrites_in_place_ = plan_.action == WritePlan::Action::kReplacePartitions ||
                         (inherits_metadata_ && !session.client().is_spark());
  if (overwrites_in_place_) {
    if (plan_.schema.columns != existing->schema.columns) {
      Fail(
          "the source's column names, order or types differ from those of {}, and a new table would lose its "
          "grants; alter the table, or discard the grants with drop:true",
          name);
    }
    text_delimiter_ = existing->text_delimiter;
    // Hive's INSERT writes no header or footer lines, so its readers would skip data rows.
    if (text_delimiter_ && existing->skips_lines) {
      Fail(
          "{} has skip.header.line.count or skip.footer.line.count, so Hive would not read all new rows; "
          "unset the property, or replace the table with drop:true",
          name);
    }
  }
  columns_ = GetAllColumns(plan_.schema);
  specs_ = GetWriteColumnSpecs(write, plan_.schema);
  for (const Column& column : columns_) QuoteForClient(column.name);
}

int64_t RemoteTableWriter::WriteRows(Source& source) {
  CastSource cast(source, plan_.source_indices, specs_);
  const RemoteRelation rows = session_.UploadSource(cast, columns_);
  for (size_t i = 0; i < columns_.size(); ++i) plan_.source_indices[i] = i;
  return WriteRows(rows);
}

int64_t RemoteTableWriter::WriteRows(RemoteRelation rows) {
  RemoteCatalog& catalog = session_.catalog();
  // A query may be nondeterministic, and the source may read the target.
  const bool is_checked = !BuildProjection(rows).checks.empty();
  if (overwrites_in_place_ ? !rows.is_scratch : rows.is_query && is_checked)
    rows = session_.Materialize(rows);
  const auto [expressions, checks] = BuildProjection(rows);
  RunValueChecks(session_.client(), checks, rows.from_clause);

  const std::string select = fmt::format("SELECT {} FROM {}", fmt::join(expressions, ", "), rows.from_clause);
  if (overwrites_in_place_) {
    assert(rows.is_scratch && rows.table);
    const int64_t row_count = catalog.CountRows(*rows.table);
    if (row_count > 0 || plan_.schema.partition_columns.empty())
      catalog.ReplacePartitions(write_.target, plan_.schema, select, *rows.table);
    return row_count;
  }
  const TableName table = catalog.CreateReplacement(
      write_.target, plan_.schema, {{"parquet.compression", write_.compress ? "SNAPPY" : "UNCOMPRESSED"}},
      inherits_metadata_);
  catalog.InsertRows(table, plan_.schema, select);
  const int64_t row_count = catalog.CountRows(table);
  catalog.ReplaceTable(write_.target, table);
  return row_count;
}

RemoteTableWriter::Projection RemoteTableWriter::BuildProjection(const RemoteRelation& rows) const {
  const bool is_spark = session_.client().is_spark();
  Projection projection;
  for (size_t i = 0; i < columns_.size(); ++i) {
    const Column& column = columns_[i];
    const Column source = rows.GetExpression(plan_.source_indices[i]);
    const std::string context = "column " + QuoteValue(column.name);
    const CheckedCast cast = RunWithErrorContext(
        context, [&] { return BuildCheckedCast(source, column.type, specs_[i].format, is_spark); });
    projection.expressions.push_back(cast.value);
    const auto add_check = [&](const std::string& condition, const std::string& text,
                               std::string_view error) {
      projection.checks.push_back({condition, text, fmt::format("in {} {}", context, error)});
    };
    if (!cast.error_condition.empty()) {
      add_check(cast.error_condition, BuildTextExpression(source, is_spark),
                "does not fit the type " + column.type + "; correct it, or give another type with schema");
    }
    if (column.type != "string" && !column.type.starts_with("varchar") && !column.type.starts_with("char"))
      continue;
    if (i >= plan_.schema.columns.size()) {
      add_check(cast.value + " IN ('', '__HIVE_DEFAULT_PARTITION__')", cast.value,
                "cannot be a partition value: the cluster would read it as NULL; use NULL or another value");
    } else if (text_delimiter_) {
      const std::string pattern = fmt::format(R"([\n\r\x{:02X}]|\A\\N\z)", *text_delimiter_);
      add_check(cast.value + " RLIKE " + hiveql::QuoteHiveString(pattern), cast.value,
                "would be split or lost in a text table; use drop:true to recreate it as Parquet");
    }
  }
  return projection;
}

}  // namespace hivize
