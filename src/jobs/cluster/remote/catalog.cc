#include "jobs/cluster/remote/catalog.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "core/base/random_name.h"
#include "core/base/string_util.h"
#include "hiveql/syntax/quote.h"

namespace hivize {
namespace {

using hiveql::QuoteHiveString;

TableName GetBackupName(const TableName& table) {
  // A table name is limited to 128 characters.
  return {table.database,
          fmt::format("hivize_old_{:08x}_{:.100}", ComputeStableHash(table.table) >> 32, table.table)};
}

std::string BuildDropStatement(const TableName& table) {
  return "DROP TABLE IF EXISTS " + QuoteForClient(table);
}

std::string BuildRenameStatement(const TableName& from, const TableName& to) {
  return fmt::format("ALTER TABLE {} RENAME TO {}", QuoteForClient(from), QuoteForClient(to));
}

std::string FormatCommentClause(const std::string& comment) {
  return comment.empty() ? "" : " COMMENT " + QuoteHiveString(comment);
}

std::string FormatDeclarations(const std::vector<Column>& columns,
                               std::map<std::string, std::string> comments = {}) {
  std::vector<std::string> declarations;
  for (const Column& column : columns) {
    QuoteForClient(column.type);  // Validates struct field names.
    declarations.push_back(QuoteForClient(column.name) + " " + column.type +
                           FormatCommentClause(comments[column.name]));
  }
  return fmt::format("({})", fmt::join(declarations, ", "));
}

// By default Hive 3 creates transactional tables, whose files contain more than the rows.
std::string FormatDeclarations(RemoteCatalog::Properties properties) {
  properties.emplace("transactional", "false");
  std::vector<std::string> declarations;
  for (const auto& [key, value] : properties)
    declarations.push_back(QuoteHiveString(key) + "=" + QuoteHiveString(value));
  return fmt::format("TBLPROPERTIES ({})", fmt::join(declarations, ", "));
}

// `mode` is INTO or OVERWRITE.
std::vector<std::string> BuildInsertStatements(std::string_view mode, const TableName& table,
                                               const TableSchema& schema, const std::string& select) {
  std::vector<std::string> statements = {"SET hive.exec.compress.output=false"};
  std::vector<std::string> keys;
  for (const Column& key : schema.partition_columns) keys.push_back(QuoteForClient(key.name));
  if (!keys.empty()) {
    statements.insert(
        statements.end(),
        {"SET hive.exec.dynamic.partition=true", "SET hive.exec.dynamic.partition.mode=nonstrict",
         "SET hive.exec.max.dynamic.partitions=1000000",
         "SET hive.exec.max.dynamic.partitions.pernode=1000000", "SET hive.exec.max.created.files=10000000",
         // Otherwise Spark removes the partitions that it does not write.
         "SET spark.sql.sources.partitionOverwriteMode=dynamic"});
  }
  const std::string partition = keys.empty() ? "" : fmt::format(" PARTITION ({})", fmt::join(keys, ", "));
  statements.push_back(
      fmt::format("INSERT {} TABLE {}{} {}", mode, QuoteForClient(table), partition, select));
  return statements;
}

// Matches the known headings only, because a line of a column comment can also start with #.
bool IsDescribeHeading(std::string_view label) {
  return label.starts_with("# ") &&
         (label.ends_with(" Information") || label == "# Partitioning" || label == "# Metadata Columns");
}

// Spark prints "field.delim=,", and Hive pads the name and escapes the value.
std::optional<char> ParseFieldDelimiter(const std::vector<std::string>& row) {
  constexpr std::string_view kName = "field.delim";
  const std::string line = fmt::format("{}", fmt::join(row, "\t"));
  const size_t name = line.find(kName);
  if (name == std::string::npos) return std::nullopt;
  const std::string_view value = std::string_view(line).substr(line.find_first_of("=\t", name) + 1);
  if (value.starts_with("\\u")) return std::stoi(std::string(value.substr(2, 4)), nullptr, 16);
  return value.starts_with("\\t") ? '\t' : value.at(0);
}

// Parses the output of Spark's DESCRIBE FORMATTED for a table without partitions.
TableComments ParseSparkComments(const ClientResult& description) {
  TableComments comments;
  bool is_column_section = true;
  std::string* last_comment = nullptr;
  for (const std::vector<std::string>& row : description.rows) {
    // A line end in a comment starts a row of one cell, and a tab adds a cell.
    if (last_comment != nullptr && row.size() == 1) {
      *last_comment += '\n' + row[0];
      continue;
    }
    last_comment = nullptr;
    const std::string_view label = TrimWhitespace(row[0]);
    is_column_section &= !IsDescribeHeading(label);
    const std::string cells =
        fmt::to_string(fmt::join(row | std::views::drop(is_column_section ? 2 : 1), "\t"));
    if (TrimWhitespace(cells) == "NULL" || (!is_column_section && label != "Comment")) continue;
    last_comment = is_column_section ? &comments.columns[ToLowercase(label)] : &comments.table;
    *last_comment = TrimWhitespace(cells);
  }
  return comments;
}

bool ContainsObjectName(const ClientResult& result, const std::string& name) {
  // Spark's Thrift server prints the database in the first column.
  return std::ranges::any_of(result.rows, [&](const auto& row) { return row[row.size() > 1] == name; });
}

}  // namespace

bool RemoteCatalog::HasDatabase(const std::string& database) {
  if (std::ranges::contains(known_databases_, database)) return true;
  if (!ContainsObjectName(client_.RunQuery("SHOW DATABASES LIKE " + QuoteHiveString(database)), database))
    return false;
  known_databases_.push_back(database);
  return true;
}

bool RemoteCatalog::HasTable(const TableName& table) {
  const std::string show =
      fmt::format("SHOW TABLES IN {} LIKE {}", QuoteForClient(table.database), QuoteHiveString(table.table));
  return HasDatabase(table.database) && ContainsObjectName(client_.RunQuery(show), table.table);
}

std::optional<RemoteTable> RemoteCatalog::FindTable(const TableName& table) {
  if (HasTable(table)) return DescribeTable(table);
  return HasTable(GetBackupName(table)) ? std::optional(DescribeTable(GetBackupName(table))) : std::nullopt;
}

RemoteTable RemoteCatalog::DescribeTable(const TableName& table) {
  RemoteTable found;
  TableSchema& schema = found.schema;
  std::vector<Column>* columns = &schema.columns;
  bool is_external = false;
  bool is_purged = false;
  for (const auto& row : client_.RunQuery("DESCRIBE FORMATTED " + QuoteForClient(table)).rows) {
    const std::string_view label = TrimWhitespace(row[0]);
    const std::string_view value = row.size() > 1 ? TrimWhitespace(row[1]) : "";
    const bool has_value = !value.empty() && value != "NULL";
    if (IsDescribeHeading(label)) {
      columns = label == "# Partition Information" ? &schema.partition_columns : nullptr;
    } else if (columns != nullptr) {
      if (has_value && !label.empty() && label != "# col_name")
        columns->push_back({std::string(label), std::string(value)});
    } else if (label == "Location" || label == "Location:") {
      found.location = value;
    } else if (label == "Type" || label == "Table Type:") {
      found.is_view = value.ends_with("VIEW");
      is_external = value.starts_with("EXTERNAL");
    } else if (label.starts_with("InputFormat") && value.ends_with(".TextInputFormat")) {
      found.text_delimiter = '\1';
    } else if (const std::optional<char> delimiter = ParseFieldDelimiter(row);
               delimiter && found.text_delimiter) {
      found.text_delimiter = delimiter;
    } else if (value == "skip.header.line.count" || value == "skip.footer.line.count") {
      found.skips_lines |= row.size() > 2 && TrimWhitespace(row[2]) != "0";
    } else if (value == "external.table.purge") {
      is_purged = row.size() > 2 && EqualsIgnoringCase(TrimWhitespace(row[2]), "true");
    }
  }
  // Spark lists the partition columns among the data columns too.
  std::erase_if(schema.columns,
                [&](const Column& c) { return std::ranges::contains(schema.partition_columns, c); });
  if (schema.columns.empty()) Fail("DESCRIBE FORMATTED returned no columns for {}", FormatTableName(table));
  found.keeps_files_on_drop = is_external && !is_purged;
  return found;
}

RemoteCatalog::Properties RemoteCatalog::ReadProperties(const TableName& table) {
  Properties properties;
  for (const auto& row : client_.RunQuery("SHOW TBLPROPERTIES " + QuoteForClient(table)).rows) {
    if (row.size() > 1) properties.emplace(TrimWhitespace(row[0]), TrimWhitespace(row[1]));
  }
  return properties;
}

int64_t RemoteCatalog::CountRows(const TableName& table) {
  // Hive might answer from its statistics, which miss the files that hadoop fs has added.
  client_.RunStatements({"SET hive.compute.query.using.stats=false"});
  const ClientResult count = client_.RunQuery("SELECT count(*) AS n FROM " + QuoteForClient(table));
  if (count.rows.size() != 1) Fail("SELECT count(*) returned {} rows instead of 1", count.rows.size());
  return std::stoll(count.rows[0][0]);
}

void RemoteCatalog::DropTable(const TableName& table) {
  if (HasTable(table)) client_.RunStatements({BuildDropStatement(table)});
}

void RemoteCatalog::RestoreBackup(const TableName& table) {
  if (HasTable(GetBackupName(table)) && !HasTable(table))
    client_.RunStatements({BuildRenameStatement(GetBackupName(table), table)});
}

TableName RemoteCatalog::ReserveScratchName(const std::string& database) {
  if (!HasDatabase(database)) {
    client_.RunStatements({"CREATE DATABASE IF NOT EXISTS " + QuoteForClient(database)});
    if (database == gateway_.config().output_db) {
      // Spark prints one row per property, and Hive one column.
      for (const auto& row : client_.RunQuery("DESCRIBE DATABASE " + QuoteForClient(database)).rows) {
        const auto directory =
            std::ranges::find_if(row, [](const auto& cell) { return cell.contains(":/"); });
        if (directory != row.end()) Hdfs(gateway_).MakeWorldWritable(std::string(TrimWhitespace(*directory)));
      }
    }
  }
  TableName scratch{database, "hivize_tmp_" + GenerateRandomName(16)};
  client_.AddCleanup(BuildDropStatement(scratch) + " PURGE");
  return scratch;
}

TableName RemoteCatalog::CreateParquetTableIn(const std::string& database, const TableSchema& schema,
                                              Properties properties, const TableComments& comments) {
  std::string keys;
  if (!schema.partition_columns.empty())
    keys = " PARTITIONED BY " + FormatDeclarations(schema.partition_columns);
  const std::string columns =
      FormatDeclarations(schema.columns, comments.columns) + FormatCommentClause(comments.table);
  TableName scratch = ReserveScratchName(database);
  client_.RunStatements({fmt::format("CREATE TABLE {} {}{} STORED AS PARQUET {}", QuoteForClient(scratch),
                                     columns, keys, FormatDeclarations(std::move(properties)))});
  return scratch;
}

TableName RemoteCatalog::CreateParquetTable(const TableSchema& schema, Properties properties) {
  TableName scratch = CreateParquetTableIn(gateway_.config().output_db, schema, std::move(properties), {});
  RestrictToOwner(scratch);
  return scratch;
}

TableName RemoteCatalog::CreateReplacement(const TableName& target, const TableSchema& schema,
                                           Properties properties, bool inherits_metadata) {
  TableComments comments;
  if (inherits_metadata)
    comments = ParseSparkComments(client_.RunQuery("DESCRIBE FORMATTED " + QuoteForClient(target)));
  TableName scratch = CreateParquetTableIn(target.database, schema, std::move(properties), comments);
  if (!inherits_metadata) return scratch;
  const std::string context = "cannot keep the permissions of " + FormatTableName(target);
  RunWithErrorContext(context + " (drop:true discards them)", [&] {
    Hdfs(gateway_).CopyPermissions(DescribeTable(target).location, DescribeTable(scratch).location);
  });
  return scratch;
}

void RemoteCatalog::RestrictToOwner(const TableName& table) {
  Hdfs(gateway_).RestrictToOwner(DescribeTable(table).location);
}

TableName RemoteCatalog::CreateTextTable(const std::vector<Column>& columns) {
  TableName scratch = ReserveScratchName(gateway_.config().output_db);
  client_.RunStatements({fmt::format(
      R"(CREATE TABLE {} {} ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t' STORED AS TEXTFILE {})",
      QuoteForClient(scratch), FormatDeclarations(columns), FormatDeclarations(Properties()))});
  RestrictToOwner(scratch);
  return scratch;
}

void RemoteCatalog::InsertRows(const TableName& scratch, const TableSchema& schema,
                               const std::string& select) {
  // OVERWRITE would recreate the directory with default permissions.
  client_.RunStatements(BuildInsertStatements("INTO", scratch, schema, select));
}

void RemoteCatalog::ReplacePartitions(const TableName& target, const TableSchema& schema,
                                      const std::string& select, const TableName& scratch) {
  // The cluster deletes a partition's old files just before it moves the new ones in. Recovery therefore
  // repeats the overwrite, and drops `scratch` only after it succeeds.
  const std::vector<std::string> overwrite = BuildInsertStatements("OVERWRITE", target, schema, select);
  std::vector<std::string> retry = overwrite;
  retry.append_range(client_.cleanup());
  try {
    client_.RunCommitStatements(overwrite, retry);
  } catch (const Error& error) {
    if (client_.has_cleaned_up()) return;
    Fail("{}\nThe new rows are kept in {}; drop that table when a rerun has succeeded", error.what(),
         FormatTableName(scratch));
  }
}

void RemoteCatalog::ReplaceTable(const TableName& target, const TableName& scratch) {
  const std::string rename_scratch = BuildRenameStatement(scratch, target);
  if (!HasTable(target)) return client_.RunCommitStatements({rename_scratch}, client_.cleanup());
  const TableName backup = GetBackupName(target);
  std::vector<std::string> rollback = client_.cleanup();
  rollback.push_back(BuildRenameStatement(backup, target));  // This fails unless the target is missing.
  client_.RunCommitStatements(
      {BuildDropStatement(backup), BuildRenameStatement(target, backup), rename_scratch}, rollback);
  client_.AddCleanup(BuildDropStatement(backup));
}

}  // namespace hivize
