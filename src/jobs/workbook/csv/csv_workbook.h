#pragma once

#include "core/base/error.h"
#include "jobs/workbook/workbook.h"

namespace hivize {

// Returns the workbook of the CSV files in the directory `parent`/`name`, or null if there is no such
// directory. It rejects symbolic links that resolve outside `parent`. Requires: `parent` is a real path.
std::shared_ptr<Workbook> FindCsvWorkbook(const fs::path& parent, const std::string& name);

}  // namespace hivize
