#include "jobs/workbook/grid.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/base/error.h"
#include "core/base/string_util.h"
#include "core/format/csv/header_detection.h"

namespace hivize {

const Cell& GetCell(const GridRow& row, size_t column) {
  static const Cell blank;
  return column < row.size() ? row[column] : blank;
}

bool IsBlankRow(const GridRow& row) {
  return std::ranges::all_of(row, [](const Cell& cell) { return TrimWhitespace(cell.text).empty(); });
}

std::string FormatCellName(size_t row, size_t column) {
  std::string letters;
  for (size_t remainder = column + 1; remainder > 0; remainder = (remainder - 1) / 26) {
    letters.insert(letters.begin(), static_cast<char>('A' + (remainder - 1) % 26));
  }
  return letters + std::to_string(row + 1);
}

void RejectErrorCells(const GridRow& cells, size_t row) {
  const auto error = std::ranges::find(cells, Cell::Kind::kError, &Cell::kind);
  if (error == cells.end()) return;
  Fail("cell {} shows the error {}; fix its formula, or clear the cell",
       FormatCellName(row, error - cells.begin()), error->text);
}

std::optional<size_t> TabHeader::FindColumnIndex(std::string_view name) const {
  const auto found =
      std::ranges::find_if(names, [&](auto& other) { return EqualsIgnoringCase(other, name); });
  if (found == names.end()) return std::nullopt;
  return found - names.begin();
}

TabHeader FindTabHeader(const Grid& grid, const std::vector<std::string>& expected_columns) {
  std::vector<SampleRow> top_rows;
  for (int64_t index = 0; index < std::ssize(grid.rows) && top_rows.size() < kSampleRowCount; ++index) {
    if (IsBlankRow(grid.rows[index])) continue;
    SampleRow row{
        .begin = index, .end = index + 1, .follows_blank = !top_rows.empty() && top_rows.back().end < index};
    for (const Cell& cell : grid.rows[index]) row.cells.push_back(cell.text);
    top_rows.push_back(std::move(row));
  }
  if (top_rows.empty()) return {};
  const CsvHeader csv_header = ChooseHeader(std::move(top_rows), expected_columns);
  if (csv_header.alternative) throw Error(DescribeAmbiguousTabHeader(csv_header));
  TabHeader header{.row_index = static_cast<size_t>(csv_header.row.begin),
                   .title_row_count = csv_header.title_count};
  std::set<std::string> seen;
  for (const std::string& cell : csv_header.row.cells) {
    const std::string& name = header.names.emplace_back(TrimColumnName(cell));
    if (!name.empty() && !seen.insert(ToLowercase(name)).second) {
      Fail("the header names the column {} twice, again in {}; rename one", QuoteValue(name),
           FormatCellName(header.row_index, header.names.size() - 1));
    }
  }
  return header;
}

bool MatchesRowKey(const CellEdit& edit, const TabHeader& header, const GridRow& row) {
  return TrimColumnName(GetCell(row, *header.FindColumnIndex(edit.key_column)).text) == edit.key;
}

std::vector<std::string> GetEditColumns(const std::vector<CellEdit>& edits) {
  std::set<std::string> names;
  for (const CellEdit& edit : edits) names.insert({edit.key_column, edit.column});
  return {names.begin(), names.end()};
}

std::vector<CellWrite> ResolveEdits(const Grid& grid, const std::vector<CellEdit>& edits) {
  const TabHeader header = FindTabHeader(grid, GetEditColumns(edits));
  for (const std::string& name : GetEditColumns(edits)) {
    if (!header.FindColumnIndex(name)) Fail("the header no longer has a column {}", QuoteValue(name));
  }
  std::map<std::pair<size_t, size_t>, Cell> changes;
  for (const CellEdit& edit : edits) {
    const size_t column = *header.FindColumnIndex(edit.column);
    for (size_t row = header.row_index + 1; row < grid.rows.size(); ++row) {
      const GridRow& cells = grid.rows[row];
      const bool is_unchanged = EqualsIgnoringCase(GetCell(cells, column).text, edit.value.text);
      if (!is_unchanged && MatchesRowKey(edit, header, cells)) changes[{row, column}] = edit.value;
    }
  }
  std::vector<CellWrite> writes;
  for (const auto& [position, value] : changes) writes.push_back({position.first, position.second, value});
  return writes;
}

}  // namespace hivize
