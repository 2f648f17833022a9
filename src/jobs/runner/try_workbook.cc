#include <array>

#include "core/base/cancellation.h"
#include "core/base/random_name.h"
#include "core/base/string_util.h"
#include "jobs/runner/runner_workbook.h"

namespace hivize {
namespace {

// Returns a grid with strings that spreadsheets tend to parse as formulas, numbers, dates or errors.
Grid MakeSampleGrid(int64_t row_count) {
  constexpr std::array kTexts = {"=1+1",     "00501",      "2020-01-31", "#N/A",
                                 "'quoted'", "two\nlines", "größe",      "TRUE"};
  Grid grid{{GridRow{Cell{"key"}, Cell{"text"}, Cell{"number"}}}};
  for (int64_t row = 0; row < row_count; ++row) {
    const Cell number{fmt::format("{}.125", row), Cell::Kind::kNumber};
    grid.rows.push_back({Cell{fmt::format("row {:_>60}", row)}, Cell{kTexts[row % kTexts.size()]}, number});
  }
  return grid;
}

void ExpectTabContent(Workbook& workbook, const std::string& tab, const Grid& expected) {
  const Grid actual = workbook.ReadGrid(tab, {});
  if (actual.rows.size() != expected.rows.size()) {
    Fail("read back {} rows, expected {}; see the tab {}", actual.rows.size(), expected.rows.size(), tab);
  }
  for (size_t row = 0; row < expected.rows.size(); ++row) {
    for (size_t column = 0; column < expected.rows[row].size(); ++column) {
      const Cell& expected_cell = expected.rows[row][column];
      const Cell& cell = GetCell(actual.rows[row], column);
      // Cells in a CSV file have no kind.
      if (actual.delimiter != 0 ? cell.text == expected_cell.text : cell == expected_cell) continue;
      Fail("{} was read back as {}, or as another kind of value; see cell {} of the tab {}",
           QuoteValue(expected_cell.text), QuoteValue(cell.text), FormatCellName(row, column), tab);
    }
  }
}

}  // namespace

void TryWorkbook(const RunnerRequest& request, const std::function<void(const std::string&)>& passed) try {
  const CancellationScope cancellation(request.stop_token);
  const RunnerWorkbook runner(request, JobStateStore::Access::kRead);
  Workbook& workbook = runner.workbook();
  passed("found the workbook " + workbook.id());
  const std::string tab = "hivize-trial-" + GenerateRandomName();
  Grid grid;
  // The second table exceeds the size of one request to Google.
  for (const int64_t row_count : {8, 30'000, 3}) {
    grid = MakeSampleGrid(row_count);
    workbook.WriteGrid(tab, grid);
    ExpectTabContent(workbook, tab, grid);
    passed(fmt::format("wrote {} rows and read them back", FormatCount(row_count)));
  }
  grid.rows[2][1] = {"edited"};
  workbook.EditCells(tab, {{"key", grid.rows[2][0].text, "text", grid.rows[2][1]}});
  ExpectTabContent(workbook, tab, grid);
  passed("edited one cell");
  workbook.RemoveTabs({tab});
  if (workbook.HasTab(tab)) Fail("the tab {} was not removed", tab);
  passed("removed the tab");
} catch (...) {
  RethrowAsError();
}

}  // namespace hivize
