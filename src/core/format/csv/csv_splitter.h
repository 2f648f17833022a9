#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/buffer.h"
#include "core/format/csv/csv_dialect.h"

// Finds the rows and cells of delimited text. ParseCsvRows, which needs the speed, passes blocks that were
// validated here to Arrow's parser; all other readers use ScanCsvCell.
namespace hivize {

struct CsvCell {
  std::string_view raw;  // As written, with quotes and padding.
  std::string value;     // Without quotes, escapes and padding.
  bool is_quoted = false;
  bool has_stray_quote = false;  // A quote does not enclose the whole cell.
  bool has_open_quote = false;   // The text ends before the closing quote.
  bool ends_row = false;
};

// Returns the cell at `offset` in `text`, and moves `offset` past the delimiter or line end that follows it.
// Accepts any text: malformed quotes are only flagged.
CsvCell ScanCsvCell(std::string_view text, size_t& offset, const CsvDialect& dialect);

// Returns the cells of the row at `offset`, at least one, and moves `offset` to the next row.
std::vector<CsvCell> SplitCsvRow(std::string_view text, size_t& offset, const CsvDialect& dialect);

// Returns the size of the complete rows at the start of `text`; a BlockReader::BoundaryFinder. Throws
// LineError if a closing quote is missing or followed by text, both of which Arrow's parser would accept.
// Requires: `dialect` is not lenient.
int64_t FindLastRowEnd(std::string_view text, const CsvDialect& dialect, bool is_last);

// Appends `rows` to `out` without backslash escapes or spaces after delimiters. Preserves line numbers.
// Requires: FindLastRowEnd accepts all of `rows`.
void AppendStandardRows(std::string_view rows, const CsvDialect& dialect, Buffer<char>& out);

}  // namespace hivize
