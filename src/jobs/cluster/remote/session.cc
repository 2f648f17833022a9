#include "jobs/cluster/remote/session.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/base/percent_encoding.h"
#include "core/base/string_util.h"
#include "core/format/csv/csv_writer.h"
#include "core/source/batch_source.h"
#include "jobs/cluster/remote/checked_cast.h"
#include "jobs/cluster/remote/tsv_transfer.h"

namespace hivize {
namespace {

// Table properties of a stage output: the format version, and each header that differs from its column name.
constexpr const char* kFormatProperty = "hivize.format";
constexpr const char* kResultFormatVersion = "1";
std::string GetHeaderPropertyName(size_t column_index) {
  return fmt::format("hivize.header.{}", column_index);
}

// Adds the column `stored` of the FROM clause to `rows`, under the name `header`.
void AddRelationColumn(RemoteRelation& rows, const std::string& header, const Column& stored) {
  const std::string type = ToStorableType(stored.type);
  const std::string name = QuoteForClient(stored.name);
  QuoteForClient(type);  // Validates struct field names.
  rows.columns.push_back({header, type});
  rows.expressions.push_back(type == stored.type ? name : fmt::format("cast({} AS {})", name, type));
}

// Returns `columns` renamed to c0, c1 and so on, with `map_type` applied to each type.
template <class MapType = std::identity>
std::vector<Column> RenameByIndex(const std::vector<Column>& columns, MapType map_type = {}) {
  std::vector<Column> renamed;
  for (const Column& column : columns)
    renamed.push_back({GetIndexedColumnName(renamed.size()), map_type(column.type)});
  return renamed;
}

// Returns the relation over the scratch table `table`, which stores `columns` as c0, c1 and so on.
RemoteRelation MakeScratchRelation(const TableName& table, const std::vector<Column>& columns) {
  const std::vector<std::string> names = GetColumnNames(RenameByIndex(columns));
  return {QuoteForClient(table), columns, names, /*is_query=*/false, table, /*is_scratch=*/true};
}

}  // namespace

RemoteRelation RemoteSession::OpenQuery(const std::string& query) {
  const std::string escaped = EscapeForClient(query);
  if (!client_.is_spark()) {
    // Hive cannot describe a query that it has not run.
    const TableName table = catalog_.ReserveScratchName(gateway_.config().output_db);
    client_.RunStatements(
        {fmt::format("CREATE TABLE {} STORED AS PARQUET TBLPROPERTIES ('transactional'='false') AS {}",
                     QuoteForClient(table), escaped)});
    catalog_.RestrictToOwner(table);
    RemoteRelation rows = OpenTable(table);
    rows.table = table;
    rows.is_scratch = true;
    return rows;
  }
  RemoteRelation rows{.is_query = true};
  std::vector<std::string> names;
  std::string header;
  // A row is a header, a type and a comment. The header of a literal may hold tabs and line ends.
  for (const std::vector<std::string>& row : client_.RunQuery("DESCRIBE QUERY " + escaped).rows) {
    const bool is_complete = row.size() >= 3;
    header += fmt::to_string(fmt::join(row.begin(), row.end() - (is_complete ? 2 : 0), "\t")) + '\n';
    if (!is_complete) continue;
    names.push_back(GetIndexedColumnName(names.size()));
    AddRelationColumn(rows, std::string(TrimWhitespace(header)),
                      {names.back(), std::string(TrimWhitespace(row[row.size() - 2]))});
    header.clear();
  }
  rows.from_clause = fmt::format("({}) AS hivize_query({})", escaped, fmt::join(names, ", "));
  return rows;
}

RemoteRelation RemoteSession::OpenTable(const TableName& table) {
  RemoteRelation rows{.from_clause = QuoteForClient(table)};
  for (const Column& column : GetAllColumns(catalog_.DescribeTable(table).schema))
    AddRelationColumn(rows, column.name, column);
  return rows;
}

RemoteRelation RemoteSession::OpenOutput(const StageOutput& output) {
  RemoteRelation rows = OpenTable(output.table);
  RemoteCatalog::Properties properties = catalog_.ReadProperties(output.table);
  if (properties[kFormatProperty] != kResultFormatVersion) {
    Fail("{} is not a stage output in a format that this version of hivize supports; rerun that stage",
         rows.from_clause);
  }
  for (size_t i = 0; i < rows.columns.size(); ++i) {
    const auto header = properties.find(GetHeaderPropertyName(i));
    if (header != properties.end()) rows.columns[i].name = DecodePercent(header->second);
  }
  rows.table = output.table;
  return rows;
}

RemoteRelation RemoteSession::ImportFile(const HdfsFile& file, const TsvHeader& header) {
  std::vector<Column> columns;
  for (const std::string& name : header.names) {
    if (!name.empty()) columns.push_back({name, "string"});
  }
  const TableName table = catalog_.CreateTextTable(RenameByIndex(columns));
  const Hdfs hdfs(gateway_);
  hdfs.PutFromPipeline({hdfs.BuildTextCommand(file.path), BuildTsvEncodeCommand(header, file.GetUrl())},
                       catalog_.DescribeTable(table).location + "/rows");
  RemoteRelation rows = MakeScratchRelation(table, columns);
  for (std::string& value : rows.expressions) value = BuildCellDecodeExpression(value);
  return rows;
}

RemoteRelation RemoteSession::UploadSource(CastSource& source, const std::vector<Column>& columns) {
  const File file = File::CreateTemporary(fs::temp_directory_path());
  WriteTransferFile(source, file);

  const TableName table = catalog_.CreateParquetTable({RenameByIndex(columns, GetTransferType)});
  Hdfs(gateway_).UploadFile(file, catalog_.DescribeTable(table).location + "/rows.parquet");
  RemoteRelation rows = MakeScratchRelation(table, columns);
  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].type == "timestamp")
      rows.expressions[i] = fmt::format("cast({} AS timestamp)", rows.expressions[i]);
  }
  return rows;
}

