#pragma once

#include <string>
#include <vector>

#include "core/format/csv/csv_source.h"
#include "core/format/csv/header_detection.h"

namespace hivize {

// Returns the trimmed names in `header`, of which some may be empty. All are empty if `options.no_header`.
// Throws Error, naming the option that resolves it, if the row may be data or a title, repeats a name, or
// does not match `options.columns`.
std::vector<std::string> GetHeaderNames(const CsvHeader& header, const CsvOptions& options);

// Returns the `columns` option with the names in `header` as its shell-quoted value, for use in advice.
std::string FormatColumnsOption(const SampleRow& header);

}  // namespace hivize
