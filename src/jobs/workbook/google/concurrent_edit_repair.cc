#include "jobs/workbook/google/concurrent_edit_repair.h"

#include <algorithm>

namespace hivize {

std::vector<CellWrite> ConcurrentEditRepair::ComputeNextWrites(const Grid& grid) {
  std::vector<CellWrite> writes = ResolveEdits(grid, edits_);
  const TabHeader header = FindTabHeader(grid, GetEditColumns(edits_));
  const size_t key_column = *header.FindColumnIndex(edits_.at(0).key_column);
  const auto is_edited = [&](const GridRow& cells, size_t column) {
    return std::ranges::any_of(edits_, [&](const CellEdit& edit) {
      return header.FindColumnIndex(edit.column) == column && MatchesRowKey(edit, header, cells);
    });
  };

  std::vector<CellKey> layout;
  std::vector<CellWrite> repairs;
  std::map<std::string, int> key_counts;
  for (size_t row = 0; row < grid.rows.size(); ++row) {
    const GridRow& cells = grid.rows[row];
    const std::string& key = GetCell(cells, key_column).text;
    const std::string numbered_key = std::to_string(++key_counts[key]) + ' ' + key;
    for (size_t column = 0; column < header.names.size(); ++column) {
      const Cell& cell = GetCell(cells, column);
      const CellKey& cell_key = layout.emplace_back(numbered_key, header.names[column]);
      const bool has_written_value = written_values_.contains(cell.text);
      // A new row without a key was blank before the write.
      const Cell& original =
          original_cells_.try_emplace(cell_key, has_written_value && key.empty() ? Cell() : cell)
              .first->second;
      if (has_written_value && cell != original && !is_edited(cells, column))
        repairs.push_back({row, column, original});
    }
  }
  // If the write was applied and nothing moved, any other change is a user's edit and is kept.
  has_moved_ = has_moved_ || (!layout_.empty() && (layout != layout_ || !writes.empty()));
  layout_ = std::move(layout);
  if (has_moved_) writes.append_range(repairs);
  for (const CellWrite& write : writes) written_values_.insert(write.value.text);
  return writes;
}

}  // namespace hivize
