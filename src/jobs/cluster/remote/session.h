#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/format/csv/tsv.h"
#include "jobs/cluster/remote/catalog.h"
#include "jobs/cluster/remote/parquet_transfer.h"

namespace hivize {

// Rows that HiveQL on a remote cluster can select.
struct RemoteRelation {
  std::string from_clause;
  std::vector<Column> columns;           // Headers, with storable types.
  std::vector<std::string> expressions;  // One for each column.

  bool is_query = false;           // True if each SELECT reruns a user's query.
  std::optional<TableName> table;  // Set for a table that hivize wrote, whose files are in row order.
  bool is_scratch = false;         // True if `table` is private to this session.

  Column GetExpression(size_t column_index) const {
    return {expressions[column_index], columns[column_index].type};
  }
};

// Exposes every kind of stage input as a RemoteRelation, and stores or transfers relations.
class RemoteSession {
 public:
  explicit RemoteSession(const Gateway& gateway)
      : gateway_(gateway), client_(gateway), catalog_(gateway, client_) {}

  SqlClient& client() { return client_; }
  RemoteCatalog& catalog() { return catalog_; }

  RemoteRelation OpenQuery(const std::string& query);
  RemoteRelation OpenTable(const TableName& table);
  RemoteRelation OpenOutput(const StageOutput& output);
  RemoteRelation ImportFile(const HdfsFile& file, const TsvHeader& header);
  // Requires: `source` casts its rows to `columns`.
  RemoteRelation UploadSource(CastSource& source, const std::vector<Column>& columns);

  // Copies `rows` into a scratch table. The result has no defined order.
  RemoteRelation Materialize(const RemoteRelation& rows);

  // These three preserve the row order of a query or of a table that hivize wrote.
  void ReplaceOutput(const StageOutput& output, const RemoteRelation& rows);
  void FetchRows(const RemoteRelation& rows, const RowSink& sink);
  // Returns the number of rows.
  int64_t ExportFile(const RemoteRelation& rows, const HdfsFile& target);

 private:
  std::string BuildOrderedSelect(const std::vector<std::string>& expressions, const RemoteRelation& rows);
  TableName CopyInOrder(const RemoteRelation& rows, const std::vector<Column>& columns,
                        const std::vector<std::string>& expressions,
                        RemoteCatalog::Properties properties = {});

  const Gateway& gateway_;
  SqlClient client_;
  RemoteCatalog catalog_;
};

// Converts the `result` of SHOW, DESCRIBE or EXPLAIN to rows with Hive's headers.
LocalRows ToLocalRows(ClientResult result);

}  // namespace hivize
