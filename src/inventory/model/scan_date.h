#pragma once

#include <string>
#include <vector>

#include "core/io/input_file.h"

namespace hivize {

// Returns whether `text` is a date in the format YYYY-MM-DD.
bool IsScanDate(const std::string& text);

// Returns `date`, the value of `option`. Throws UsageError unless it has the format YYYY-MM-DD.
std::string ValidateScanDate(std::string_view option, const std::string& date);

// Returns the date in each file's name, or else in the name of its nearest ancestor directory that has one.
// Throws unless all `files` have the same date.
std::string FindScanDate(const std::vector<InputFile>& files);

}  // namespace hivize
