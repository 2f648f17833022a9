#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "jobs/workbook/grid.h"

// Converts between cells and their JSON representation in the Sheets API.

namespace hivize {

struct TabContent {
  int id = 0;
  Grid grid;  // All non-empty rows have the same length.
};

// The field mask of a Spreadsheet resource that ParseTab requires.
inline constexpr const char* kTabFields =
    "sheets(properties/sheetId,data/rowData/values(effectiveValue,effectiveFormat/numberFormat))";

// Parses a Spreadsheet resource that contains exactly one tab.
TabContent ParseTab(const std::string& spreadsheet);

// Returns a JSON scalar, or null for a blank cell. A number that a double cannot represent becomes a string.
nlohmann::json ToRawValue(const Cell& cell);
// Returns a CellData resource.
nlohmann::json ToCellData(const Cell& cell);

}  // namespace hivize
