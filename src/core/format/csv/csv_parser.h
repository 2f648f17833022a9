#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/base/memory_budget.h"
#include "core/format/csv/csv_layout.h"
#include "core/types/text_parser.h"

namespace hivize {

// A batch of rows, split into cells. A cell with a null data pointer is NULL.
class CsvRows {
 public:
  virtual ~CsvRows() = default;

  virtual int64_t row_count() const = 0;
  virtual Cells column(int index) const = 0;
  // Whether short rows in or near this batch were padded with NULLs.
  virtual bool has_padded_rows() const = 0;
  // Throws LineError for the line at which `row` starts.
  [[noreturn]] virtual void RejectRow(int64_t row, const std::string& problem) const = 0;
};

// Splits the complete rows in `text` into as many cells as the header has, and passes them to `sink` in
// batches of about 1 MiB, which are valid only during the call. Drops blank rows, and ignores empty cells
// after the last named column. Throws LineError for any other ragged row that `layout` does not allow, a
// repeated header, or invalid UTF-8.
void ParseCsvRows(std::string_view text, const CsvLayout& layout, MemoryBudget& memory,
                  const std::function<void(const CsvRows&)>& sink);

}  // namespace hivize
