#include "jobs/workbook/google/google_spreadsheet.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/base/string_util.h"

namespace hivize {

const GoogleTab* FindTab(const std::vector<GoogleTab>& tabs, const std::string& title) {
  const auto found =
      std::ranges::find_if(tabs, [&](const GoogleTab& tab) { return EqualsIgnoringCase(tab.title, title); });
  return found == tabs.end() ? nullptr : &*found;
}

std::vector<GoogleTab> GoogleSpreadsheet::ListTabs() const {
  const nlohmann::json spreadsheet = nlohmann::json::parse(
      SendRequest("GET", "", {{"fields", "sheets/properties(sheetId,title,gridProperties)"}}));
  std::vector<GoogleTab> tabs;
  for (const nlohmann::json& sheet : spreadsheet.at("sheets")) {
    const nlohmann::json& properties = sheet.at("properties");
    const nlohmann::json grid = properties.value("gridProperties", nlohmann::json::object());
    tabs.push_back({properties.value("sheetId", 0), properties.at("title"), grid.value("frozenRowCount", 0),
                    grid.value("frozenColumnCount", 0)});
  }
  return tabs;
}

TabContent GoogleSpreadsheet::ReadTab(const std::string& tab) const {
  return ParseTab(SendRequest("GET", "", {{"ranges", QuoteString(tab, '\'')}, {"fields", kTabFields}}));
}

void GoogleSpreadsheet::BatchUpdate(const nlohmann::json& requests) const {
  SendRequest("POST", ":batchUpdate", {}, R"({"requests":)" + requests.dump() + "}");
}

void GoogleSpreadsheet::PutValues(const std::string& tab, size_t first_row, const std::string& rows) const {
  SendRequest("PUT", "/values/" + UrlEncode(QuoteString(tab, '\'') + "!" + FormatCellName(first_row, 0)),
              {{"valueInputOption", "RAW"}}, R"({"values":)" + rows + "}");
}

std::string GoogleSpreadsheet::SendRequest(const std::string& method, const std::string& path,
                                           UrlParameters parameters, std::string body) const {
  parameters.emplace_back("prettyPrint", "false");
  const std::string url = fmt::format("{}/v4/spreadsheets/{}{}?{}", client->config().sheets_url,
                                      UrlEncode(id), path, UrlEncode(parameters));
  return client->SendRequest(method, url, std::move(body));
}

}  // namespace hivize
