#include "core/io/sqlite.h"

#include <sqlite3.h>

#include "core/base/cancellation.h"

namespace hivize {
namespace {

int HandleSqliteBusy(void* /*context*/, int /*attempt_count*/) {
  if (IsCancelled()) return 0;
  sqlite3_sleep(5);
  return 1;
}

int BindSqliteParameter(sqlite3_stmt* statement, int position, const Sqlite::Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    return sqlite3_bind_text64(statement, position, text->data(), text->size(), nullptr, SQLITE_UTF8);
  }
  if (const auto* number = std::get_if<int64_t>(&value))
    return sqlite3_bind_int64(statement, position, *number);
  return sqlite3_bind_null(statement, position);
}

}  // namespace

Sqlite::Sqlite(fs::path path, int version, const std::string& schema)
    : path_(std::move(path)), database_(nullptr, sqlite3_close) {
  sqlite3* opened = nullptr;
  const int status = sqlite3_open(path_.c_str(), &opened);
  database_.reset(opened);
  CheckResultCode(status);
  sqlite3_busy_handler(opened, HandleSqliteBusy, nullptr);
  // A transaction commits by unlinking its journal, and only this level syncs the unlink.
  RunStatement("PRAGMA synchronous = EXTRA");

  const auto read_version = [&] { return std::stoi(RunStatement("PRAGMA user_version")[0][0]); };
  if (read_version() == 0) {
    RunTransaction([&] {
      if (read_version() != 0) return;
      CheckResultCode(sqlite3_exec(opened, schema.c_str(), nullptr, nullptr, nullptr));
      RunStatement(fmt::format("PRAGMA user_version = {}", version));
    });
  }
  CheckFormatVersion(path_.string(), read_version(), version);
}

std::vector<Sqlite::Row> Sqlite::RunStatement(std::string_view sql,
                                              const std::vector<Value>& parameters) const {
  sqlite3_stmt* statement = nullptr;
  CheckResultCode(sqlite3_prepare_v2(database_.get(), sql.data(), sql.size(), &statement, nullptr));
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owner(statement, sqlite3_finalize);
  for (size_t i = 0; i < parameters.size(); ++i)
    CheckResultCode(BindSqliteParameter(statement, i + 1, parameters[i]));

  std::vector<Row> rows;
  for (int status = 0; (status = sqlite3_step(statement)) != SQLITE_DONE;) {
    if (status != SQLITE_ROW) CheckResultCode(status);
    Row& row = rows.emplace_back(sqlite3_column_count(statement));
    for (size_t i = 0; i < row.size(); ++i) {
      const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, i));
      if (text != nullptr) row[i].assign(text, sqlite3_column_bytes(statement, i));
    }
  }
  return rows;
}

void Sqlite::RunTransaction(const std::function<void()>& work) const {
  RunStatement("BEGIN IMMEDIATE");
  try {
    work();
    RunStatement("COMMIT");
  } catch (...) {
    sqlite3_exec(database_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

void Sqlite::CheckResultCode(int status) const {
  if (status == SQLITE_OK) return;
  if (status == SQLITE_BUSY) ThrowIfCancelled();
  Fail("{}: {}", path_.string(), sqlite3_errmsg(database_.get()));
}

}  // namespace hivize
