#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "jobs/workbook/grid.h"

namespace hivize {

// Applies keyed edits to a tab that is written by position while users may sort it. Reverts each write that
// hit the wrong cell because rows or columns had just moved.
class ConcurrentEditRepair {
 public:
  explicit ConcurrentEditRepair(std::vector<CellEdit> edits) : edits_(std::move(edits)) {}

  // Returns the writes that `grid` still needs, whether or not those of the previous call were applied.
  std::vector<CellWrite> ComputeNextWrites(const Grid& grid);

 private:
  // Identifies a cell independently of its position: the row key and the column name.
  using CellKey = std::pair<std::string, std::string>;

  std::vector<CellEdit> edits_;
  std::map<CellKey, Cell> original_cells_;  // Each cell's value before any write could have hit it.
  std::set<std::string> written_values_;
  std::vector<CellKey> layout_;  // The cell keys of the previous grid, in row-major order.
  bool has_moved_ = false;
};

}  // namespace hivize
