#include "core/format/csv/sample_rows.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include "core/base/string_util.h"
#include "core/format/csv/csv_splitter.h"
#include "core/types/value_pattern.h"

namespace hivize {
namespace {

constexpr size_t kMaxStoredCells = 16'384;

SampleRow SplitSampleRow(std::string_view text, size_t offset, const CsvDialect& dialect) {
  SampleRow row{.begin = static_cast<int64_t>(offset)};
  for (CsvCell cell; !cell.ends_row;) {
    cell = ScanCsvCell(text, offset, dialect);
    row.has_stray_quote |= cell.has_stray_quote;
    row.has_open_quote = cell.has_open_quote;
    if (row.cells.size() < kMaxStoredCells) {
      row.cells.push_back(std::move(cell.value));
      row.quoted.push_back(cell.is_quoted);
    } else {
      ++row.omitted_cell_count;
    }
  }
  row.end = static_cast<int64_t>(offset);
  return row;
}

bool ContainsOnlyValues(SampleRows rows, size_t column) {
  bool has_value = false;
  for (const SampleRow& row : rows) {
    const std::string_view cell = column < row.cells.size() ? TrimWhitespace(row.cells[column]) : "";
    if (cell.empty() || IsNullPlaceholder(cell)) continue;
    if (!LooksLikeValue(cell)) return false;
    has_value = true;
  }
  return has_value;
}

}  // namespace

std::vector<SampleRow> SplitSampleRows(std::string_view text, int64_t start, const CsvDialect& dialect,
                                       size_t max_row_count) {
  std::vector<SampleRow> rows;
  for (int64_t begin = start; rows.size() < max_row_count && begin < std::ssize(text);) {
    SampleRow row = SplitSampleRow(text, begin, dialect);
    row.follows_blank = !rows.empty() && rows.back().end < begin;
    begin = row.end;
    if (CountNonBlankCells(row) > 0 || row.has_open_quote) rows.push_back(std::move(row));
  }
  return rows;
}

std::string_view TrimColumnName(std::string_view name) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  while (true) {
    name = TrimWhitespace(name);
    if (name.starts_with(kNoBreakSpace)) {
      name.remove_prefix(kNoBreakSpace.size());
    } else if (name.ends_with(kNoBreakSpace)) {
      name.remove_suffix(kNoBreakSpace.size());
    } else {
      return name;
    }
  }
}

int64_t CountNonBlankCells(const SampleRow& row) {
  return std::ranges::count_if(row.cells,
                               [](const std::string& cell) { return !TrimWhitespace(cell).empty(); });
}

int CountMatchingNames(const SampleRow& row, const std::set<std::string>& lowercase_names) {
  if (lowercase_names.empty()) return 0;
  std::set<std::string> found;
  for (const std::string& cell : row.cells) {
    const std::string name = ToLowercase(TrimColumnName(cell));
    if (lowercase_names.contains(name)) found.insert(name);
  }
  return static_cast<int>(found.size());
}

std::set<std::string> ToLowercaseSet(const std::vector<std::string>& names) {
  return names | std::views::transform(ToLowercase) | std::ranges::to<std::set>();
}

bool IsCommentRow(const SampleRow& row) { return row.cells[0].starts_with('#') && !row.IsQuoted(0); }

bool IsProseRow(const SampleRow& row) {
  return CountNonBlankCells(row) > 1 &&
         std::ranges::all_of(row.cells | std::views::drop(1),
                             [](const auto& cell) { return cell.empty() || cell.starts_with(' '); });
}

bool LooksLikeData(const SampleRow& row) { return std::ranges::any_of(row.cells, LooksLikeValue); }

bool IsIsolatedLastRow(SampleRows rows, size_t index) {
  return index + 1 == rows.size() && std::ranges::count_if(rows.first(index), std::not_fn(IsCommentRow)) > 2;
}

bool StartsWithNamesAboveValues(SampleRows rows) {
  // A few rows show a column's kind, and a row of totals further down must not hide it.
  constexpr size_t kCheckedRowCount = 8;
  if (LooksLikeData(rows[0])) return false;
  const SampleRows below = rows.subspan(1, std::min(rows.size() - 1, kCheckedRowCount));
  for (size_t column = 0; column < rows[0].cells.size(); ++column) {
    const std::string_view name = TrimWhitespace(rows[0].cells[column]);
    if (!name.empty() && !IsNullPlaceholder(name) && ContainsOnlyValues(below, column)) return true;
  }
  return false;
}

}  // namespace hivize
