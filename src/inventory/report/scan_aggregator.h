#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "inventory/churn/scan_database.h"

namespace hivize {

using Json = nlohmann::ordered_json;

// Computes a report's sections for one scan in DuckDB. A metric is null if its column is missing. A file with
// several hard links is counted under the first link in the dataset.
class ScanAggregator {
 public:
  // `partitions` must not be empty. No other aggregator may use `database`.
  ScanAggregator(DuckDb& database, const ScanPartitions& partitions, const std::string& date);

  const ScanTable& table() const { return table_; }

  // Sets `files`, `bytes` and `allocated_bytes` in `row`. After AddSections, this reads no data files.
  void AddTotals(Json& row);

  // Adds all sections but growth and churn to `report`. Lists unavailable sections under `omitted`.
  void AddSections(int cold_days, Json& report);

 private:
  void FindRepeatedLinks();

  // Returns a select list that sums the totals of finer groups.
  std::string FormatSums() const;
  Json QueryHistogram(std::string_view column, std::string_view unit, const std::vector<int64_t>& bounds);
  Json QueryColdDirectories(int cold_days);
  Json QueryRows(const std::string& sql);

  DuckDb& database_;
  std::vector<std::string> file_tlds_;  // The tld of each data file.
  ScanTable table_;
  std::string entries_subquery_;
  bool has_cells_ = false;
};

}  // namespace hivize
