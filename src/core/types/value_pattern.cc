#include "core/types/value_pattern.h"

#include <algorithm>
#include <array>

#include "core/base/string_util.h"
#include "core/types/number_parser.h"
#include "core/types/time_parser.h"

namespace hivize {
namespace {

constexpr std::string_view kDigitCharacters = "0123456789";

bool IsAsciiLetter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

bool IsNumberInAnyLocale(std::string_view cell) {
  std::string number(cell);
  for (const std::string_view symbol : {"$", "€", "£", "¥"}) {
    if (const size_t index = number.find(symbol); index != std::string::npos)
      number.erase(index, symbol.size());
  }
  static constexpr auto kFormats =
      std::to_array<NumberFormat>({{'.', ','}, {',', '.'}, {',', ' '}, {'.', ' '}, {'.', '\''}});
  return std::ranges::any_of(kFormats, [&](const NumberFormat& format) {
    return ParseFloat<double>(TrimWhitespace(number), format).has_value();
  });
}

}  // namespace

bool LooksLikeValue(std::string_view cell) {
  cell = TrimWhitespace(cell);
  if (cell.find_first_of(kDigitCharacters) == std::string_view::npos) {
    return EqualsIgnoringCase(cell, "true") || EqualsIgnoringCase(cell, "false") ||
           ParseFloat<double>(cell, {});
  }
  if (IsNumberInAnyLocale(cell) || TimeFormat("").Parse(cell)) return true;
  const std::string pattern = GetValuePattern(cell);
  // Day, month and year. Commas separate the items of a list, except after a month name.
  const bool is_date = std::ranges::count(pattern, '0') + std::ranges::count(pattern, 'M') >= 3 &&
                       (!pattern.contains(',') || pattern.contains('M'));
  return is_date || pattern == "0" || pattern.starts_with("0:0");
}

std::string GetValuePattern(std::string_view cell) {
  constexpr std::string_view kPunctuation = " .,'/:+-()%$€£¥\u00A0\u202F\u2212";
  std::string pattern;
  for (cell = TrimWhitespace(cell); !cell.empty();) {
    size_t length = 1;
    if (kDigitCharacters.contains(cell[0])) {
      length = std::min(cell.find_first_not_of(kDigitCharacters), cell.size());
      pattern += '0';
    } else if (IsAsciiLetter(cell[0])) {
      length = std::ranges::find_if_not(cell, IsAsciiLetter) - cell.begin();
      const std::string word = ToLowercase(cell.substr(0, length));
      if (ParseMonthName(word)) {
        pattern += 'M';
      } else if (word != "am" && word != "pm") {
        return "";
      }
    } else if (kPunctuation.contains(cell[0])) {
      pattern += cell[0];
    } else {
      return "";
    }
    cell.remove_prefix(length);
  }
  return pattern.contains('0') ? pattern : "";
}

bool IsNullPlaceholder(std::string_view cell) {
  static constexpr auto kPlaceholders =
      std::to_array<std::string_view>({"NA", "N/A", "#N/A", "\\N", "NULL", "None", "nil", "-", "?"});
  if (cell.size() > 4 || cell.empty() || (cell[0] >= '0' && cell[0] <= '9')) return false;
  return std::ranges::any_of(kPlaceholders, [&](auto word) { return EqualsIgnoringCase(word, cell); });
}

}  // namespace hivize
