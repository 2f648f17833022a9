// CREATE, ALTER, DROP, TRUNCATE, MSCK REPAIR and ANALYZE on the embedded cluster.

#include <algorithm>

#include "core/base/string_util.h"
#include "jobs/cluster/embedded/external_table.h"
#include "jobs/cluster/embedded/partition_spec.h"
#include "jobs/cluster/embedded/session.h"
#include "jobs/cluster/embedded/table_writer.h"

namespace hivize {
namespace {

using hiveql::TokenCursor;

// Parses a column list, and stores its comments in `definition`. A column without a type gets an empty type.
std::vector<Column> ExpectColumnDefinitions(TokenCursor& cursor, TableDefinition& definition) {
  std::vector<Column> columns;
  cursor.Expect("(");
  do {
    Column& column = columns.emplace_back(cursor.ExpectName());
    if (!cursor.At(",") && !cursor.At(")") && !cursor.At("comment")) {
      column.type = cursor.ExpectType();
      // Hive ignores trailing spaces in char(n) values, and DuckDB does not.
      if (column.type.starts_with("char("))
        Fail("the embedded cluster does not support char(n); use varchar(n) or string");
      column.type = FormatColumnType(ToColumnSpecs({column})[0]);
    }
    if (cursor.Accept("comment")) definition.comments[column.name] = cursor.ExpectString();
  } while (cursor.Accept(","));
  cursor.Expect(")");
  return columns;
}

// Rejects immutable tables: Hive fails a second INSERT INTO one, where the embedded cluster would append.
void ValidateTableProperties(TokenCursor properties) {
  const auto is_word_at = [&](size_t offset, std::string_view word) {
    return EqualsIgnoringCase(properties.Peek(offset).GetValue(), word);
  };
  for (; !properties.AtEnd(); properties.Next()) {
    if (is_word_at(0, "immutable") && is_word_at(1, "=") && is_word_at(2, "true")) {
      Fail("the embedded cluster has no immutable tables; remove the property 'immutable'");
    }
  }
}

bool SkipMetadataClause(TokenCursor& cursor) {
  if (cursor.Accept("comment")) {
    cursor.ExpectString();
  } else if (cursor.Accept("tblproperties") || cursor.Accept("with dbproperties") ||
             cursor.Accept("with serdeproperties")) {
    ValidateTableProperties(TokenCursor(cursor.ExpectParenthesized()));
  } else {
    return false;
  }
  return true;
}

// Skips one storage clause. Tables are always stored as Parquet, which does not affect query results.
bool SkipStorageClause(TokenCursor& cursor) {
  for (const char* phrase :
       {"row format serde", "fields terminated by", "escaped by", "collection items terminated by",
        "map keys terminated by", "lines terminated by", "null defined as", "stored as inputformat",
        "outputformat"}) {
    if (!cursor.Accept(phrase)) continue;
    cursor.ExpectString();
    return true;
  }
  if (cursor.Accept("stored as") || cursor.Accept("using")) {
    cursor.ExpectName();
  } else if (cursor.Accept("clustered by")) {
    cursor.ExpectParenthesized();
    if (cursor.Accept("sorted by")) cursor.ExpectParenthesized();
    cursor.Expect("into");
    cursor.Next();
    cursor.Expect("buckets");
  } else {
    return cursor.Accept("row format delimited");
  }
  return true;
}

fs::path ResolveLocation(const Warehouse& warehouse, std::string_view location) {
  const auto strip_scheme = [&](std::string_view scheme) {
    location.remove_prefix(scheme.size());
    return std::string(location.starts_with("//") ? location.substr(2) : location);
  };
  if (location.starts_with("hdfs:")) return warehouse.ResolveHdfsPath({strip_scheme("hdfs:")});
  if (location.empty() || (location.contains("://") && !location.starts_with("file:"))) {
    Fail("the LOCATION {} is neither a local directory nor an HDFS directory", QuoteValue(location));
  }
  const fs::path path = strip_scheme(location.starts_with("file:") ? "file:" : "");
  // A Runner's working directory is arbitrary.
  if (warehouse.readable_files() && path.is_relative()) {
    Fail("in a Runner the LOCATION {} must be an absolute path", QuoteValue(path.string()));
  }
  return warehouse.ResolveAllowedPath(path);
}

// Moves each partition column that was declared without a type out of the data columns.
void MovePartitionColumns(TableSchema& schema) {
  for (Column& key : schema.partition_columns) {
    if (!key.type.empty()) continue;
    const auto column = std::ranges::find(schema.columns, key.name, &Column::name);
    if (column == schema.columns.end()) Fail("no column {} to partition by", QuoteValue(key.name));
    key.type = column->type;
    schema.columns.erase(column);
  }
}

std::vector<Column> LowercaseColumnNames(std::vector<Column> columns) {
  for (Column& column : columns) column.name = ToLowercase(column.name);
  return columns;
}

void CreateTableAs(EmbeddedSession& session, TableWriter& writer, TableDefinition definition,
                   std::string_view query) {
  if (!definition.schema.columns.empty())
    Fail("CREATE TABLE AS cannot have a column list; name the columns in the query");
  const ResultSet rows = session.OpenResultSet(session.TranslateQuery(query));
  const std::vector<Column> source = LowercaseColumnNames(rows.GetColumns());
  definition.schema.columns = source;
  MovePartitionColumns(definition.schema);
  const std::vector<Column> columns = GetAllColumns(definition.schema);
  std::vector<int> source_indices;
  for (const Column& column : columns) {
    source_indices.push_back(std::ranges::find(source, column.name, &Column::name) - source.begin());
    if (source_indices.back() == std::ssize(source))
      Fail("the query has no column {}", QuoteValue(column.name));
  }
  CastSource cast(*rows.source, source_indices, ToColumnSpecs(columns));
  writer.ReplaceTable(definition, &cast);
}

// Returns whether the table of `writer` is absent. Throws if it exists, unless `if_not_exists` is set.
bool ShouldCreateTable(const TableWriter& writer, bool if_not_exists) {
  if (!writer.existing() || if_not_exists) return !writer.existing();
  Fail("{} already exists; drop it first, or add IF NOT EXISTS", FormatTableName(writer.existing()->name));
}

void CreateTable(EmbeddedSession& session, TokenCursor& cursor, bool is_external) {
  const bool if_not_exists = cursor.Accept("if not exists");
  const TableName name = session.ExpectTableName(cursor);
  TableDefinition definition;
  std::optional<TableName> like;
  std::optional<fs::path> location;
  if (cursor.Accept("like")) {
    like = session.ExpectTableName(cursor);
  } else if (cursor.At("(")) {
    definition.schema.columns = ExpectColumnDefinitions(cursor, definition);
  }
  while (!cursor.AtEnd() && !cursor.At("as")) {
    if (!like && cursor.Accept("partitioned by")) {
      definition.schema.partition_columns = ExpectColumnDefinitions(cursor, definition);
    } else if (cursor.Accept("location")) {
      location = ResolveLocation(session.warehouse(), cursor.ExpectString());
    } else if (!SkipMetadataClause(cursor) && !SkipStorageClause(cursor)) {
      cursor.FailExpecting("PARTITIONED BY, STORED AS, LOCATION, AS or the end");
    }
  }
  const bool has_query = cursor.Accept("as");
  if (has_query && (like || location || is_external))
    Fail("CREATE TABLE AS cannot be combined with LIKE, LOCATION or EXTERNAL");
  if (is_external && !location) Fail("an external table needs a LOCATION: the directory of a dataset");

  session.RequireDatabase(name.database);
  TableWriter writer(session.warehouse(), name);
  if (!ShouldCreateTable(writer, if_not_exists)) return;
  if (has_query) return CreateTableAs(session, writer, definition, cursor.remaining_text());
  if (like) definition.schema = session.warehouse().RequireTable(*like).definition.schema;
  MovePartitionColumns(definition.schema);
  writer.ReplaceTable(location ? DefineExternalTable(session.warehouse(), *location, definition)
                               : definition);
}

void CreateView(EmbeddedSession& session, TokenCursor& cursor, bool replaces) {
  const bool if_not_exists = cursor.Accept("if not exists");
  const TableName name = session.ExpectTableName(cursor);
  TableDefinition view{.database = session.database()};
  const std::vector<Column> declared =
      cursor.At("(") ? ExpectColumnDefinitions(cursor, view) : std::vector<Column>();
  while (!cursor.Accept("as")) {
    if (!SkipMetadataClause(cursor)) cursor.FailExpecting("AS");
  }
  view.query = cursor.remaining_text();

  session.RequireDatabase(name.database);
  TableWriter writer(session.warehouse(), name);
  const bool replaces_view = replaces && writer.existing() && writer.existing()->definition.is_view();
  if (!replaces_view && !ShouldCreateTable(writer, if_not_exists)) return;
  const SchemaPtr schema = session.TranslateQuery(view.query, {name}).schema;
  view.headers = schema->field_names();
  view.schema.columns = LowercaseColumnNames(GetColumns(*schema));
  if (!declared.empty() && declared.size() != view.headers.size()) {
    Fail("the view declares {} columns, but its query returns {}", declared.size(), view.headers.size());
  }
  for (size_t i = 0; i < declared.size(); ++i) view.schema.columns[i].name = declared[i].name;
  writer.ReplaceTable(view);
}

void CreateDatabase(EmbeddedSession& session, TokenCursor& cursor) {
  const bool if_not_exists = cursor.Accept("if not exists");
  const std::string name = cursor.ExpectName();
  while (SkipMetadataClause(cursor)) continue;
  cursor.ExpectEnd();
  if (!session.warehouse().HasDatabase(name)) return session.warehouse().CreateDatabase(name);
  if (!if_not_exists) Fail("the database {} already exists; add IF NOT EXISTS", QuoteValue(name));
}

void DropDatabase(EmbeddedSession& session, TokenCursor& cursor) {
  const bool if_exists = cursor.Accept("if exists");
  const std::string name = cursor.ExpectName();
  const bool cascade = !cursor.Accept("restrict") && cursor.Accept("cascade");
  cursor.ExpectEnd();
  if (if_exists && !session.warehouse().HasDatabase(name)) return;
  session.warehouse().RequireDatabase(name);
  TableWriter::DropDatabase(session.warehouse(), name, cascade);
}

void DropTable(EmbeddedSession& session, TokenCursor& cursor, bool is_view) {
  const bool if_exists = cursor.Accept("if exists");
  const TableName name = session.ExpectTableName(cursor);
  cursor.Accept("purge");
  cursor.ExpectEnd();
  if (if_exists && !session.warehouse().FindTable(name)) return;
  TableWriter writer(session.warehouse(), name);
  if (!writer.existing() && !if_exists) session.warehouse().RequireTable(name);
  if (writer.existing() && writer.existing()->definition.is_view() != is_view) {
    Fail("{} is a {}; use DROP {}", FormatTableName(name), is_view ? "table" : "view",
         is_view ? "TABLE" : "VIEW");
  }
  writer.DropTable();
}

void DropPartitions(TableWriter& writer, TokenCursor& cursor, bool if_exists) {
  std::vector<PartitionSpec> specs;
  do {
    cursor.Expect("partition");
    specs.emplace_back(cursor, writer.RequireManagedTable());
  } while (cursor.Accept(","));
  cursor.Accept("purge");
  cursor.ExpectEnd();
  const int64_t dropped_count = writer.DropPartitions([&](const TablePartition& partition) {
    return std::ranges::any_of(specs, [&](const PartitionSpec& spec) { return spec.Matches(partition); });
  });
  if (dropped_count > 0 || if_exists) return;
  Fail("{} has no such partition; list the partitions with SHOW PARTITIONS, or add IF EXISTS",
       FormatTableName(writer.existing()->name));
}

// Partitions are always listed from the directories, so a repair only saves later queries from checking the
// schemas of new files.
void RepairTable(Warehouse& warehouse, const TableName& name) {
  TableWriter writer(warehouse, name);
  const TableDefinition table = warehouse.RequireTable(name).definition;
  if (table.is_external()) writer.ReplaceTable(DefineExternalTable(warehouse, table.location, table));
}

void AlterTable(EmbeddedSession& session, TokenCursor& cursor) {
  const TableName name = session.ExpectTableName(cursor);
  if (cursor.Accept("recover partitions")) {
    cursor.ExpectEnd();
    return RepairTable(session.warehouse(), name);
  }
  if (!cursor.Accept("drop")) FailUnsupportedStatement(cursor);
  TableWriter writer(session.warehouse(), name);
  DropPartitions(writer, cursor, cursor.Accept("if exists"));
}

void TruncateTable(EmbeddedSession& session, TokenCursor& cursor) {
  TableWriter writer(session.warehouse(), session.ExpectTableName(cursor));
  if (!cursor.AtEnd()) return DropPartitions(writer, cursor, /*if_exists=*/true);
  writer.ReplaceTable(writer.RequireManagedTable().definition);
}

}  // namespace

bool TryRunDdl(EmbeddedSession& session, TokenCursor& cursor) {
  if (const bool is_external = cursor.Accept("create external table");
      is_external || cursor.Accept("create table")) {
    CreateTable(session, cursor, is_external);
  } else if (const bool replaces = cursor.Accept("create or replace view");
             replaces || cursor.Accept("create view")) {
    CreateView(session, cursor, replaces);
  } else if (cursor.Accept("create database") || cursor.Accept("create schema")) {
    CreateDatabase(session, cursor);
  } else if (cursor.Accept("drop database") || cursor.Accept("drop schema")) {
    DropDatabase(session, cursor);
  } else if (const bool is_view = cursor.Accept("drop view"); is_view || cursor.Accept("drop table")) {
    DropTable(session, cursor, is_view);
  } else if (cursor.Accept("alter table")) {
    AlterTable(session, cursor);
  } else if (cursor.Accept("truncate table")) {
    TruncateTable(session, cursor);
  } else if (cursor.Accept("msck repair table")) {
    RepairTable(session.warehouse(), session.ExpectTableName(cursor));
  } else if (cursor.Accept("analyze table")) {
    // The statistics in the files are already exact.
    session.warehouse().RequireTable(session.ExpectTableName(cursor));
  } else {
    return false;
  }
  return true;
}

}  // namespace hivize
