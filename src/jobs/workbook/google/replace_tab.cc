// A batchUpdate is atomic, but should not exceed about 2 MB. A larger table is therefore uploaded to a hidden
// staging tab in chunks, and a final batchUpdate copies it over the target and deletes the staging tab.

#include <algorithm>
#include <cassert>
#include <ctime>
#include <nlohmann/json.hpp>
#include <random>

#include "core/base/string_util.h"
#include "core/types/number_parser.h"
#include "jobs/workbook/google/google_spreadsheet.h"

namespace hivize {
namespace {

using nlohmann::json;

constexpr size_t kMaxRequestBytes = 2'000'000;
constexpr size_t kMaxTabColumnCount = 18'278;
constexpr int64_t kMaxCellLength = 50'000;
// The title of a staging tab is this prefix, the tab id and the creation time.
constexpr std::string_view kStagingTabPrefix = "hivize-staging-";
constexpr int64_t kStagingTabLifetimeSeconds = 3600;

void CheckGoogleLimits(const Grid& grid) {
  if (grid.rows[0].size() > kMaxTabColumnCount) {
    Fail("a Google tab can have at most {} columns, but the result has {}", FormatCount(kMaxTabColumnCount),
         FormatCount(std::ssize(grid.rows[0])));
  }
  const auto starts_character = [](char c) { return (c & 0xC0) != 0x80; };
  for (size_t row = 0; row < grid.rows.size(); ++row) {
    for (size_t column = 0; column < grid.rows[row].size(); ++column) {
      const int64_t length = std::ranges::count_if(grid.rows[row][column].text, starts_character);
      if (length <= kMaxCellLength) continue;
      Fail("cell {} of column {} has {} characters, but Google allows {}; shorten it with substr()",
           FormatCellName(row, column), QuoteValue(grid.rows[0][column].text), FormatCount(length),
           FormatCount(kMaxCellLength));
    }
  }
}

// Returns the RowData of `grid`, or null if it exceeds kMaxRequestBytes.
json ToRowData(const Grid& grid) {
  json rows = json::array();
  size_t size_bytes = 0;
  for (const GridRow& cells : grid.rows) {
    json& row = rows.emplace_back();
    for (const Cell& cell : cells) row["values"].push_back(ToCellData(cell));
    if (row.is_null()) row = json::object();
    size_bytes += row.dump().size();
    if (size_bytes > kMaxRequestBytes) return nullptr;
  }
  return rows;
}

int GenerateTabId() {
  std::random_device random;
  return std::uniform_int_distribution(1)(random);
}

// Returns properties that size `tab` to `grid`. Google requires one unfrozen row and column, and a second row
// keeps ranges such as B2:B valid.
json MakeTabProperties(const GoogleTab& tab, const Grid& grid) {
  return {{"sheetId", tab.id},
          {"title", tab.title},
          {"gridProperties",
           {{"rowCount", std::max<int64_t>({std::ssize(grid.rows), tab.frozen_row_count + 1, 2})},
            {"columnCount", std::max<int64_t>(std::ssize(grid.rows[0]), tab.frozen_column_count + 1)}}}};
}

// Returns whether `tab` is a staging tab that a killed process left behind.
bool IsAbandonedStagingTab(const GoogleTab& tab) {
  const std::string prefix = fmt::format("{}{}-", kStagingTabPrefix, tab.id);
  if (!tab.title.starts_with(prefix)) return false;
  const std::optional<int64_t> creation_time = ParseInteger<int64_t>(tab.title.substr(prefix.size()), {});
  return creation_time && *creation_time < std::time(nullptr) - kStagingTabLifetimeSeconds;
}

json MakeCleanupRequests(const std::vector<GoogleTab>& tabs) {
  json requests = json::array();
  for (const GoogleTab& tab : tabs) {
    if (IsAbandonedStagingTab(tab)) requests.emplace_back()["deleteSheet"]["sheetId"] = tab.id;
  }
  return requests;
}

// Appends the requests that create or resize the tab `title` and replace its content with `rows`. Returns the
// tab id. Number formats are cleared, because an old format could display a new number as a date.
int AppendOverwriteRequests(const std::vector<GoogleTab>& tabs, const std::string& title, const Grid& grid,
                            const json& rows, json& requests) {
  const GoogleTab* existing = FindTab(tabs, title);
  const GoogleTab target = existing != nullptr ? *existing : GoogleTab{GenerateTabId(), title};
  if (existing != nullptr) requests.emplace_back()["unmergeCells"]["range"]["sheetId"] = target.id;
  json& resize = requests.emplace_back()[existing != nullptr ? "updateSheetProperties" : "addSheet"];
  resize["properties"] = MakeTabProperties(target, grid);
  if (existing != nullptr) resize["fields"] = "gridProperties.rowCount,gridProperties.columnCount";
  json& update = requests.emplace_back()["updateCells"];
  update["range"]["sheetId"] = target.id;
  update["rows"] = rows;
  update["fields"] = "userEnteredValue,userEnteredFormat.numberFormat";
  return target.id;
}

// Google rejected requests that were built from an outdated list of tabs. None was applied.
class StaleTabList : public RetryableError {
 public:
  using RetryableError::RetryableError;
};

// Sends `requests`, which were built from `tabs`. Call it within RetryHttpRequest, because a concurrent
// writer may have added or removed a tab.
void UpdateWithTabList(const GoogleSpreadsheet& spreadsheet, const std::vector<GoogleTab>& tabs,
                       const json& requests) try {
  spreadsheet.BatchUpdate(requests);
} catch (const RetryableError&) {
  throw;
} catch (const Error& error) {
  if (std::ranges::equal(tabs, spreadsheet.ListTabs(), {}, &GoogleTab::id, &GoogleTab::id)) throw;
  throw StaleTabList(error.what());
}

void UploadToStagingTab(const GoogleSpreadsheet& spreadsheet, const GoogleTab& staging, const Grid& grid) {
  RetryHttpRequest([&] {
    const std::vector<GoogleTab> tabs = spreadsheet.ListTabs();
    if (FindTab(tabs, staging.title) != nullptr) return;
    json properties = MakeTabProperties(staging, grid);
    properties["hidden"] = true;
    json requests = MakeCleanupRequests(tabs);
    requests.emplace_back()["addSheet"]["properties"] = properties;
    UpdateWithTabList(spreadsheet, tabs, requests);
  });
  for (size_t row = 0; row < grid.rows.size();) {
    const size_t first_row = row;
    std::string chunk;
    for (; row < grid.rows.size() && chunk.size() < kMaxRequestBytes; ++row) {
      json values = json::array();
      for (const Cell& cell : grid.rows[row]) values.push_back(ToRawValue(cell));
      chunk += (row == first_row ? "[" : ",") + values.dump();
    }
    ThrowIfCancelled();
    RetryHttpRequest([&] { spreadsheet.PutValues(staging.title, first_row, chunk + "]"); });
  }
}

void CommitStagingTab(const GoogleSpreadsheet& spreadsheet, const GoogleTab& staging,
                      const std::string& title, const Grid& grid) {
  bool is_sent = false;
  RetryHttpRequest([&] {
    const std::vector<GoogleTab> tabs = spreadsheet.ListTabs();
    if (is_sent && FindTab(tabs, staging.title) == nullptr) return;  // Only the response was lost.
    json requests = json::array();
    const int target = AppendOverwriteRequests(tabs, title, grid, json::array(), requests);
    json from = {{"sheetId", staging.id},
                 {"startRowIndex", 0},
                 {"endRowIndex", grid.rows.size()},
                 {"startColumnIndex", 0},
                 {"endColumnIndex", grid.rows[0].size()}};
    json to = from;
    to["sheetId"] = target;
    // Google does not paste into rows that are hidden by a filter.
    requests.emplace_back()["clearBasicFilter"]["sheetId"] = target;
    requests.emplace_back()["copyPaste"] = {
        {"source", from}, {"destination", to}, {"pasteType", "PASTE_VALUES"}};
    requests.emplace_back()["deleteSheet"]["sheetId"] = staging.id;
    const bool was_sent = std::exchange(is_sent, true);
    try {
      UpdateWithTabList(spreadsheet, tabs, requests);
    } catch (const StaleTabList&) {
      is_sent = was_sent;
      throw;
    }
  });
}

void DiscardStagingTab(const GoogleSpreadsheet& spreadsheet, const GoogleTab& staging) try {
  json requests;
  requests[0]["deleteSheet"]["sheetId"] = staging.id;
  spreadsheet.BatchUpdate(requests);
} catch (const Error&) {  // NOLINT(bugprone-empty-catch): a later write removes it.
}

}  // namespace

void ReplaceTab(const GoogleSpreadsheet& spreadsheet, const std::string& tab, const Grid& grid) {
  assert(!grid.rows.empty());
  CheckGoogleLimits(grid);
  if (const json rows = ToRowData(grid); !rows.is_null()) {
    return RetryHttpRequest([&] {
      const std::vector<GoogleTab> tabs = spreadsheet.ListTabs();
      json requests = MakeCleanupRequests(tabs);
      AppendOverwriteRequests(tabs, tab, grid, rows, requests);
      UpdateWithTabList(spreadsheet, tabs, requests);
    });
  }
  const int id = GenerateTabId();
  const GoogleTab staging{id, fmt::format("{}{}-{}", kStagingTabPrefix, id, std::time(nullptr))};
  try {
    UploadToStagingTab(spreadsheet, staging, grid);
    CommitStagingTab(spreadsheet, staging, tab, grid);
  } catch (const Error&) {
    DiscardStagingTab(spreadsheet, staging);
    throw;
  }
}

}  // namespace hivize
