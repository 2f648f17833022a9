#include "inventory/report/scan_aggregator.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <fmt/ranges.h>
#include <pwd.h>

#include <nlohmann/json.hpp>
#include <ranges>

#include "core/dataset/layout/partition_name.h"
#include "core/types/to_text.h"
#include "inventory/report/cold_tree_finder.h"

namespace hivize {
namespace {

constexpr int kMaxReportedOwners = 1000;
constexpr int kMaxColdDirectories = 100;
constexpr std::string_view kLargestFirstSql = "ORDER BY bytes DESC, allocated_bytes DESC, files DESC";

// The lower bounds of the buckets.
const std::vector<int64_t> kAgeBucketDays = {0,    30,   90,   180,  365,  730,  1095,
                                             1460, 1825, 2190, 2555, 2920, 3285, 3650};
const std::vector<int64_t> kSizeBucketBytes = {
    0,          1,           1'000,         10'000,         100'000,         1'000'000,
    10'000'000, 100'000'000, 1'000'000'000, 10'000'000'000, 100'000'000'000, 1'000'000'000'000};

// Returns SQL for the index of the bucket that contains `value`, or NULL.
std::string FormatBucketSql(std::string_view value, const std::vector<int64_t>& bounds) {
  std::string sql = "CASE";
  for (size_t i = 1; i < bounds.size(); ++i) {
    sql += fmt::format(" WHEN {} < {} THEN {}", value, bounds[i], i - 1);
  }
  return fmt::format("{} WHEN {} IS NOT NULL THEN {} END", sql, value, bounds.size() - 1);
}

constexpr const char* kNullSql = "NULL::BIGINT";

// Returns SQL for the sum of `column` over the rows that satisfy `condition`, or NULL unless `is_known`.
std::string FormatSum(bool is_known, std::string_view column, std::string_view condition = "true") {
  return is_known ? fmt::format("coalesce(sum({}) FILTER ({}), 0)::BIGINT", column, condition) : kNullSql;
}

// Excludes repeated hard links.
constexpr std::string_view kFileTotalsSql = R"(
    count_if(NOT is_repeat)::BIGINT AS files,
    coalesce(sum(if(is_repeat, 0, size)), 0)::BIGINT AS bytes,
    (coalesce(sum(if(is_repeat, 0, kballoc)), 0) * 1024)::BIGINT AS allocated_bytes)";

// Returns, for each file, the index of the first file with the same tld.
std::vector<int64_t> GetFirstFileIndices(const std::vector<std::string>& tlds) {
  std::vector<int64_t> first_indices;
  for (size_t i = 0; i < tlds.size(); ++i) {
    first_indices.push_back(i > 0 && tlds[i] == tlds[i - 1] ? first_indices.back() : i);
  }
  return first_indices;
}

Json GetLoginName(const Json& uid) {
  if (!uid.is_number() || uid < 0 || uid > UINT32_MAX) return nullptr;
  passwd entry{};
  passwd* found = nullptr;
  std::vector<char> buffer(1 << 16);
  getpwuid_r(uid, &entry, buffer.data(), buffer.size(), &found);
  return found == nullptr ? Json() : Json(found->pw_name);
}

}  // namespace

ScanAggregator::ScanAggregator(DuckDb& database, const ScanPartitions& partitions, const std::string& date)
    : database_(database),
      table_(database, partitions | std::views::values | std::views::join | std::ranges::to<FileList>()) {
  for (const auto& [tld, files] : partitions) file_tlds_.insert(file_tlds_.end(), files.size(), tld);
  FindRepeatedLinks();
  const auto select = [&](const std::string& name) { return table_.Select(name).value_or(kNullSql); };
  // The number of calendar days from the time `name` to the scan's date.
  const auto select_age = [&](const std::string& name) -> std::string {
    if (!table_.Select(name)) return kNullSql;
    return fmt::format("(epoch_us({}::DATE + 1) - 1 - epoch_us({})) // 86400000000", QuoteSqlString(date),
                       select(name));
  };
  const std::string access = select_age("access");
  // Also uses `modify`, because a file system may not record reads, and a written file is not cold.
  const std::string idle_days =
      fmt::format("if({0} IS NULL, 0, least({0}, {1}))", access, select_age("modify"));
  entries_subquery_ = fmt::format(
      R"((SELECT file_number, {} AS path, {} AS size, {} AS kballoc, {} AS uid, {} AS age, {} AS idle_days,
                 coalesce(starts_with(nullif({}, ''), 'd'), contains({}, 'D'), false) AS is_directory,
                 repeats.row_id IS NOT NULL AS is_repeat
          FROM {} LEFT JOIN repeats USING (row_id)))",
      table_.Select("path").value_or("NULL"), select("size"), select("kballoc"), select("uid"), access,
      idle_days, table_.Select("mode").value_or("''"), table_.Select("misc").value_or("''"),
      table_.subquery());
}

