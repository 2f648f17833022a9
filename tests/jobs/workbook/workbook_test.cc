#include <random>

#include "jobs/workbook/csv/csv_tab.h"
#include "jobs/workbook/google/concurrent_edit_repair.h"
#include "jobs/workbook/google/http.h"
#include "support.h"

namespace hivize {
namespace {

int GenerateBelow(int end) { return *rc::gen::resize(100, rc::gen::inRange(0, end)); }

std::string GenerateSpecialText() {
  std::string text;
  for (int token_count = GenerateBelow(4); token_count > 0; --token_count) {
    text += *rc::gen::element<std::string>("=", "'", "\"", ",", ";", "|", "\t", "\n", "\r", " ", "\\", "-",
                                           "1", "a", "é", "#N/A", "sep=");
  }
  return text;
}

std::vector<std::vector<std::string>> GetCellTexts(const Grid& grid) {
  std::vector<std::vector<std::string>> texts;
  for (const GridRow& row : grid.rows) {
    texts.emplace_back();
    for (const Cell& cell : row)
      texts.back().push_back(cell.kind == Cell::Kind::kError ? "error" : cell.text);
  }
  return texts;
}

RC_GTEST_PROP(CsvTab, RoundTripsAndEditsOneCell, ()) {
  const char delimiter = *rc::gen::element(',', '\t');
  const int width = 1 + GenerateBelow(3);
  Grid grid{std::vector<GridRow>(2 + GenerateBelow(4))};
  for (GridRow& row : grid.rows) {
    for (int i = 0; i < width; ++i)
      row.push_back({&row == grid.rows.data() ? fmt::format("c{}", i) : GenerateSpecialText()});
  }
  const CsvTab tab(ToCsv(grid, delimiter), delimiter, {});
  RC_ASSERT(GetCellTexts(tab.grid()) == GetCellTexts(grid));

  const CellWrite change{static_cast<size_t>(1 + GenerateBelow(static_cast<int>(grid.rows.size()) - 1)),
                         static_cast<size_t>(GenerateBelow(width)),
                         {"x" + GenerateSpecialText()}};
  grid.rows[change.row][change.column] = change.value;
  RC_ASSERT(tab.ApplyWrites({change}) == ToCsv(grid, delimiter));
}

RC_GTEST_PROP(ConcurrentEditRepair, AppliesOnlyTheRequestedEditsDespiteReordering, ()) {
  Grid grid{{{{"name"}, {"active"}, {"status"}}}};
  for (int row = 0; row < 5; ++row) {
    grid.rows.push_back({{fmt::format("job{}", row)},
                         {*rc::gen::element<std::string>("TRUE", "FALSE")},
                         {*rc::gen::element<std::string>("", "old", "older", "new")}});
  }
  Grid expected = grid;
  expected.rows[1] = {{"job0"}, {"FALSE"}, {"new"}};
  std::mt19937 random(GenerateBelow(1'000'000));
  ConcurrentEditRepair repair({{"name", "job0", "active", {"FALSE"}}, {"name", "job0", "status", {"new"}}});
  int shuffle_count = GenerateBelow(5);
  for (std::vector<CellWrite> writes; !(writes = repair.ComputeNextWrites(grid)).empty();) {
    if (shuffle_count-- > 0) std::shuffle(grid.rows.begin() + 1, grid.rows.end(), random);
    for (const CellWrite& write : writes) grid.rows[write.row][write.column] = write.value;
  }
  std::ranges::sort(grid.rows.begin() + 1, grid.rows.end(), {},
                    [](const GridRow& row) { return row[0].text; });
  RC_ASSERT(GetCellTexts(grid) == GetCellTexts(expected));
}

TEST(Http, OnlyHttpsAndLoopbackUrlsAreSecure) {
  for (const char* url :
       {"https://example.com/", "http://127.0.0.1:8/a", "http://localhost/", "http://[::1]/"}) {
    EXPECT_TRUE(IsSecureUrl(url)) << url;
  }
  for (const char* url : {"http://example.com/", "http://127.0.0.1.example.com/",
                          "http://127.0.0.1@example.com/", "file:///token", "localhost", ""}) {
    EXPECT_FALSE(IsSecureUrl(url)) << url;
  }
}

}  // namespace
}  // namespace hivize
