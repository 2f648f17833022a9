#include "core/format/csv/header_detection.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cassert>

#include "core/base/string_util.h"
#include "core/types/number_parser.h"
#include "core/types/value_pattern.h"

namespace hivize {
namespace {

// The index of the header row, and of another row that is as likely to be the header.
struct HeaderChoice {
  size_t index = 0;
  std::optional<size_t> alternative;
};

bool AreAllNarrower(SampleRows above, const SampleRow& header) {
  const int64_t width = CountNonBlankCells(header);
  return std::ranges::all_of(
      above, [&](const SampleRow& row) { return IsCommentRow(row) || CountNonBlankCells(row) < width; });
}

// Returns the index of the row with the most `expected` names, or 0 if the rows above it cannot be titles.
std::optional<size_t> FindHeaderByNames(SampleRows rows, const std::set<std::string>& expected) {
  // In "region,north" above the table the name is a label, so the wider row wins.
  const auto best = std::ranges::max_element(rows, {}, [&](const SampleRow& row) {
    const int match_count = CountMatchingNames(row, expected);
    return std::pair(match_count, match_count == 0 || LooksLikeData(row) ? 0 : CountNonBlankCells(row));
  });
  if (CountMatchingNames(*best, expected) == 0) return std::nullopt;
  const SampleRows above(rows.begin(), best);
  const bool is_below_wide_title = above.size() == 1 && StartsWithNamesAboveValues({best, rows.end()}) &&
                                   CountMatchingNames(above[0], expected) == 0;
  return best->follows_blank || AreAllNarrower(above, *best) || is_below_wide_title ? above.size() : 0;
}

template <class Measure>
int64_t ComputeMedianOfLaterRows(SampleRows rows, Measure measure) {
  std::vector<int64_t> values;
  for (const SampleRow& row : rows.subspan(rows.size() / 2)) values.push_back(measure(row));
  std::ranges::sort(values);
  return values[values.size() / 2];
}

int64_t GetTableWidth(SampleRows rows) {
  return ComputeMedianOfLaterRows(rows, [](const SampleRow& row) { return std::ssize(row.cells); });
}

std::optional<int64_t> ParseYearCell(const SampleRow& row, size_t column) {
  const auto year =
      column < row.cells.size() ? ParseInteger<int64_t>(TrimWhitespace(row.cells[column]), {}) : std::nullopt;
  return year >= 1900 && year <= 2100 ? year : std::nullopt;
}

// Whether the only values in `row` are consecutive years, above columns that hold something else.
bool HasYearsAsNames(const SampleRow& row, SampleRows below) {
  std::vector<int64_t> years;
  for (size_t column = 0; column < row.cells.size(); ++column) {
    if (!LooksLikeValue(row.cells[column])) continue;
    const std::optional<int64_t> year = ParseYearCell(row, column);
    if (!year || (!years.empty() && std::abs(*year - years.back()) != 1)) return false;
    const auto has_year = [&](const SampleRow& other) { return ParseYearCell(other, column).has_value(); };
    if (2 * std::ranges::count_if(below, has_year) >= std::ssize(below)) return false;
    years.push_back(*year);
  }
  return years.size() >= 2;
}

// Chooses the first row as wide as the table, if more than its width distinguishes it from the rows above.
HeaderChoice FindHeaderByWidth(SampleRows rows) {
  const int64_t width = GetTableWidth(rows);
  const int64_t non_blank_count = ComputeMedianOfLaterRows(rows, CountNonBlankCells);
  const auto header = std::ranges::find_if(rows, [&](const SampleRow& row) {
    return std::ssize(row.cells) >= width && CountNonBlankCells(row) >= non_blank_count;
  });
  const SampleRows above(rows.begin(), header);
  if (header == rows.end() || above.empty() || !AreAllNarrower(above, *header)) return {};
  if (IsIsolatedLastRow(rows, above.size())) return {};
  const HeaderChoice below_titles{above.size()};
  // Spreadsheets pad a title to the table's width, so that no ragged row would reveal it later.
  const auto is_padded_title = [&](const SampleRow& row) {
    return std::ssize(row.cells) >= width && !TrimWhitespace(row.cells[0]).empty() &&
           2 * CountNonBlankCells(row) <= width;
  };
  const HeaderChoice first_row{.alternative =
                                   is_padded_title(rows[0]) ? std::optional(above.size()) : std::nullopt};
  const bool rows_follow = header + 1 != rows.end();
  if (LooksLikeData(*header) && !HasYearsAsNames(*header, {header + 1, rows.end()})) {
    // A table that is separated from its title may have dates as names, or no header.
    const auto has_only_first_cell = [](const SampleRow& row) {
      return CountNonBlankCells(row) == 1 && !TrimWhitespace(row.cells[0]).empty();
    };
    const bool is_separated = header->follows_blank && rows_follow && !header[1].follows_blank;
    if (std::ranges::all_of(above, IsCommentRow) && std::ssize(rows[0].cells) < width) return below_titles;
    if (is_separated && std::ranges::all_of(above, has_only_first_cell)) return below_titles;
    return width > 2 && std::ranges::all_of(above, has_only_first_cell) ? first_row : HeaderChoice{};
  }
  const bool data_follows = rows_follow && LooksLikeData(header[1]);
  // One column of prose, with a comma in some of its lines, must not lose the lines before them.
  const auto is_unsplit = [](const SampleRow& row) { return row.cells.size() == 1 && !IsCommentRow(row); };
  if (IsProseRow(*header) && std::ranges::any_of(above, is_unsplit) &&
      !(header->follows_blank && data_follows))
    return {};
  const auto is_title = [&](const SampleRow& row) {
    const bool mostly_empty = 2 * CountNonBlankCells(row) <= width;
    return IsCommentRow(row) || (mostly_empty && data_follows) ||
           (CountNonBlankCells(row) == 1 && is_padded_title(row) && width > 2);
  };
  return header->follows_blank || std::ranges::all_of(above, is_title) ? below_titles : first_row;
}

// Checks whether the row at `first` is a title or comment although it is as wide as the table.
HeaderChoice SkipWideTitles(SampleRows rows, size_t first) {
  constexpr size_t kMaxWideTitleRows = 16;
  const int64_t non_blank_count = ComputeMedianOfLaterRows(rows, CountNonBlankCells);
  for (size_t index = first + 1; index < std::min(rows.size(), first + 1 + kMaxWideTitleRows); ++index) {
    const SampleRow& row = rows[index];
    if (IsCommentRow(row) || CountNonBlankCells(row) < non_blank_count ||
        TrimWhitespace(row.cells[0]).empty())
      continue;
    const SampleRows above = rows.subspan(first, index - first);
    const bool has_comments = std::ranges::all_of(above, IsCommentRow);
    const bool has_prose = IsProseRow(rows[first]) && !IsProseRow(row);
    const bool is_separated = row.follows_blank && index + 1 < rows.size() && !rows[index + 1].follows_blank;
    const bool is_first_full_row =
        index == first + 1 || has_comments || AreAllNarrower(above.subspan(1), row);
    if (has_comments && has_prose) return {index};
    if (!is_separated && !is_first_full_row) continue;
    const SampleRows table = rows.subspan(index);
    const bool has_names = StartsWithNamesAboveValues(table) || HasYearsAsNames(row, table.subspan(1));
    // "#id,name" is a header.
    const bool has_spaced_comments = has_comments && rows[first].cells[0].starts_with("# ");
    const bool differs_in_width = rows[first].cells.size() != row.cells.size();
    if (has_names &&
        (has_spaced_comments || ((is_separated || has_comments) && (has_prose || differs_in_width))))
      return {index};
    if (has_names ? is_separated || has_prose || has_comments
                  : !LooksLikeData(row) && is_first_full_row &&
                        (has_spaced_comments || (has_prose && is_separated))) {
      return {first, index};
    }
  }
  return {first};
}

// Returns the column in which the header row has a NULL marker. Except for \N, a marker is also a plausible
// name, so it counts only above a value, and only if no other column has a name above values.
std::optional<size_t> FindNullMarker(const CsvHeader& header) {
  const std::vector<std::string>& cells = header.row.cells;
  constexpr std::string_view kMarkers[] = {"\\N", "NA", "N/A", "NULL"};
  const auto marker = std::ranges::find_first_of(cells, kMarkers);
  const size_t column = marker - cells.begin();
  if (marker == cells.end() || header.row.IsQuoted(column)) return std::nullopt;
  if (*marker == "\\N") return column;
  const auto has_value = [&](const SampleRow& row) {
    return column < row.cells.size() && LooksLikeValue(row.cells[column]);
  };
  std::vector<SampleRow> rows = {header.row};
  rows.append_range(header.below);
  if (std::ranges::none_of(header.below, has_value) || StartsWithNamesAboveValues(rows)) return std::nullopt;
  return column;
}

CsvHeader MakeCsvHeader(std::vector<SampleRow> rows, size_t index) {
  CsvHeader header{.row = std::move(rows[index]), .title_count = static_cast<int>(index)};
  rows.erase(rows.begin(), rows.begin() + header.title_count + 1);
  header.below = std::move(rows);
  return header;
}

}  // namespace

std::string FormatSkippedTitlesNote(int title_count, std::string_view origin, bool has_header) {
  return fmt::format("skipped {} above the {} {}", FormatCount(title_count, "row", "rows"),
                     has_header ? "header of" : "table in", origin);
}

CsvHeader ChooseHeader(std::vector<SampleRow> rows, const std::vector<std::string>& expected) {
  assert(!rows.empty());
  const std::set<std::string> names = ToLowercaseSet(expected);
  const auto count_matches = [&](size_t index) { return CountMatchingNames(rows[index], names); };
  HeaderChoice choice = FindHeaderByWidth(rows);
  if (!choice.alternative) choice = SkipWideTitles(rows, choice.index);
  if (choice.alternative && count_matches(*choice.alternative) > count_matches(choice.index)) {
    choice = {*choice.alternative};
  } else if (choice.alternative && count_matches(*choice.alternative) < count_matches(choice.index)) {
    choice.alternative.reset();
  }
  if (const auto named = FindHeaderByNames(rows, names); named && *named != choice.index) {
    // A title may hold a column's name too.
    const bool is_named_title =
        *named < choice.index && count_matches(choice.index) >= std::max(1, count_matches(*named));
    if (!is_named_title) choice = {*named};
  }
  const int match_count = count_matches(choice.index);
  CsvHeader header = MakeCsvHeader(std::move(rows), choice.index);
  header.match_count = match_count;
  if (choice.alternative) header.alternative = *choice.alternative - choice.index - 1;
  return header;
}

CsvHeader ChooseFirstDataRow(std::vector<SampleRow> rows) {
  const int64_t width = GetTableWidth(rows);
  // Only a row that cannot be one of the table's is skipped.
  const auto is_table_row = [&](const SampleRow& row) {
    return std::ssize(row.cells) >= width &&
           !(IsCommentRow(row) && IsProseRow(row) && !IsProseRow(rows.back()));
  };
  const auto first = std::ranges::find_if(rows, is_table_row);
  const bool is_separated =
      first != rows.end() && (first->follows_blank || std::all_of(rows.begin(), first, IsCommentRow));
  const size_t index = is_separated ? first - rows.begin() : 0;
  return MakeCsvHeader(std::move(rows), index);
}

std::optional<size_t> FindDataCell(const CsvHeader& header) {
  if (HasYearsAsNames(header.row, header.below)) return std::nullopt;
  const SampleRow no_row;
  const SampleRow& next = header.below.empty() ? no_row : header.below[0];
  for (size_t column = 0; column < header.row.cells.size(); ++column) {
    const std::string& cell = header.row.cells[column];
    const std::string_view next_cell = column < next.cells.size() ? TrimWhitespace(next.cells[column]) : "";
    // Quotes that the cell does not need, and that the next row lacks, mark a name.
    if (header.row.IsQuoted(column) && !cell.contains(',') && !next_cell.empty() && !next.IsQuoted(column))
      continue;
    const std::string pattern = GetValuePattern(cell);
    if (LooksLikeValue(cell) || (!pattern.empty() && pattern == GetValuePattern(next_cell))) return column;
  }
  return FindNullMarker(header);
}

std::string DescribeAmbiguousHeader(const CsvHeader& header) {
  assert(header.alternative);
  const auto format_row = [](const SampleRow& row) {
    return QuoteValue(fmt::to_string(fmt::join(row.cells, ",")));
  };
  return fmt::format("the header may be {}, or that may be a title above the header {}",
                     format_row(header.row), format_row(header.below[*header.alternative]));
}

std::string DescribeAmbiguousTabHeader(const CsvHeader& header) {
  return DescribeAmbiguousHeader(header) +
         "; remove the title, or declare a column of the header in the schema";
}

}  // namespace hivize
