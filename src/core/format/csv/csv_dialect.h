#pragma once

namespace hivize {

// The syntax of a delimited file. A quote opens a cell only as its first character; elsewhere it is text.
struct CsvDialect {
  char delimiter = ',';
  char quote = '"';                // 0 disables quoting.
  char line_end = '\n';            // Or '\r'. Any line end ends a row, but blocks are split only at this one.
  bool backslash_escapes = false;  // In a quoted cell, \" and \\ stand for " and \.
  bool space_after_delimiter = false;  // One space after a delimiter is not part of the cell.
  bool is_lenient = false;  // Quotes that do not enclose a whole cell, and a CR without LF, are text.

  // Whether Arrow's parser supports this dialect. Otherwise see AppendStandardRows.
  bool is_standard() const { return !backslash_escapes && !space_after_delimiter; }
};

}  // namespace hivize
