#include "core/duckdb/duckdb.h"

#include <arrow-adbc/adbc.h>
#include <arrow/array/util.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/table.h>
#include <fmt/ranges.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <ranges>
#include <span>
#include <thread>

#include "core/base/cancellation.h"
#include "core/base/string_util.h"

namespace hivize {
namespace {

// ADBC's driver manager finds the library in its own directory, in any installation prefix.
constexpr const char* kDuckDbLibrary = "libduckdb.so";

// DuckDB 1.5 answers min() and max() of a string column from statistics that it has truncated to 8 bytes.
// `SET disabled_optimizers` replaces this list, and so must repeat it.
constexpr const char* kUnsoundOptimizers = "statistics_propagation";

// Calls the ADBC `function`, and throws `Exception` if it fails.
template <class Exception = Error, class Function, class... Args>
void CallAdbc(Function function, Args... args) {
  AdbcError error{};
  const AdbcStatusCode status = function(args..., &error);
  const std::string message = error.message != nullptr ? error.message : "unknown error";
  if (error.release != nullptr) error.release(&error);
  if (status != ADBC_STATUS_OK) Fail<Exception>("DuckDB: {}", message);
}

template <class Handle, AdbcStatusCode (*Release)(Handle*, AdbcError*)>
struct AdbcHandle : Handle {
  AdbcHandle() : Handle{} {}
  AdbcHandle(const AdbcHandle&) = delete;
  AdbcHandle& operator=(const AdbcHandle&) = delete;
  ~AdbcHandle() {
    if (this->private_data != nullptr) Release(this, nullptr);
  }
};

void BindAdbcParameters(AdbcStatement& statement, const std::vector<std::string>& parameters) {
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (const std::string& parameter : parameters) {
    fields.push_back(arrow::field(std::to_string(fields.size()), arrow::utf8()));
    columns.push_back(UnwrapResult(arrow::MakeArrayFromScalar(arrow::StringScalar(parameter), 1)));
  }
  ArrowArray row{};
  ArrowSchema schema{};
  CheckStatus(
      arrow::ExportRecordBatch(*arrow::RecordBatch::Make(arrow::schema(fields), 1, columns), &row, &schema));
  CallAdbc<SqlError>(AdbcStatementBind, &statement, &row, &schema);
}

// The library is never unloaded, and the 25 MiB of its code that one query touches would stay resident and
// count against the memory budget. Evicted pages are read-only, so the kernel reloads them on demand.
void EvictLibraryCode() {
  const auto evict = [](dl_phdr_info* library, size_t /*size*/, void* /*data*/) {
    if (!std::string_view(library->dlpi_name).ends_with(kDuckDbLibrary)) return 0;
    const uintptr_t page_bytes = sysconf(_SC_PAGESIZE);
    for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
      const uintptr_t begin = library->dlpi_addr + segment.p_vaddr;
      const uintptr_t first_page = (begin + page_bytes - 1) / page_bytes * page_bytes;
      const uintptr_t end = (begin + segment.p_memsz) / page_bytes * page_bytes;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers.
      if (first_page < end) madvise(reinterpret_cast<void*>(first_page), end - first_page, MADV_DONTNEED);
    }
    return 1;
  };
  dl_iterate_phdr(evict, nullptr);
}

// Cancels the running statement once `state` is cancelled. Only another thread can cancel a statement, and
// each new statement resets the request, so the request is repeated.
void PollCancellation(const std::stop_token& stop, CancellationState state, AdbcConnection* connection) {
  const CancellationScope cancellation(std::move(state));
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stop_condition;
  while (!stop_condition.wait_for(lock, stop, std::chrono::milliseconds(50),
                                  [&] { return stop.stop_requested(); })) {
    if (IsCancelled()) AdbcConnectionCancel(connection, nullptr);
  }
}

}  // namespace

struct DuckDb::Handles {
  AdbcHandle<AdbcDatabase, AdbcDatabaseRelease> database;
  AdbcHandle<AdbcConnection, AdbcConnectionRelease> connection;
  std::jthread canceller;
};

