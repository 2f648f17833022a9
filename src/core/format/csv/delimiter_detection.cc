#include "core/format/csv/delimiter_detection.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>

#include "core/base/string_util.h"
#include "core/types/number_parser.h"
#include "core/types/value_pattern.h"

namespace hivize {
namespace {

// Statistics of the sample rows when `delimiter` splits them. The table is the rows from the first one that
// has the most frequent width.
struct DelimiterEvidence {
  char delimiter = 0;
  int match_count = 0;            // Expected names in the row that has the most.
  bool splits_named_row = false;  // That row has several cells.
  int64_t first_row_width = 0;
  int64_t width = 0;  // The table's cell count, or 0 if there is no table.
  int64_t table_offset = 0;
  bool is_separated = false;  // Nothing is above the table, or a blank row or comments are.
  bool has_plausible_start = false;
  int64_t ragged_row_count = 0;
  bool is_regular = false;
  int64_t stray_quote_count = 0;
  int64_t value_bytes = 0;  // In cells of the last rows that are numbers or dates.
};

// Ignores rows of one cell, and returns 0 if there are no others.
int64_t FindMostFrequentWidth(SampleRows rows) {
  std::map<int64_t, int> row_counts;
  for (const SampleRow& row : rows) ++row_counts[std::ssize(row.cells)];
  row_counts.erase(1);
  int64_t width = 0;
  for (const SampleRow& row : rows) {
    if (row_counts[std::ssize(row.cells)] > row_counts[width]) width = std::ssize(row.cells);
  }
  return width;
}

int64_t CountValueBytes(SampleRows rows, char delimiter) {
  int64_t bytes = 0;
  for (const SampleRow& row : rows) {
    for (const std::string& cell : row.cells) {
      // Only files with semicolons are likely to have decimal commas.
      if ((delimiter == ';' || !cell.contains(',')) && LooksLikeValue(cell))
        bytes += std::ssize(TrimWhitespace(cell));
    }
  }
  return bytes;
}

void MeasureTable(SampleRows rows, DelimiterEvidence& evidence) {
  constexpr size_t kValueRowCount = 4;
  const int64_t width = FindMostFrequentWidth(rows);
  if (width == 0) return;
  const auto is_ragged = [&](const SampleRow& row) { return std::ssize(row.cells) != width; };
  const SampleRows table(std::ranges::find_if_not(rows, is_ragged), rows.end());
  const SampleRows above(rows.begin(), table.begin());
  if (IsIsolatedLastRow(rows, above.size())) return;
  evidence.is_separated = table[0].follows_blank || std::ranges::all_of(above, IsCommentRow);
  evidence.ragged_row_count = std::ranges::count_if(table, is_ragged);
  const int64_t regular_row_count = std::ssize(table) - evidence.ragged_row_count;
  if (!evidence.is_separated && regular_row_count < std::max<int64_t>(2, evidence.ragged_row_count)) return;

  evidence.width = width;
  evidence.table_offset = table[0].begin;
  const auto is_sentence = [](const SampleRow& row) { return row.cells[0].contains(", "); };
  evidence.has_plausible_start = evidence.is_separated || evidence.first_row_width > 1 ||
                                 std::ranges::all_of(above, is_sentence) || StartsWithNamesAboveValues(table);
  // The last row may hold totals.
  evidence.is_regular = evidence.ragged_row_count - is_ragged(table.back()) <= std::ssize(table) / 10;
  evidence.value_bytes =
      CountValueBytes(table.last(std::min(table.size(), kValueRowCount)), evidence.delimiter);
}

DelimiterEvidence CollectEvidence(std::string_view text, char delimiter, const DelimiterHints& hints) {
  std::vector<SampleRow> rows = SplitSampleRows(text, 0, {.delimiter = delimiter}, hints.max_row_count);
  if (rows.size() > 1 && rows.back().has_open_quote) rows.pop_back();
  DelimiterEvidence evidence{.delimiter = delimiter};
  if (rows.empty()) return evidence;
  const std::set<std::string> names = ToLowercaseSet(hints.expected_names);
  for (const SampleRow& row : rows) {
    const int match_count = CountMatchingNames(row, names);
    auto best = std::tie(evidence.match_count, evidence.splits_named_row);
    if (const std::tuple current(match_count, match_count > 0 && row.cells.size() > 1); current > best)
      best = current;
    evidence.stray_quote_count += row.has_stray_quote;
  }
  evidence.first_row_width = std::ssize(rows[0].cells);
  MeasureTable(rows, evidence);
  return evidence;
}

template <class GetScore>
void KeepHighestScores(std::vector<DelimiterEvidence>& candidates, GetScore get_score) {
  if (candidates.empty()) return;
  const auto highest = std::ranges::max(candidates | std::views::transform(get_score));
  std::erase_if(candidates, [&](const DelimiterEvidence& other) { return get_score(other) < highest; });
}

// Whether the position and width of the two tables favour `a`.
bool HasBetterTableLayout(const DelimiterEvidence& a, const DelimiterEvidence& b) {
  if (a.table_offset != b.table_offset) return a.table_offset < b.table_offset && !b.is_separated;
  if (a.width != b.width) return a.width > b.width;
  // A comma or pipe in every row is far more likely to be content than a semicolon or a control character.
  const auto is_common_in_cells = [](char delimiter) { return delimiter == ',' || delimiter == '|'; };
  return !is_common_in_cells(a.delimiter) && is_common_in_cells(b.delimiter);
}

// Whether some evidence favours `a`, and none favours `b`.
bool IsBetterSupported(const DelimiterEvidence& a, const DelimiterEvidence& b) {
  if (HasBetterTableLayout(b, a) || b.value_bytes > a.value_bytes) return false;
  return HasBetterTableLayout(a, b) || a.value_bytes > b.value_bytes ||
         a.ragged_row_count < b.ragged_row_count;
}

// Whether `text` is one column of numbers such as 1,5 below its name.
bool IsColumnOfDecimalCommas(std::string_view text) {
  const std::vector<SampleRow> rows = SplitSampleRows(text, 0, {.delimiter = ';'});
  if (rows.empty() || rows[0].cells.size() > 1 || rows[0].cells[0].contains(',')) return false;
  const auto is_number = [](const SampleRow& row) {
    return row.cells.size() == 1 && ParseFloat<double>(TrimWhitespace(row.cells[0]), {.decimal_mark = ','});
  };
  const auto has_comma = [](const SampleRow& row) { return row.cells[0].contains(','); };
  return std::ranges::all_of(rows | std::views::drop(1), is_number) && std::ranges::any_of(rows, has_comma);
}

}  // namespace

DetectedDelimiter DetectDelimiter(std::string_view text, const DelimiterHints& hints) {
  std::vector<DelimiterEvidence> candidates;
  for (const char delimiter : hints.candidates) {
    if (text.contains(delimiter)) candidates.push_back(CollectEvidence(text, delimiter, hints));
  }
  const auto splits_first_row = [](const DelimiterEvidence& evidence) {
    return evidence.first_row_width > 1;
  };
  // A single-column TSV file has no tab, and its cells may contain other delimiters unquoted.
  if (hints.is_tsv && !text.contains('\t') && std::ranges::none_of(candidates, splits_first_row))
    return {'\t'};

  KeepHighestScores(
      candidates, [](auto& evidence) { return std::pair(evidence.match_count, evidence.splits_named_row); });
  std::erase_if(candidates, [&](const DelimiterEvidence& evidence) {
    if (evidence.match_count > 0) return !evidence.splits_named_row;
    return evidence.width == 0 && !splits_first_row(evidence);
  });
  const bool may_be_one_column =
      candidates.empty() || (candidates.size() == 1 && candidates[0].delimiter == ',');
  if (may_be_one_column && hints.candidates.contains(';') && IsColumnOfDecimalCommas(text)) return {';'};
  if (candidates.empty()) return {hints.is_tsv ? '\t' : ','};

  KeepHighestScores(candidates, [&](const DelimiterEvidence& evidence) {
    return std::tuple(evidence.has_plausible_start, evidence.is_regular,
                      hints.is_tsv && evidence.delimiter == '\t', -evidence.stray_quote_count,
                      evidence.width == 0 ? evidence.first_row_width : INT64_MAX);
  });
  const DelimiterEvidence* best = candidates.data();
  for (const DelimiterEvidence& other : candidates) {
    if (IsBetterSupported(other, *best)) best = &other;
  }
  for (const DelimiterEvidence& other : candidates) {
    if (&other != best && !IsBetterSupported(*best, other)) return {best->delimiter, other.delimiter};
  }
  return {best->delimiter};
}

}  // namespace hivize
