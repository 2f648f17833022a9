#pragma once

#include <optional>
#include <string>

#include "core/duckdb/duckdb.h"
#include "hivize/report.h"
#include "inventory/churn/scan_catalog.h"

namespace hivize {

// Returns `options` with defaults applied. Throws if an option is invalid.
ReadOptions ResolveReadOptions(const ReadOptions& options, const fs::path& dataset);

// Generates SQL for an inventory's files and columns. Column names are case-insensitive.
class ScanTable {
 public:
  ScanTable(DuckDb& database, const FileList& files);

  // Not a view, which would read every footer again. Adds the columns `file_number`, an index into `files`,
  // and `row_id`, which increases with each row.
  const std::string& subquery() const { return subquery_; }

  // Returns an SQL expression for the attribute `name` in its usual type, or nullopt if the column is missing
  // or has an incompatible type. A column may also have its GPFS name, such as `file_size` for `size`.
  std::optional<std::string> Select(const std::string& name) const;
  // Like Select, for the given `sql_type`: VARCHAR, BIGINT or TIMESTAMP.
  std::optional<std::string> SelectAs(const std::string& name, std::string_view sql_type) const;

  bool HasColumn(const std::string& name) const;

  // Explains why Select returned nullopt: the column is missing, or has an incompatible type.
  std::string ExplainUnusableColumn(const std::string& name) const;

 private:
  std::string subquery_;
  std::shared_ptr<arrow::Schema> schema_;
  bool has_login_names_ = false;  // Whether `uid` holds names instead of numbers.
};

// A DuckDB connection limited by `options`, and a private temporary directory with the same lifetime.
class ScanDatabase {
 public:
  explicit ScanDatabase(const ReadOptions& options);

  DuckDb& connection() { return database_; }
  const fs::path& directory() const { return directory_.path; }

 private:
  struct Directory {
    explicit Directory(const fs::path& parent);
    Directory(const Directory&) = delete;
    ~Directory();

    fs::path path;
  };

  Directory directory_;
  DuckDb database_;
};

}  // namespace hivize
