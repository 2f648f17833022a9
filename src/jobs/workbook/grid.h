#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hivize {

struct Cell {
  enum class Kind { kText, kNumber, kBoolean, kError };

  std::string text;  // Empty in a blank cell.
  Kind kind = Kind::kText;

  bool operator==(const Cell&) const = default;
};

using GridRow = std::vector<Cell>;

// A tab's cells, starting at A1. Rows may differ in length, and may be empty.
struct Grid {
  std::vector<GridRow> rows;
  char delimiter = 0;  // The delimiter of the source file, or 0 if the source is not a file.
};

// Returns a blank cell if `column` is past the end of `row`.
const Cell& GetCell(const GridRow& row, size_t column);
bool IsBlankRow(const GridRow& row);
// Returns A1 notation: "B7" for row 6 and column 1.
std::string FormatCellName(size_t row, size_t column);
// Throws if a cell holds an error value such as #REF!. `row` is the index of `cells` in the tab.
void RejectErrorCells(const GridRow& cells, size_t row);

struct TabHeader {
  size_t row_index = 0;
  int title_row_count = 0;         // Non-blank rows above the header.
  std::vector<std::string> names;  // Trimmed, and empty for an unnamed column. A blank tab has none.

  // Compares case-insensitively.
  std::optional<size_t> FindColumnIndex(std::string_view name) const;
};

// Detects the header row, and skips title rows as in a text file. Throws for a duplicate column name.
TabHeader FindTabHeader(const Grid& grid, const std::vector<std::string>& expected_columns);

// Sets `column` to `value` in each row whose trimmed `key_column` equals `key`.
struct CellEdit {
  std::string key_column;
  std::string key;
  std::string column;
  Cell value;
};

struct CellWrite {
  size_t row;
  size_t column;
  Cell value;
};

bool MatchesRowKey(const CellEdit& edit, const TabHeader& header, const GridRow& row);
// Returns the distinct key and target columns of `edits`.
std::vector<std::string> GetEditColumns(const std::vector<CellEdit>& edits);
// Returns the cells of `grid` that `edits` would change, in row-major order.
std::vector<CellWrite> ResolveEdits(const Grid& grid, const std::vector<CellEdit>& edits);

}  // namespace hivize
