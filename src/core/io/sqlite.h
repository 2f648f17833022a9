#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/base/error.h"

struct sqlite3;

namespace hivize {

// A connection to an SQLite database that several processes share. Not thread-safe.
class Sqlite {
 public:
  using Value = std::variant<std::nullptr_t, int64_t, std::string>;
  // The values of one row as strings. NULL is the empty string.
  using Row = std::vector<std::string>;

  // Opens `path`. Initializes a new database with the statements in `schema` and the format `version`, and
  // rejects a database with a later version.
  Sqlite(fs::path path, int version, const std::string& schema);

  // Runs one statement, with `parameters` bound to its placeholders. Waits cancellably for other writers.
  std::vector<Row> RunStatement(std::string_view sql, const std::vector<Value>& parameters = {}) const;

  // Runs `work` in a write transaction. Commits durably, or rolls back if `work` throws.
  void RunTransaction(const std::function<void()>& work) const;

 private:
  void CheckResultCode(int status) const;

  fs::path path_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
};

}  // namespace hivize
