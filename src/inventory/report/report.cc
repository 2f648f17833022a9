#include "hivize/report.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/base/cancellation.h"
#include "core/base/string_util.h"
#include "core/io/file.h"
#include "inventory/churn/scan_comparison.h"
#include "inventory/report/report_readers.h"
#include "inventory/report/scan_aggregator.h"

namespace hivize {
namespace {

constexpr int kReportFormatVersion = 1;

constexpr std::string_view kReportPageTemplate =
#include <report_page.inc>
    ;

struct DatedScan {
  int64_t index = 0;  // In ScanCatalog::dates().
  std::string date;
  ScanPartitions partitions;  // Empty if there is no such scan.
};

// Returns the nearest scan after (`step` 1) or before (`step` -1) `start_index` that has a selected tld.
DatedScan FindAdjacentScan(const ScanCatalog& scans, int64_t start_index, int step) {
  for (int64_t i = start_index + step; i >= 0 && i < std::ssize(scans.dates()); i += step) {
    DatedScan scan{i, scans.dates()[i], scans.ListPartitions(scans.dates()[i])};
    if (!scan.partitions.empty()) return scan;
  }
  return {};
}

DatedScan SelectReportedScan(const ReportRequest& request, const ScanCatalog& scans) {
  const std::string& acq = request.acq;
  DatedScan scan = acq.empty() ? FindAdjacentScan(scans, std::ssize(scans.dates()), -1)
                               : DatedScan{scans.FindDateIndex(FormatMessage("[[acq]]"), acq), acq,
                                           scans.ListPartitions(acq)};
  if (!scan.partitions.empty()) return scan;
  Fail("{} has no data in {}", FormatNameList(request.tlds), acq.empty() ? "any scan" : "the scan of " + acq);
}

// Returns why `scan` may be incomplete, or null. Only Slurm plans record which tlds a conversion will write.
// Without one, a missing tld marks the scan as partial unless the next scan also lacks it.
Json GetPartialScanReason(const DatedScan& scan, const DatedScan& before, const DatedScan& after,
                          const ScanCatalog& scans) {
  if (scans.HasPendingTld(scan.date)) return "its conversion has not finished";
  const int64_t missing_tld_count = std::ranges::count_if(before.partitions, [&](const auto& partition) {
    return !scan.partitions.contains(partition.first) &&
           (after.partitions.empty() || after.partitions.contains(partition.first));
  });
  if (missing_tld_count == 0) return nullptr;
  return fmt::format("it lacks {} of the previous scan, either deleted or not yet converted",
                     FormatCount(missing_tld_count, "tld", "tlds"));
}

// Counts the tlds of `scan` that `other` lacks. Null if any of them is still pending in `other`.
Json CountMissingTlds(const DatedScan& scan, const DatedScan& other, const ScanCatalog& scans) {
  int64_t missing_count = 0;
  for (const auto& [tld, files] : scan.partitions) {
    if (other.partitions.contains(tld)) continue;
    if (scans.IsPending(other.date, tld)) return nullptr;
    ++missing_count;
  }
  return missing_count;
}

// Compares only the tlds that both scans have, so that an unfinished conversion does not count as deletions.
Json ComputeChurnRow(const DatedScan& from, const DatedScan& to, const ScanCatalog& scans,
                     const ReadOptions& options) {
  PartitionPairs pairs = PairPartitions(from.partitions, to.partitions);
  std::erase_if(pairs, [](const auto& pair) { return pair.second[0].empty() || pair.second[1].empty(); });
  const ScanComparison comparison(pairs, options);
  ChurnTotals totals;
  for (const ScanComparison::TldResult& tld : comparison.tlds()) totals.Add(tld.totals);
  TldChurn churn;
  totals.CopyTo(churn);
  Json row = {{"from", from.date}, {"to", to.date}};
  for (const auto& [name, figure] : NamedFigures(churn)) row[name] = figure ? Json(*figure) : Json();
  row["tlds_added"] = CountMissingTlds(to, from, scans);
  row["tlds_gone"] = CountMissingTlds(from, to, scans);
  return row;
}

// Iterates backward from the reported scan, so that only three scans' file lists are in memory at once.
void AddScans(const ReportRequest& request, const ScanCatalog& scans, Json& report) {
  const ReadOptions options = ResolveReadOptions(request.read, request.hive);
  DatedScan scan = SelectReportedScan(request, scans);
  DatedScan after = FindAdjacentScan(scans, scan.index, 1);
  std::vector<Json> growth;
  std::vector<Json> churn;
  std::string no_churn_reason;
  while (!scan.partitions.empty() && std::ssize(growth) < request.scans) {
    DatedScan before = FindAdjacentScan(scans, scan.index, -1);
    Json row = {{"acq", scan.date}, {"partial", GetPartialScanReason(scan, before, after, scans)}};
    RunWithErrorContext("the scan of " + scan.date, [&] {
      ScanDatabase database(options);
      ScanAggregator aggregator(database.connection(), scan.partitions, scan.date);
      const ScanTable& table = aggregator.table();
      if (growth.empty()) {
        report.update(row);
        aggregator.AddSections(request.cold_days, report);
      }
      row["tlds"] = scan.partitions.size();
      aggregator.AddTotals(row);
      if (!table.Select("path")) no_churn_reason = table.ExplainUnusableColumn("path");
    });
    if (!growth.empty() && no_churn_reason.empty()) {
      churn.insert(churn.begin(), ComputeChurnRow(scan, after, scans, options));
    }
    growth.insert(growth.begin(), row);
    after = std::exchange(scan, std::move(before));
  }
  report["growth"] = growth;
  if (growth.size() == 1) no_churn_reason = "it requires two scans";
  if (no_churn_reason.empty()) {
    report["churn"] = churn;
  } else {
    report["omitted"]["churn"] = no_churn_reason;
  }
}

}  // namespace

Readers FindScanReaders(const ReportRequest& request, const fs::path& output) {
  const ScanCatalog scans(request.hive, request.tlds);
  std::vector<std::string> dates;
  for (DatedScan scan = SelectReportedScan(request, scans);
       !scan.partitions.empty() && std::ssize(dates) < request.scans;
       scan = FindAdjacentScan(scans, scan.index, -1)) {
    dates.push_back(scan.date);
  }
  return scans.FindReaders(dates, output);
}

Report MakeReport(const ReportRequest& request) try {
  const CancellationScope cancellation(request.stop_token);
  if (request.scans < 1) Fail<UsageError>("[[scans]] must be at least 1, but is {}", request.scans);
  if (request.cold_days < 1)
    Fail<UsageError>("[[cold_days]] must be at least 1, but is {}", request.cold_days);
  const ScanCatalog scans(request.hive, request.tlds);
  Json report = {{"format", kReportFormatVersion},
                 {"hive", ResolveRealPath(request.hive).filename()},
                 {"selected_tlds", request.tlds},
                 {"cold_days", request.cold_days},
                 {"omitted", Json::object()}};
  AddScans(request, scans, report);
  const auto dump = [&](int indent) {
    return report.dump(indent, ' ', false, Json::error_handler_t::replace);
  };
  // Escapes every <, so that no name in the data can close the script element.
  const std::string embedded_json = ReplaceAll(dump(-1), "<", "\\u003c");
  return {dump(2), ReplaceAll(kReportPageTemplate, "{{report}}", embedded_json), scans.notes()};
} catch (...) {
  RethrowAsError();
}

}  // namespace hivize
