#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/format/csv/csv_dialect.h"

// The sample of leading rows from which the delimiter and the header of a file are detected.
namespace hivize {

inline constexpr size_t kSampleRowCount = 64;

struct SampleRow {
  std::vector<std::string> cells;  // Without their quotes, and not trimmed. At least one.
  std::vector<bool> quoted;        // One flag for each cell. Empty if the row was not parsed from text.
  int64_t omitted_cell_count = 0;  // Cells beyond any supported width, which are not stored.
  int64_t begin = 0;
  int64_t end = 0;  // The offset past the row's line end.
  bool follows_blank = false;
  bool has_stray_quote = false;  // A quote that does not enclose a whole cell.
  bool has_open_quote = false;   // The text ends inside a quoted cell.

  bool IsQuoted(size_t index) const { return index < quoted.size() && quoted[index]; }
};

using SampleRows = std::span<const SampleRow>;

// Splits `text` from offset `start` into at most `max_row_count` rows, omitting blank ones. Accepts any text:
// rows may differ in width, and misplaced quotes are only flagged.
std::vector<SampleRow> SplitSampleRows(std::string_view text, int64_t start, const CsvDialect& dialect,
                                       size_t max_row_count = kSampleRowCount);

// Strips white space from `name`, including the no-break spaces that spreadsheets leave.
std::string_view TrimColumnName(std::string_view name);

int64_t CountNonBlankCells(const SampleRow& row);
// Counts the distinct `lowercase_names` that are cells of `row`.
int CountMatchingNames(const SampleRow& row, const std::set<std::string>& lowercase_names);
std::set<std::string> ToLowercaseSet(const std::vector<std::string>& names);

bool IsCommentRow(const SampleRow& row);
// Whether `row` has several cells and a space follows each delimiter, as in the title "Orders, April".
bool IsProseRow(const SampleRow& row);
// Whether a cell of `row` is a number, date or other value.
bool LooksLikeData(const SampleRow& row);
// Whether the row at `index` is more likely an irregular last data row than a header without data rows.
bool IsIsolatedLastRow(SampleRows rows, size_t index);
// Whether the first of `rows` contains no value, and has a word above a column that contains only values.
bool StartsWithNamesAboveValues(SampleRows rows);

}  // namespace hivize