DuckDb::DuckDb(int thread_count, int64_t memory_limit_bytes, const fs::path& spill_directory)
    : handles_(std::make_unique<Handles>()) {
  const std::vector<std::pair<std::string, std::string>> options = {
      {"driver", kDuckDbLibrary},
      {"entrypoint", "duckdb_adbc_init"},
      {"threads", std::to_string(thread_count)},
      {"memory_limit", fmt::format("{}B", memory_limit_bytes)},
      {"temp_directory", spill_directory},
      {"autoinstall_known_extensions", "false"},
      {"autoload_known_extensions", "false"},
      {"disabled_optimizers", kUnsoundOptimizers},
  };
  CallAdbc(AdbcDatabaseNew, &handles_->database);
  for (const auto& [name, value] : options) {
    CallAdbc(AdbcDatabaseSetOption, &handles_->database, name.c_str(), value.c_str());
  }
  CallAdbc(AdbcDatabaseInit, &handles_->database);
  CallAdbc(AdbcConnectionNew, &handles_->connection);
  CallAdbc(AdbcConnectionInit, &handles_->connection, &handles_->database);
  handles_->canceller = std::jthread(PollCancellation, GetCancellationState(), &handles_->connection);
}

DuckDb::~DuckDb() {
  handles_.reset();
  EvictLibraryCode();
}

void DuckDb::RestrictFileAccess(const std::vector<fs::path>& directories) {
  RunQuery("SET allowed_directories = " + FormatSqlStringList({directories.begin(), directories.end()}));
  RunQuery("SET enable_external_access = false");
  RunQuery("SET lock_configuration = true");
}

std::shared_ptr<arrow::Table> DuckDb::RunQuery(const std::string& sql,
                                               const std::vector<std::string>& parameters) {
  const RowStream rows = StreamQuery(sql, parameters);
  arrow::RecordBatchVector batches;
  while (auto batch = rows.read_next_batch()) batches.push_back(std::move(batch));
  return UnwrapResult(arrow::Table::FromRecordBatches(rows.schema, batches));
}

RowStream DuckDb::StreamQuery(const std::string& sql, const std::vector<std::string>& parameters) {
  ThrowIfCancelled();
  if (sql.find('\0') != std::string::npos) Fail<SqlError>("an SQL statement cannot contain a NUL byte");
  const auto statement = std::make_shared<AdbcHandle<AdbcStatement, AdbcStatementRelease>>();
  CallAdbc(AdbcStatementNew, &handles_->connection, statement.get());
  ArrowArrayStream stream{};
  try {
    CallAdbc<SqlError>(AdbcStatementSetSqlQuery, statement.get(), sql.c_str());
    if (!parameters.empty()) BindAdbcParameters(*statement, parameters);
    CallAdbc<SqlError>(AdbcStatementExecuteQuery, statement.get(), &stream, nullptr);
  } catch (const SqlError&) {
    ThrowIfCancelled();
    throw;
  }
  const auto reader = UnwrapResult(arrow::ImportRecordBatchReader(&stream), "DuckDB");
  return {reader->schema(), [statement, reader] {
            auto batch = reader->Next();
            ThrowIfCancelled();
            if (!batch.ok()) Fail<SqlError>("DuckDB: {}", batch.status().message());
            return *batch;
          }};
}

std::string QuoteSqlIdentifier(std::string_view name) { return QuoteString(name, '"'); }

std::string QuoteSqlString(std::string_view text) {
  const size_t nul = text.find('\0');
  if (nul == std::string_view::npos) return QuoteString(text, '\'');
  return fmt::format("({} || chr(0) || {})", QuoteSqlString(text.substr(0, nul)),
                     QuoteSqlString(text.substr(nul + 1)));
}

std::string FormatSqlStringList(const std::vector<std::string>& texts) {
  return fmt::format("[{}]", fmt::join(texts | std::views::transform(QuoteSqlString), ", "));
}

std::string FormatSqlFileList(const std::vector<fs::path>& files) {
  std::vector<std::string> patterns;
  for (const fs::path& file : files) {
    std::string& pattern = patterns.emplace_back();
    for (const char c : file.native()) {
      pattern += c == '*' || c == '?' || c == '[' ? std::string{'[', c, ']'} : std::string{c};
    }
  }
  return FormatSqlStringList(patterns);
}

}  // namespace hivize
