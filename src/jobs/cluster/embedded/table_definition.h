#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "jobs/cluster/table.h"

namespace hivize {

// The catalog entry of a table or view on the embedded cluster.
struct TableDefinition {
  TableSchema schema;
  std::map<std::string, std::string> comments;  // By column name.
  // For a view or a stage output: the column names of its query, which may repeat.
  std::vector<std::string> headers;

  std::string location;  // For an external table: the real path of its dataset.
  // For an external table: files whose ctime is at most this value are known to have the same schema.
  int64_t uniform_until_ns = 0;

  std::string query;     // For a view.
  std::string database;  // For a view: the current database when it was created.

  bool is_external() const { return !location.empty(); }
  bool is_view() const { return !query.empty(); }
};

std::string SerializeDefinition(const TableDefinition& definition);

// Throws if `text` is corrupt or has a newer format version.
TableDefinition ParseDefinition(std::string_view text);

// Throws unless a dataset can have `schema`.
void ValidateTableSchema(const TableSchema& schema);

}  // namespace hivize