// Grouping a billion inodes would spill tens of gigabytes. Inode numbers are dense, so a first pass builds
// 64-bit bitmaps of them, and only a bitmap with fewer set bits than rows can contain duplicates.
void ScanAggregator::FindRepeatedLinks() {
  database_.RunQuery("CREATE TEMPORARY TABLE repeats (row_id BIGINT)");
  if (!table_.Select("inode")) return;
  const std::string inodes = fmt::format("(SELECT {0} AS number, row_id FROM {1} WHERE {0} > 0)",
                                         *table_.Select("inode"), table_.subquery());
  database_.RunQuery(fmt::format(
      R"(CREATE TEMPORARY TABLE crowded AS SELECT number >> 6 AS word FROM {} GROUP BY word
         HAVING count(*) > bit_count(bit_or(1::UBIGINT << (number & 63)::UBIGINT)::HUGEINT))",
      inodes));
  if (QueryRows("FROM crowded LIMIT 1").empty()) return;
  database_.RunQuery(fmt::format(
      R"(INSERT INTO repeats SELECT row_id FROM {} SEMI JOIN crowded ON number >> 6 = word
         QUALIFY row_number() OVER (PARTITION BY number ORDER BY row_id) > 1)",
      inodes));
}

std::string ScanAggregator::FormatSums() const {
  return fmt::format("{} AS files, {} AS bytes, {} AS allocated_bytes", FormatSum(true, "files"),
                     FormatSum(table_.Select("size").has_value(), "bytes"),
                     FormatSum(table_.Select("kballoc").has_value(), "allocated_bytes"));
}

void ScanAggregator::AddTotals(Json& row) {
  const std::string groups =
      has_cells_ ? "cells" : fmt::format("(SELECT {} FROM {})", kFileTotalsSql, entries_subquery_);
  row.update(QueryRows(fmt::format("SELECT {} FROM {}", FormatSums(), groups))[0]);
}

void ScanAggregator::AddSections(int cold_days, Json& report) {
  // Returns whether `column` is usable, and otherwise lists `section` as omitted.
  const auto require = [&](const char* section, const std::string& column) {
    if (!table_.Select(column)) report["omitted"][section] = table_.ExplainUnusableColumn(column);
    return table_.Select(column).has_value();
  };
  const bool has_size = require("apparent_size", "size");
  const bool has_access = require("access_ages", "access");
  const bool has_owners = require("owners", "uid");
  const bool has_inodes = require("hard_links", "inode");
  require("allocated_size", "kballoc");

  database_.RunQuery(fmt::format(
      R"(CREATE TEMPORARY TABLE cells AS
         SELECT file_number, uid, {} AS age_bucket, {} AS size_bucket, is_directory,
                idle_days >= {} AND NOT is_directory AS is_cold, count_if(is_repeat) AS links, {}
         FROM {} GROUP BY ALL)",
      FormatBucketSql("age", kAgeBucketDays), FormatBucketSql("size", kSizeBucketBytes), cold_days,
      kFileTotalsSql, entries_subquery_));
  has_cells_ = true;
  const std::string sums = fmt::format("{}, {} AS cold_bytes", FormatSums(),
                                       FormatSum(has_size && has_access, "cells.bytes", "is_cold"));

  report["totals"] = QueryRows(
      fmt::format("SELECT {}, {} AS directories, {} AS extra_links, {} AS owners FROM cells", sums,
                  FormatSum(table_.Select("mode") || table_.Select("misc"), "cells.files", "is_directory"),
                  FormatSum(has_inodes, "links"), has_owners ? "count(DISTINCT uid)" : kNullSql))[0];
  report["tlds"] = QueryRows(fmt::format(
      R"(SELECT nullif(tld, {}) AS tld, {}
         FROM (SELECT unnest(names) AS tld, generate_subscripts(names, 1) - 1 AS file_number
               FROM (SELECT {} AS names)) LEFT JOIN cells USING (file_number)
         GROUP BY ALL {}, tld)",
      QuoteSqlString(kNullKeyValue), sums, FormatSqlStringList(file_tlds_), kLargestFirstSql));
  if (has_owners) {
    report["owners"] =
        QueryRows(fmt::format("SELECT uid, NULL AS name, {} FROM cells GROUP BY uid {}, uid LIMIT {}", sums,
                              kLargestFirstSql, kMaxReportedOwners));
    for (Json& owner : report["owners"]) owner["name"] = GetLoginName(owner["uid"]);
  }
  if (has_access) report["access_ages"] = QueryHistogram("age_bucket", "days", kAgeBucketDays);
  if (require("file_sizes", "size"))
    report["file_sizes"] = QueryHistogram("size_bucket", "bytes", kSizeBucketBytes);
  if (require("cold_directories", "access") && require("cold_directories", "path")) {
    report["cold_directories"] = QueryColdDirectories(cold_days);
  }
}