std::string RemoteSession::BuildOrderedSelect(const std::vector<std::string>& expressions,
                                              const RemoteRelation& rows) {
  const std::string list = fmt::to_string(fmt::join(expressions, ", "));
  if (rows.table && client_.is_spark()) {
    // Spark reads the largest files first.
    return fmt::format(
        "SELECT {} FROM (SELECT *, input_file_name() AS hivize_file, input_file_block_start() AS "
        "hivize_block, monotonically_increasing_id() AS hivize_row FROM {}) AS hivize_rows "
        "ORDER BY length(hivize_file), hivize_file, hivize_block, hivize_row",
        list, rows.from_clause);
  }
  // Hive's ORDER BY writes one file, which one task then has to copy.
  if (rows.table)
    client_.RunStatements({fmt::format("SET mapreduce.input.fileinputformat.split.minsize={}", 1024 * kGiB)});
  return fmt::format("SELECT {} FROM {}", list, rows.from_clause);
}

TableName RemoteSession::CopyInOrder(const RemoteRelation& rows, const std::vector<Column>& columns,
                                     const std::vector<std::string>& expressions,
                                     RemoteCatalog::Properties properties) {
  TableName copy = catalog_.CreateParquetTable({columns}, std::move(properties));
  catalog_.InsertRows(copy, {columns}, BuildOrderedSelect(expressions, rows));
  return copy;
}

RemoteRelation RemoteSession::Materialize(const RemoteRelation& rows) {
  return MakeScratchRelation(CopyInOrder(rows, RenameByIndex(rows.columns), rows.expressions), rows.columns);
}

