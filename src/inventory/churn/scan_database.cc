#include "inventory/churn/scan_database.h"

#include <arrow/table.h>

#include <algorithm>
#include <cstdlib>

#include "core/base/string_util.h"
#include "core/dataset/commit/staging_directory.h"
#include "core/dataset/layout/existing_dataset.h"
#include "core/format/parquet/reader/parquet_reader.h"
#include "core/sort/worker_budgets.h"
#include "core/types/hive_type.h"
#include "inventory/gpfs/show_fields.h"

namespace hivize {
namespace {

constexpr int64_t kDefaultScanMemoryBytes = 2 * kGiB;
constexpr int64_t kDuckDbCodeBytes = 48 * kMiB;
// With less, DuckDB's threads run out of memory before they spill.
constexpr int64_t kMinDuckDbThreadBytes = 256 * kMiB;

// Returns the index of the column `name`, or else of the one with its GPFS attribute name, or -1.
int FindAttributeColumn(const arrow::Schema& schema, const std::string& name) {
  const int column = FindColumn(schema, name);
  return column >= 0 ? column : FindColumn(schema, GetGpfsName(name));
}

// Returns SQL that casts the text column `name` to BIGINT or TIMESTAMP. It fails for values that DuckDB's
// cast would misread: 4.096 as 4, and 01/02/24 as a date in the year 1.
std::string FormatTextCast(const std::string& name, std::string_view sql_type) {
  const bool is_time = sql_type == "TIMESTAMP";
  const std::string message =
      fmt::format("column {} must contain {}, but has the ambiguous value ", QuoteValue(name),
                  is_time ? "YYYY-MM-DD HH:MM:SS" : "integers without separators");
  return fmt::format("if(regexp_matches({0}, {1}), error({2} || {0}), nullif({0}, ''))::{3}",
                     fmt::format("trim({}::VARCHAR)", QuoteSqlIdentifier(name)),
                     QuoteSqlString(is_time ? R"(^\d\d?\D)" : R"(\.\d{3}$)"), QuoteSqlString(message),
                     sql_type);
}

// union_by_name keeps every footer in memory, outside DuckDB's limit, so it is used only if schemas differ.
bool SchemasDiffer(const FileList& files) {
  const SchemaPtr first = ParquetReader(files[0]).schema();
  return std::ranges::any_of(files, [&](const fs::path& file) {
    ThrowIfCancelled();
    return !ParquetReader(file).schema()->Equals(*first);
  });
}

}  // namespace

ReadOptions ResolveReadOptions(const ReadOptions& options, const fs::path& dataset) {
  CheckOutsideDataset(FormatMessage("[[spill_dir]]"), options.spill_dir, dataset);
  const WriteOptions resolved = ResolveResourceLimits({.memory = options.memory, .threads = options.threads});
  return {options.memory > 0 ? options.memory : std::min(resolved.memory, kDefaultScanMemoryBytes),
          resolved.threads, options.spill_dir};
}

ScanTable::ScanTable(DuckDb& database, const FileList& files)
    : subquery_(fmt::format(
          R"((SELECT file_index::BIGINT AS file_number, (file_index::BIGINT << 40) + file_row_number AS row_id, *
              FROM read_parquet({}, hive_partitioning = false, union_by_name = {})))",
          FormatSqlFileList(files), SchemasDiffer(files))),
      schema_(database.RunQuery(fmt::format("FROM {} LIMIT 0", subquery_))->schema()) {
  const int uid = FindAttributeColumn(*schema_, "uid");
  if (uid < 0 || !IsTextType(schema_->field(uid)->type())) return;
  const std::string login_name_query = fmt::format(
      "FROM {0} WHERE trim({1}::VARCHAR) != '' AND TRY_CAST({1}::VARCHAR AS BIGINT) IS NULL LIMIT 1",
      subquery_, QuoteSqlIdentifier(schema_->field(uid)->name()));
  has_login_names_ = database.RunQuery(login_name_query)->num_rows() > 0;
}

std::optional<std::string> ScanTable::Select(const std::string& name) const {
  if (name == "uid" && has_login_names_) return std::nullopt;
  if (name == "path" || name == "mode" || name == "misc") return SelectAs(name, "VARCHAR");
  return SelectAs(name, name == "access" || name == "modify" ? "TIMESTAMP" : "BIGINT");
}

std::optional<std::string> ScanTable::SelectAs(const std::string& name, std::string_view sql_type) const {
  const int column = FindAttributeColumn(*schema_, name);
  if (column < 0) return std::nullopt;
  const std::string& column_name = schema_->field(column)->name();
  const TypePtr type = GetStorageType(schema_->field(column)->type());
  std::string sql = QuoteSqlIdentifier(column_name);
  std::string cast = fmt::format("{}::{}", sql, sql_type);
  if (IsTextType(type)) return sql_type == "VARCHAR" ? cast : FormatTextCast(column_name, sql_type);
  // A cast would round nanoseconds, and convert a zoned timestamp to local time.
  if (sql_type == "TIMESTAMP" && type->id() == arrow::Type::TIMESTAMP) return sql;
  if (sql_type == "TIMESTAMP" && type->id() == arrow::Type::DATE32) return cast;
  if (sql_type == "BIGINT" && (arrow::is_numeric(*type) || arrow::is_decimal(*type))) return cast;
  return std::nullopt;
}

bool ScanTable::HasColumn(const std::string& name) const { return FindColumn(*schema_, name) >= 0; }

std::string ScanTable::ExplainUnusableColumn(const std::string& name) const {
  const int column = FindAttributeColumn(*schema_, name);
  if (column < 0) return fmt::format("the scan has no column {}", QuoteValue(name));
  return fmt::format("the scan's column {} has the unsuitable type {}", QuoteValue(name),
                     GetHiveTypeName(*schema_->field(column)->type()));
}

ScanDatabase::Directory::Directory(const fs::path& parent) {
  std::string name = parent / "hivize-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) FailWithErrno("create a directory in", parent);
  path = name;
}

ScanDatabase::Directory::~Directory() {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

// DuckDB's memory limit excludes its code and read buffers, so the limit is half of what the code leaves.
ScanDatabase::ScanDatabase(const ReadOptions& options)
    : directory_(PrepareSpillDirectory({.spill_dir = options.spill_dir}, nullptr)),
      database_(std::min<int64_t>(options.threads, options.memory / kMinDuckDbThreadBytes),
                (options.memory - kDuckDbCodeBytes) / 2, directory() / "spill") {
  database_.RunQuery("SET preserve_insertion_order = false");
  database_.RunQuery("SET enable_external_file_cache = false");
  // A wrong cardinality estimate must not make the scan the build side of a hash join.
  database_.RunQuery("SET disabled_optimizers = 'join_order, build_side_probe_side, statistics_propagation'");
}

}  // namespace hivize