// Returns every bucket, followed by one with null bounds if any value is NULL.
Json ScanAggregator::QueryHistogram(std::string_view column, std::string_view unit,
                                    const std::vector<int64_t>& bounds) {
  return QueryRows(fmt::format(
      R"(SELECT {0}[number + 1]::BIGINT AS from_{1}, {0}[number + 2]::BIGINT AS below_{1}, {2}
         FROM range({3}) AS numbers(number) FULL JOIN cells ON number = {4}
         GROUP BY number ORDER BY number NULLS LAST)",
      fmt::format("({})", bounds), unit, FormatSums(), bounds.size(), column));
}

// Ignores the times of directory entries, which any listing updates, such as a backup's.
Json ScanAggregator::QueryColdDirectories(int cold_days) {
  const RowStream directories = database_.StreamQuery(fmt::format(
      R"(SELECT tld_number, parent || '/' AS directory, files, bytes, allocated_bytes, idle_days
         FROM (SELECT ({})[file_number + 1]::BIGINT AS tld_number, parse_dirpath(path, 'forward_slash') AS parent,
                      {}, min(idle_days)::BIGINT AS idle_days
               FROM {} WHERE NOT is_directory AND path IS NOT NULL GROUP BY ALL)
         ORDER BY tld_number, directory)",
      GetFirstFileIndices(file_tlds_), kFileTotalsSql, entries_subquery_));
  ColdTreeFinder trees(cold_days, kMaxColdDirectories);
  DirectoryTree directory;
  while (const auto batch = directories.read_next_batch()) {
    const auto paths = ToText(batch->column(1));
    for (int64_t row = 0; row < batch->num_rows(); ++row) {
      const auto number = [&](int column) { return batch->column_data(column)->GetValues<int64_t>(1)[row]; };
      directory = {file_tlds_[number(0)], paths->GetString(row), number(2), number(3), number(4), number(5)};
      // Files without a tld are directly in the root, whose subdirectories belong to other tlds.
      if (directory.tld != kNullKeyValue) trees.AddDirectory(directory);
    }
  }
  Json rows = Json::array();
  for (const DirectoryTree& tree : trees.Finish()) {
    rows.push_back({{"path", tree.path},
                    {"tld", tree.tld},
                    {"files", tree.file_count},
                    {"bytes", table_.Select("size") ? Json(tree.bytes) : Json()},
                    {"allocated_bytes", table_.Select("kballoc") ? Json(tree.allocated_bytes) : Json()},
                    {"idle_days", tree.idle_days}});
  }
  return rows;
}

Json ScanAggregator::QueryRows(const std::string& sql) {
  const RowStream stream = database_.StreamQuery(sql);
  Json rows = Json::array();
  while (const auto batch = stream.read_next_batch()) {
    const size_t first = rows.size();
    for (int column = 0; column < batch->num_columns(); ++column) {
      const auto values = ToJsonText(batch->column(column));
      for (int64_t row = 0; row < batch->num_rows(); ++row) {
        rows[first + row][batch->column_name(column)] = Json::parse(values->GetView(row));
      }
    }
  }
  return rows;
}

}  // namespace hivize