void RemoteSession::ReplaceOutput(const StageOutput& output, const RemoteRelation& rows) {
  RemoteCatalog::Properties properties = {{kFormatProperty, kResultFormatVersion}};
  std::vector<Column> columns;
  std::set<std::string> used_names;
  for (const auto& [header, type] : rows.columns) {
    std::string name = ToLowercase(header);
    if (!IsPlainIdentifier(name, /*max_length=*/128)) name = "_" + GetIndexedColumnName(columns.size());
    while (!used_names.insert(name).second) name += '_';
    if (name != header) {
      std::string& encoded = properties[GetHeaderPropertyName(columns.size())];
      for (const unsigned char c : header)
        encoded += std::isalnum(c) != 0 ? std::string(1, c) : fmt::format("%{:02X}", c);
    }
    columns.push_back({name, type});
  }
  catalog_.ReplaceTable(output.table, CopyInOrder(rows, columns, rows.expressions, properties));
}

void RemoteSession::FetchRows(const RemoteRelation& rows, const RowSink& sink) {
  const std::vector<Column> transfer_columns = RenameByIndex(rows.columns, GetTransferType);
  std::vector<std::string> expressions = rows.expressions;
  for (size_t i = 0; i < expressions.size(); ++i) {
    if (transfer_columns[i].type == rows.columns[i].type) continue;
    expressions[i] = BuildTextExpression(rows.GetExpression(i), client_.is_spark());
  }
  const bool is_transferable = rows.table && expressions == rows.expressions;
  const TableName table = is_transferable ? *rows.table : CopyInOrder(rows, transfer_columns, expressions);
  FetchTransferFiles(gateway_, catalog_.DescribeTable(table).location, rows.columns, sink);
}

int64_t RemoteSession::ExportFile(const RemoteRelation& source_rows, const HdfsFile& target) {
  // Lines cannot be counted instead, because a value may contain line breaks.
  const RemoteRelation rows = source_rows.table ? source_rows : Materialize(source_rows);
  const int64_t row_count = catalog_.CountRows(*rows.table);
  std::vector<std::string> texts;
  for (size_t i = 0; i < rows.columns.size(); ++i)
    texts.push_back(BuildTextExpression(rows.GetExpression(i), client_.is_spark()));
  const TableSchema schema = {{Column{"line", "string"}}};
  const TableName lines = catalog_.CreateTextTable(schema.columns);
  catalog_.InsertRows(lines, schema, BuildOrderedSelect({BuildTsvRowExpression(texts)}, rows));
  const Hdfs hdfs(gateway_);
  const std::string cat = hdfs.BuildCatCommand(hdfs.ListDataFiles(catalog_.DescribeTable(lines).location));
  const std::string header = FormatCsvHeader(GetColumnNames(rows.columns), CsvStyle::kTsv);
  const std::string print = QuoteShellWords({"printf", "%s", header});
  hdfs.PutFromPipeline({"eval " + QuoteShellWords({print + " && " + cat})}, target.path);
  return row_count;
}

LocalRows ToLocalRows(ClientResult result) {
  using Names = std::vector<std::string>;
  Names& header = result.header;
  if (header == Names{"namespace"}) header = {"database_name"};
  if (header.size() == 3 && header[0] == "namespace" && header[2] == "isTemporary") {
    header = {"tab_name"};
    for (Names& row : result.rows) row = {row[row.size() > 1]};
  }
  if (header.empty()) header = {"result"};
  // Hive pads the cells of DESCRIBE. A plan or a statement is one column, even if it contains tabs.
  std::vector<TextRow> rows;
  for (const Names& row : result.rows) {
    TextRow& cells = rows.emplace_back();
    for (size_t i = 0; i < std::min(header.size(), row.size()); ++i) {
      const auto end = i + 1 == header.size() ? row.end() : row.begin() + i + 1;
      const std::string text = fmt::to_string(fmt::join(row.begin() + i, end, "\t"));
      const std::string_view cell = header.size() == 1 ? text : TrimWhitespace(text);
      const bool is_null = header.size() > 1 && (cell.empty() || cell == "NULL");
      cells.push_back(is_null ? std::nullopt : std::optional(EncodeInvalidUtf8(cell)));
    }
  }
  constexpr const char* kOrigin = "the script's result";
  return {kOrigin, /*is_typed=*/true, std::bind_front(OpenTableSource, kOrigin, MakeTextTable(header, rows))};
}

}  // namespace hivize
