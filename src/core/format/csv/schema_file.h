#pragma once

#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/types/column_spec.h"

namespace hivize {

// Reads `name`, `datatype` (in Hive's type names) and optional `format` from CSV, TSV, YAML or JSON.
std::vector<ColumnSpec> ReadSchemaFile(const fs::path& path);
// Like ReadSchemaFile, for `text` in memory. `origin` names it in errors.
std::vector<ColumnSpec> ParseSchemaText(std::string_view text, const std::string& origin);

}  // namespace hivize
