#include "jobs/workbook/google/google_workbook.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>
#include <set>

#include "core/base/random_name.h"
#include "core/base/string_util.h"
#include "core/io/file.h"
#include "jobs/workbook/google/concurrent_edit_repair.h"
#include "jobs/workbook/google/google_spreadsheet.h"

namespace hivize {
namespace {

using nlohmann::json;

constexpr std::string_view kIdCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

class GoogleWorkbook final : public Workbook {
 public:
  explicit GoogleWorkbook(GoogleSpreadsheet spreadsheet) : spreadsheet_(std::move(spreadsheet)) {}

  std::string id() const override { return spreadsheet_.id; }

  std::vector<std::string> ListTabs() override {
    const std::vector<GoogleTab> tabs = RetryHttpRequest([&] { return spreadsheet_.ListTabs(); });
    return {std::from_range, tabs | std::views::transform(&GoogleTab::title)};
  }

  Grid ReadGrid(const std::string& tab, const std::vector<std::string>& /*expected_columns*/) override {
    return RetryHttpRequest([&] {
      try {
        return spreadsheet_.ReadTab(tab).grid;
      } catch (const RetryableError&) {
        throw;
      } catch (const Error&) {
        // For a missing tab, Google reports only that it cannot parse the range.
        if (FindTab(spreadsheet_.ListTabs(), tab) == nullptr) FailForMissingTab(tab);
        throw;
      }
    });
  }

  std::string ReadScript(const std::string& tab) override {
    const Grid grid = ReadGrid(tab, {});
    std::string script;
    for (size_t row = 0; row < grid.rows.size(); ++row) {
      // Pasting an indented script spreads its lines over several columns.
      std::string line;
      for (size_t column = 0; column < grid.rows[row].size(); ++column) {
        const Cell& cell = grid.rows[row][column];
        if (cell.kind == Cell::Kind::kError) {
          Fail("tab {}: cell {} shows the error {}; type an apostrophe before a line that starts with = or +",
               QuoteValue(tab), FormatCellName(row, column), cell.text);
        }
        if (!cell.text.empty()) line += (line.empty() ? "" : "\t") + cell.text;
      }
      script += line + '\n';
    }
    return script;
  }

  void WriteGrid(const std::string& tab, const Grid& grid) override { ReplaceTab(spreadsheet_, tab, grid); }

  // Google has no conditional write, and rows may move between a read and a write. Each write is therefore
  // followed by another read, until a read shows that no write is needed.
  void EditCells(const std::string& tab, const std::vector<CellEdit>& edits) override {
    ConcurrentEditRepair repair(edits);
    int write_count = 0;
    RetryHttpRequest([&] {
      while (true) {
        const auto [id, grid] = spreadsheet_.ReadTab(tab);
        const std::vector<CellWrite> cells = repair.ComputeNextWrites(grid);
        if (cells.empty()) return;
        if (++write_count > 2 * RetryableError::kDefaultMaxAttempts)
          Fail("cannot edit tab {}: its rows are being reordered concurrently", QuoteValue(tab));
        spreadsheet_.BatchUpdate(MakeUpdateRequests(id, cells));
      }
    });
  }

  void RemoveTabs(const std::vector<std::string>& titles) override {
    RetryHttpRequest([&] {
      const std::vector<GoogleTab> tabs = spreadsheet_.ListTabs();
      json requests;
      for (const std::string& title : titles) {
        if (const GoogleTab* tab = FindTab(tabs, title))
          requests.emplace_back()["deleteSheet"]["sheetId"] = tab->id;
      }
      if (!requests.empty()) spreadsheet_.BatchUpdate(requests);
    });
  }

 private:
  static json MakeUpdateRequests(int tab_id, const std::vector<CellWrite>& cells) {
    json requests;
    for (const CellWrite& cell : cells) {
      json& update = requests.emplace_back()["updateCells"];
      update["start"] = {{"sheetId", tab_id}, {"rowIndex", cell.row}, {"columnIndex", cell.column}};
      update["rows"][0]["values"][0] = ToCellData(cell.value);
      update["fields"] = "userEnteredValue";
    }
    return requests;
  }

  GoogleSpreadsheet spreadsheet_;
};

// Returns the id in a spreadsheet URL, or an empty string if `url` is not such a URL.
std::string ExtractSpreadsheetId(const std::string& url) {
  const size_t marker_index = url.find("/d/", url.find("/spreadsheets/"));
  const std::string suffix = marker_index == url.npos ? "" : url.substr(marker_index + 3);
  return suffix.substr(0, suffix.find_first_not_of(kIdCharacters));
}

class GoogleWorkbookResolver {
 public:
  GoogleWorkbookResolver(const Config& config, std::string runner_title, bool is_read_only)
      : client_(std::make_shared<GoogleClient>(config.google)),
        pin_directory_(config.state_directory / "titles"),
        runner_title_(std::move(runner_title)),
        is_read_only_(is_read_only) {}

  std::shared_ptr<Workbook> FindWorkbook(const std::string& workbook) {
    std::string id = FindCachedId(workbook);
    if (id.empty()) id = ResolveId(workbook);
    if (id.empty()) return nullptr;
    const std::scoped_lock lock(mutex_);
    cached_ids_[workbook] = id;
    verified_ids_.insert(id);
    return std::make_shared<GoogleWorkbook>(GoogleSpreadsheet{client_, id});
  }

