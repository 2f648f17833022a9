#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "jobs/workbook/google/google_cells.h"
#include "jobs/workbook/google/google_client.h"

namespace hivize {

struct GoogleTab {
  int id = 0;
  std::string title;
  int64_t frozen_row_count = 0;
  int64_t frozen_column_count = 0;
};

// Returns the tab that matches `title` case-insensitively, or null.
const GoogleTab* FindTab(const std::vector<GoogleTab>& tabs, const std::string& title);

// The Sheets API calls for one spreadsheet. Each makes one attempt, within RetryHttpRequest, so that the
// caller can check again whether an update with a lost response was applied.
struct GoogleSpreadsheet {
  std::shared_ptr<GoogleClient> client;
  std::string id;

  std::vector<GoogleTab> ListTabs() const;
  TabContent ReadTab(const std::string& tab) const;
  // Applies `requests` atomically.
  void BatchUpdate(const nlohmann::json& requests) const;
  // Writes `rows`, a JSON array of arrays of scalars, from `first_row` on. Google does not parse the values.
  void PutValues(const std::string& tab, size_t first_row, const std::string& rows) const;

 private:
  std::string SendRequest(const std::string& method, const std::string& path, UrlParameters parameters,
                          std::string body = "") const;
};

// Atomically replaces or creates `tab`, with retries. An existing tab keeps its id, which formulas refer to.
void ReplaceTab(const GoogleSpreadsheet& spreadsheet, const std::string& tab, const Grid& grid);

}  // namespace hivize
