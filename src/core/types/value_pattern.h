#pragma once

#include <string>
#include <string_view>

// Classifies cells by their form, in any locale. These functions serve header detection, delimiter detection
// and notes; they never determine a value.
namespace hivize {

// Whether `cell` is a number, amount of money, boolean, date or time, such as -1.004,50 or 2 Jan 2026.
bool LooksLikeValue(std::string_view cell);

// Returns `cell` with each run of digits as 0 and each month name as M, so "0-0" for 18-24. Empty if `cell`
// has no digit, or has other words.
std::string GetValuePattern(std::string_view cell);

// Whether `cell` is a common placeholder for a missing value, such as NA or \N.
bool IsNullPlaceholder(std::string_view cell);

}  // namespace hivize
