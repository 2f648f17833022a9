#pragma once

#include <optional>
#include <string_view>

namespace hivize {

struct NumberFormat {
  char decimal_mark = '.';
  char group_mark = 0;  // The thousands separator, or 0. A space also matches no-break spaces.
  // Rejects text that suggests an identifier, not a quantity: 007, +1, 12e3, 2E10, and for integers 1.0.
  bool canonical_only = false;
};

// Parses a spreadsheet-style `pattern` such as "0,00", "#,##0.00" or "#.##0". Throws Error if it is invalid.
NumberFormat ParseNumberFormat(std::string_view pattern);

// The functions below take trimmed `text`, and return nullopt unless the result represents it exactly.

// `Integer` is int64_t or uint64_t.
template <class Integer>
std::optional<Integer> ParseInteger(std::string_view text, const NumberFormat& format);

// `Float` is float or double. A result is exact if printing it reproduces the digits, as it does for 0.1.
template <class Float>
std::optional<Float> ParseFloat(std::string_view text, const NumberFormat& format);

// Returns the number times 10^scale, if that has at most `precision` digits. Requires: `precision` <= 38.
std::optional<__int128> ParseDecimal(std::string_view text, const NumberFormat& format, int precision,
                                     int scale);

}  // namespace hivize
