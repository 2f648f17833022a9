#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hivize {

// A parsed date or timestamp. If the text has a zone offset, the value is converted to UTC.
struct ParsedTimestamp {
  int64_t seconds = 0;  // Since the Unix epoch.
  int32_t nanoseconds = 0;
  bool has_time = false;
  bool has_zone = false;
};

enum class DateOrder { kDayFirst, kMonthFirst };

// Parses a non-ISO date with a four-digit year: 2026/02/05, 5 Feb 2026, February 5, 2026, or 05.02.2026,
// which `order` disambiguates. Returns the days since the Unix epoch.
std::optional<int32_t> ParseLocalDate(std::string_view text, DateOrder order);

// Returns 1 to 12 for an English month name or its first three or more letters, in any letter case.
std::optional<int> ParseMonthName(std::string_view word);

// A pattern for parsing dates and timestamps.
class TimeFormat {
 public:
  // `pattern` is in strptime syntax with %f for a fraction of a second ("%d/%m/%Y"), in Java syntax
  // ("dd/MM/yyyy"), or empty for ISO 8601. Throws Error if `pattern` is incomplete or ambiguous.
  explicit TimeFormat(std::string_view pattern);

  // Returns nullopt unless all of `text` matches, and is a valid date and time.
  std::optional<ParsedTimestamp> Parse(std::string_view text) const;

  // Returns the pattern in strptime syntax.
  std::string pattern() const { return before_fraction_ + (after_fraction_ ? "%f" + *after_fraction_ : ""); }

 private:
  std::string before_fraction_;
  std::optional<std::string> after_fraction_;
};

}  // namespace hivize
