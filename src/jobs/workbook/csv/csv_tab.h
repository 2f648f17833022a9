#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/format/csv/csv_dialect.h"
#include "jobs/workbook/grid.h"

// Converts between a tab and the text of a CSV file. Text that a spreadsheet would parse as a formula or an
// error value is stored with a leading apostrophe, which parsing removes.

namespace hivize {

class CsvTab {
 public:
  // Parses `text`. `delimiter` is implied by the file name, and is used only if there is a single column.
  // `expected_columns` help to detect the header. Throws LineError.
  CsvTab(std::string text, char delimiter, const std::vector<std::string>& expected_columns);

  const Grid& grid() const& { return grid_; }
  Grid grid() && { return std::move(grid_); }

  // Returns the text with `cells`, which are in row-major order, replaced and all other bytes unchanged.
  std::string ApplyWrites(const std::vector<CellWrite>& cells) const;

 private:
  std::string text_;
  CsvDialect dialect_;
  Grid grid_;
};

std::string ToCsv(const Grid& grid, char delimiter);

// Returns the script in `text`: plain text, or a single column saved by a spreadsheet. Throws LineError.
std::string ParseScriptCsv(std::string_view text);

}  // namespace hivize
