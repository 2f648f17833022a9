#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/types/column_spec.h"
#include "jobs/workbook/grid.h"

namespace hivize {

struct TabTable {
  std::shared_ptr<arrow::Table> rows;
  int title_row_count = 0;  // Non-blank rows above the header.
};

// Returns "sales" for "sales.csv" or "sales.tsv". In a CSV workbook, all three name the same tab.
std::string_view StripTabExtension(std::string_view tab);

// A set of named tabs. Tab names are case-insensitive. Thread-safe.
class Workbook {
 public:
  virtual ~Workbook() = default;

  // Returns the canonical identifier: the real path of the directory, or the Google spreadsheet id.
  virtual std::string id() const = 0;

  virtual std::vector<std::string> ListTabs() = 0;
  virtual bool HasTab(const std::string& tab);

  // Returns the rows below the header as string columns, with NULL for an empty cell. A blank tab has no
  // columns. Dates are in ISO format and numbers are unrounded. Throws for an error cell or a duplicate
  // column name. `declared_columns` help to detect the header.
  TabTable ReadTable(const std::string& tab, const std::vector<ColumnSpec>& declared_columns = {});

  // Parses `tab` as a schema file. `origin` names the tab in messages.
  std::vector<ColumnSpec> ReadSchema(const std::string& tab, const std::string& origin);

  // Returns all cells of `tab`. `expected_columns` help to detect the header.
  virtual Grid ReadGrid(const std::string& tab, const std::vector<std::string>& expected_columns) = 0;

  // Returns the rows of `tab` as lines of text.
  virtual std::string ReadScript(const std::string& tab) = 0;

  // Atomically replaces or creates `tab`. Requires: `grid` has a header row, and all rows have its length.
  virtual void WriteGrid(const std::string& tab, const Grid& grid) = 0;

  // Applies `edits` at the current positions of their rows, and changes no other cell. Skips an edit whose
  // row no longer exists.
  virtual void EditCells(const std::string& tab, const std::vector<CellEdit>& edits) = 0;

  // Removes `tabs`, and ignores those that do not exist.
  virtual void RemoveTabs(const std::vector<std::string>& tabs) = 0;

 protected:
  [[noreturn]] void FailForMissingTab(const std::string& tab);
};

// Returns the workbook with the title, id or URL `name`, or null if there is none. Thread-safe.
using WorkbookProvider = std::function<std::shared_ptr<Workbook>(const std::string& name)>;

}  // namespace hivize
