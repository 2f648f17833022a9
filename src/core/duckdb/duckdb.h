#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"

namespace hivize {

// DuckDB rejected a statement. The connection remains usable.
class SqlError : public Error {
 public:
  using Error::Error;
};

// A query result that is computed as it is read. The connection's next statement invalidates it.
struct RowStream {
  std::shared_ptr<arrow::Schema> schema;
  // Returns null after the last batch.
  std::function<std::shared_ptr<arrow::RecordBatch>()> read_next_batch;
};

// A connection to a private in-memory DuckDB, whose library is loaded on first use. It installs and loads no
// extensions, and so has no network access. Not thread-safe. No result may outlive the connection.
class DuckDb {
 public:
  // A statement that exceeds `memory_limit_bytes` spills to `spill_directory`, or fails if that is empty. No
  // other connection may use the directory. Statements obey the cancellation state that the constructing
  // thread has at construction.
  DuckDb(int thread_count, int64_t memory_limit_bytes, const fs::path& spill_directory = {});
  ~DuckDb();

  // Locks all settings, and limits file access to the spill directory and `directories`.
  void RestrictFileAccess(const std::vector<fs::path>& directories);

  // Run one statement, with `parameters` bound to its placeholders.
  std::shared_ptr<arrow::Table> RunQuery(const std::string& sql,
                                         const std::vector<std::string>& parameters = {});
  RowStream StreamQuery(const std::string& sql, const std::vector<std::string>& parameters = {});

 private:
  struct Handles;
  std::unique_ptr<Handles> handles_;
};

// Format arbitrary text as an identifier, a string literal or a list of strings in DuckDB's SQL.
std::string QuoteSqlIdentifier(std::string_view name);
std::string QuoteSqlString(std::string_view text);
std::string FormatSqlStringList(const std::vector<std::string>& texts);

// Formats `files` as an argument of read_parquet, with the glob characters * ? and [ escaped.
std::string FormatSqlFileList(const std::vector<fs::path>& files);

}  // namespace hivize
