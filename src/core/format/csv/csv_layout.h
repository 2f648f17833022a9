#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/format/csv/csv_dialect.h"

namespace hivize {

// Which rows of only blank cells are data.
enum class BlankRowPolicy {
  kDropAll,
  kKeepQuoted,    // Rows with a quoted cell: the file writes empty text as "".
  kKeepUnquoted,  // Rows without one: the file writes NULLs as empty cells, and quotes mean nothing.
  kKeepAll,
};

// The properties of a file that CsvSniffer detects and ParseCsvRows needs.
struct CsvLayout {
  CsvDialect dialect;
  // The header's names, which are empty for unnamed columns and in a file without a header.
  std::vector<std::string> names;
  std::vector<bool> header_quotes;  // Whether each name is quoted.
  int64_t rows_offset = 0;          // The offset of the first data row.

  int64_t min_cell_count = 0;    // A row with fewer cells is short.
  bool pads_short_rows = false;  // Pads with NULLs. Otherwise a short row is an error.
  // The end of the error message for a row with too few or too many cells.
  std::string short_row_advice;
  std::string long_row_advice;

  std::vector<std::string> null_values;
  bool quotes_every_cell = false;  // Quotes then mean nothing, so `null_values` match quoted cells too.
  bool has_empty_text = false;     // "" is empty text, not NULL.
  BlankRowPolicy blank_rows = BlankRowPolicy::kDropAll;
};

}  // namespace hivize
