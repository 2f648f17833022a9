#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "jobs/cluster/remote/hdfs.h"
#include "jobs/cluster/remote/sql_client.h"

namespace hivize {

struct RemoteTable {
  TableSchema schema;
  std::string location;
  bool is_view = false;
  bool keeps_files_on_drop = false;
  bool skips_lines = false;            // Whether Hive ignores the first or last lines of each file.
  std::optional<char> text_delimiter;  // Set if the table is stored as text.
};

struct TableComments {
  std::string table;
  std::map<std::string, std::string> columns;  // By lowercase column name.
};

// Lists, creates and replaces the tables of a remote cluster. A killed replacement loses no data.
class RemoteCatalog {
 public:
  using Properties = std::map<std::string, std::string>;

  RemoteCatalog(const Gateway& gateway, SqlClient& client) : gateway_(gateway), client_(client) {}

  // Falls back to the backup that a killed ReplaceTable left.
  std::optional<RemoteTable> FindTable(const TableName& table);
  RemoteTable DescribeTable(const TableName& table);
  Properties ReadProperties(const TableName& table);
  int64_t CountRows(const TableName& table);

  void DropTable(const TableName& table);

  // Renames the backup that a killed ReplaceTable left to `table`, if `table` is missing.
  void RestoreBackup(const TableName& table);

  // Returns a new name for a scratch table, which is dropped when the session ends. May create `database`.
  TableName ReserveScratchName(const std::string& database);
  // Both create a scratch table in `output_db` that only its owner can read. A text table is tab-delimited.
  TableName CreateParquetTable(const TableSchema& schema, Properties properties = {});
  TableName CreateTextTable(const std::vector<Column>& columns);
  void RestrictToOwner(const TableName& table);
  // Creates a Parquet scratch table in the database of `target`, for ReplaceTable. With `inherits_metadata`
  // it gets the comments and directory permissions of `target`, which must exist. That requires Spark.
  TableName CreateReplacement(const TableName& target, const TableSchema& schema, Properties properties,
                              bool inherits_metadata);

  // Inserts the rows of `select` into the empty table `scratch`. `select` returns the data columns of
  // `schema`, and then its partition columns.
  void InsertRows(const TableName& scratch, const TableSchema& schema, const std::string& select);
  // Overwrites the partitions of `target` for which `select` returns rows.
  // Requires: `select` reads only `scratch`, and returns the same rows in another session.
  void ReplacePartitions(const TableName& target, const TableSchema& schema, const std::string& select,
                         const TableName& scratch);
  // Renames `scratch` to `target`, and keeps the old table as a backup until that succeeds.
  // Requires: both tables are in the same database.
  void ReplaceTable(const TableName& target, const TableName& scratch);

 private:
  bool HasDatabase(const std::string& database);
  bool HasTable(const TableName& table);
  TableName CreateParquetTableIn(const std::string& database, const TableSchema& schema,
                                 Properties properties, const TableComments& comments);

  const Gateway& gateway_;
  SqlClient& client_;
  std::vector<std::string> known_databases_;
};

}  // namespace hivize