 private:
  std::string FindCachedId(const std::string& workbook) {
    const std::scoped_lock lock(mutex_);
    if (verified_ids_.contains(workbook)) return workbook;
    // The cache expires, because a title can be reassigned to another workbook.
    const auto now = std::chrono::steady_clock::now();
    if (now > cache_expiry_) {
      cached_ids_.clear();
      cache_expiry_ = now + std::chrono::minutes(1);
    }
    return cached_ids_[workbook];
  }

  std::string ResolveId(const std::string& workbook) const {
    if (const std::string id = ExtractSpreadsheetId(workbook); !id.empty()) return Exists(id) ? id : "";
    const bool looks_like_id =
        workbook.size() >= 40 && workbook.find_first_not_of(kIdCharacters) == workbook.npos;
    if (looks_like_id && Exists(workbook)) return workbook;
    return ResolveTitle(workbook);
  }

  // Returns an empty string if no workbook has `title`.
  std::string ResolveTitle(const std::string& title) const {
    const fs::path pin_path = pin_directory_ / fmt::format("{:016x}", ComputeStableHash(title));
    std::string pinned_id(StatIfExists(pin_path) ? TrimWhitespace(ReadWholeFile(pin_path)) : "");
    const auto fail_for_pin = [&](std::string_view reason) {
      Fail("the title {} is pinned to the workbook {}, {}; use an id or URL, or remove {} to unpin it",
           QuoteValue(title), pinned_id, reason, pin_path.string());
    };
    if (!pinned_id.empty() && title == runner_title_) {
      if (!IsAvailable(pinned_id)) fail_for_pin("which is in the trash or no longer shared");
      return pinned_id;
    }
    const std::vector<std::string> ids = SearchByTitle(title);
    if (ids.empty()) return "";
    if (!pinned_id.empty()) {
      // A renamed workbook may be an archive, which a stage must not overwrite.
      if (!std::ranges::contains(ids, pinned_id)) fail_for_pin("but now belongs to " + FormatNameList(ids));
      return pinned_id;
    }
    if (ids.size() > 1) {
      Fail("several workbooks have the title {}; name one by its id: {}", QuoteValue(title),
           FormatNameList(ids));
    }
    if (!is_read_only_) {
      fs::create_directories(pin_directory_);
      WriteFileDurably(pin_path, ids[0] + '\n', "." + GenerateRandomName());
    }
    return ids[0];
  }

  // Requests `path` under the Drive API's files collection, with retries.
  json GetFromDrive(const std::string& path, UrlParameters parameters) const {
    parameters.emplace_back("supportsAllDrives", "true");
    const auto url = client_->config().drive_url + "/drive/v3/files" + path + "?" + UrlEncode(parameters);
    return json::parse(RetryHttpRequest([&] { return client_->SendRequest("GET", url, ""); }));
  }

  // Unlike Exists, returns false for a workbook in the trash.
  bool IsAvailable(const std::string& id) const try {
    return !GetFromDrive("/" + id, {{"fields", "trashed"}}).value("trashed", false);
  } catch (const GoogleNotFound&) {
    return false;
  }

  bool Exists(const std::string& id) const try {
    RetryHttpRequest([&] { GoogleSpreadsheet{client_, id}.ListTabs(); });
    return true;
  } catch (const GoogleNotFound&) {
    return false;
  }

  std::vector<std::string> SearchByTitle(const std::string& title) const {
    std::string query =
        "mimeType = 'application/vnd.google-apps.spreadsheet' and trashed = false and name = '";
    for (const char c : title) query += c == '\'' || c == '\\' ? std::string{'\\', c} : std::string{c};
    std::vector<std::string> ids;
    std::string page_token;
    do {
      UrlParameters parameters = {{"q", query + "'"},
                                  {"fields", "nextPageToken,incompleteSearch,files/id"},
                                  {"corpora", "allDrives"},
                                  {"includeItemsFromAllDrives", "true"}};
      if (!page_token.empty()) parameters.emplace_back("pageToken", page_token);
      json response = GetFromDrive("", std::move(parameters));
      // A partial result could contain only a third party's workbook with the same title.
      if (response.value("incompleteSearch", false)) {
        Fail("Google could not search all drives for {}; name the workbook by its id", QuoteValue(title));
      }
      for (const json& file : response["files"]) ids.push_back(file.at("id"));
      page_token = response.value("nextPageToken", "");
    } while (!page_token.empty());
    return ids;
  }

  std::shared_ptr<GoogleClient> client_;
  fs::path pin_directory_;
  std::string runner_title_;
  bool is_read_only_;
  std::mutex mutex_;
  std::map<std::string, std::string> cached_ids_;  // By requested name. An empty id means unknown.
  std::chrono::steady_clock::time_point cache_expiry_;
  std::set<std::string> verified_ids_;
};

}  // namespace

WorkbookProvider CreateGoogleWorkbookProvider(const Config& config, std::string runner_title,
                                              bool is_read_only) {
  return std::bind_front(
      &GoogleWorkbookResolver::FindWorkbook,
      std::make_shared<GoogleWorkbookResolver>(config, std::move(runner_title), is_read_only));
}

}  // namespace hivize
