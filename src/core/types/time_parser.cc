#include "core/types/time_parser.h"

#include <arrow/util/value_parsing.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <chrono>
#include <ctime>
#include <map>

#include "core/base/error.h"
#include "core/base/string_util.h"

namespace hivize {
namespace {

// Consumes the digits after a decimal point. Returns false if there are none, or if they exceed nanoseconds.
bool ConsumeSecondFraction(std::string_view& text, int32_t& nanoseconds) {
  constexpr std::array kScales = {0, 100'000'000, 10'000'000, 1'000'000, 100'000, 10'000, 1'000, 100, 10, 1};
  int32_t value = 0;
  size_t count = 0;
  for (; count < text.size() && text[count] >= '0' && text[count] <= '9'; ++count) {
    if (count < 9) {
      value = value * 10 + (text[count] - '0');
    } else if (text[count] != '0') {
      return false;
    }
  }
  nanoseconds = value * kScales[std::min<size_t>(count, 9)];
  text.remove_prefix(count);
  return count > 0;
}

std::optional<ParsedTimestamp> ParseIsoTimestamp(std::string_view text) {
  constexpr size_t kDateLength = sizeof("2020-01-31") - 1;
  constexpr size_t kHourEndOffset = sizeof("2020-01-31 23") - 1;
  constexpr size_t kSecondEndOffset = sizeof("2020-01-31 23:59:59") - 1;
  ParsedTimestamp parsed{.has_time = text.size() > kDateLength};
  // Arrow would read "2020-01-31 10-12" as an hour and an offset.
  if (parsed.has_time && (text.size() <= kHourEndOffset || text[kHourEndOffset] != ':')) return std::nullopt;

  // The fraction is parsed separately, since 64 bits of nanoseconds do not span all years.
  std::array<char, kSecondEndOffset + sizeof("+01:00")> whole_seconds;
  if (text.size() > kSecondEndOffset && text[kSecondEndOffset] == '.') {
    std::string_view zone = text.substr(kSecondEndOffset + 1);
    if (!ConsumeSecondFraction(zone, parsed.nanoseconds) ||
        kSecondEndOffset + zone.size() > whole_seconds.size()) {
      return std::nullopt;
    }
    text = text.substr(0, kSecondEndOffset);
    if (!zone.empty()) {
      char* end = std::ranges::copy(zone, std::ranges::copy(text, whole_seconds.data()).out).out;
      text = {whole_seconds.data(), end};
    }
  }
  if (!arrow::internal::ParseTimestampISO8601(text.data(), text.size(), arrow::TimeUnit::SECOND,
                                              &parsed.seconds, &parsed.has_zone)) {
    return std::nullopt;
  }
  return parsed;
}

// Parses an ISO timestamp whose zone follows a space, as in "2026-01-31 23:59:59 UTC" or "... +0100".
std::optional<ParsedTimestamp> ParseIsoWithSeparateZone(std::string_view text) {
  const size_t space = text.rfind(' ');
  if (space == std::string_view::npos) return std::nullopt;
  std::string_view zone = text.substr(space + 1);
  if (EqualsIgnoringCase(zone, "UTC") || EqualsIgnoringCase(zone, "GMT")) zone = "Z";
  if (zone.find_first_of("Z+-") != 0) return std::nullopt;
  return ParseIsoTimestamp(std::string(text.substr(0, space)).append(zone));
}

std::string ConvertJavaPattern(std::string_view pattern) {
  static const std::map<std::string_view, std::string_view> fields = {
      {"yyyy", "%Y"}, {"yy", "%y"}, {"MMMM", "%B"}, {"MMM", "%b"}, {"MM", "%m"}, {"M", "%m"},
      {"dd", "%d"},   {"d", "%d"},  {"EEEE", "%A"}, {"EEE", "%a"}, {"HH", "%H"}, {"H", "%H"},
      {"hh", "%I"},   {"h", "%I"},  {"mm", "%M"},   {"ss", "%S"},  {"a", "%p"},  {"Z", "%z"},
      {"X", "%z"},    {"XX", "%z"}, {"XXX", "%z"},  {"z", "%Z"}};
  std::string result;
  bool is_literal = false;
  for (std::string_view rest = pattern; !rest.empty();) {
    const std::string_view run = rest.substr(0, rest.find_first_not_of(rest[0]));
    rest.remove_prefix(run.size());
    if (run == "'") {
      is_literal = !is_literal;
    } else if (is_literal || std::isalpha(static_cast<unsigned char>(run[0])) == 0) {
      result += run;
    } else if (run[0] == 'S') {
      result += "%f";
    } else if (const auto field = fields.find(run); field != fields.end()) {
      result += field->second;
    } else {
      Fail("the format {} has the unknown field {}; write one such as dd/MM/yyyy HH:mm:ss or %d/%m/%Y",
           QuoteValue(pattern), QuoteValue(run));
    }
  }
  return result;
}

// Rejects patterns that would misparse, since strptime defaults missing fields and skips zone names.
void ValidateTimePattern(std::string_view pattern, std::string_view original_pattern) {
  std::string fields;
  for (size_t i = 0; i + 1 < pattern.size(); ++i) {
    if (pattern[i] == '%') fields += pattern[++i];
  }
  const auto has = [&](std::string_view any) { return fields.find_first_of(any) != std::string::npos; };
  const auto require = [&](bool condition, std::string_view problem) {
    if (!condition) Fail("the format {} {}", QuoteValue(original_pattern), problem);
  };
  require(has("YyFDs"), "has no year");
  require(!has("de") || has("mbBh"), "has a day but no month, which is MM or %m");
  require(!has("Il") || has("p"), "has a 12-hour clock but no AM or PM; a 24-hour clock is HH or %H");
  require(!has("p") || has("Il"), "has AM or PM but no 12-hour clock, which is hh or %I");
  require(!has("Z"),
          "has a zone name, which is ambiguous; write UTC literally ('UTC' in a Java pattern), or %z for an "
          "offset");
}

std::optional<int64_t> ToEpochSeconds(const std::tm& time) {
  const int year = time.tm_year + 1900;
  const auto date = std::chrono::year(year) / (time.tm_mon + 1) / time.tm_mday;
  // %Y also accepts two digits, and would put such a year in the first century.
  if (year < 1000 || year > 9999 || !date.ok() || time.tm_sec > 59) return std::nullopt;
  const int64_t days = std::chrono::sys_days(date).time_since_epoch().count();
  return ((days * 24 + time.tm_hour) * 60 + time.tm_min) * 60 + time.tm_sec - time.tm_gmtoff;
}

// Returns 0 unless `field` is a number of `min_digits` to `max_digits` digits.
int ParseDateField(std::string_view field, size_t min_digits, size_t max_digits) {
  uint16_t value = 0;
  const bool is_number = std::from_chars(field.begin(), field.end(), value).ptr == field.end();
  return is_number && field.size() >= min_digits && field.size() <= max_digits ? value : 0;
}

}  // namespace

std::optional<int> ParseMonthName(std::string_view word) {
  static constexpr auto kMonths =
      std::to_array<std::string_view>({"january", "february", "march", "april", "may", "june", "july",
                                       "august", "september", "october", "november", "december"});
  if (word.size() < 3) return std::nullopt;
  for (int i = 0; i < std::ssize(kMonths); ++i) {
    if (EqualsIgnoringCase(kMonths[i].substr(0, word.size()), word)) return i + 1;
  }
  return std::nullopt;
}

std::optional<int32_t> ParseLocalDate(std::string_view text, DateOrder order) {
  constexpr std::string_view kSeparators = "/.-, ";
  std::array<std::string_view, 3> fields;
  std::array<std::string_view, 3> separators;
  for (size_t i = 0; i < fields.size(); ++i) {
    fields[i] = text.substr(0, text.find_first_of(kSeparators));
    text.remove_prefix(fields[i].size());
    separators[i] = text.substr(0, text.find_first_not_of(kSeparators));
    text.remove_prefix(separators[i].size());
  }
  if (!text.empty() || !separators[2].empty()) return std::nullopt;

  const bool is_year_first = ParseDateField(fields[0], 4, 4) != 0;
  auto [day, month, year] = fields;
  if (is_year_first) std::swap(day, year);
  if (!is_year_first && ParseMonthName(day)) std::swap(day, month);
  const std::optional<int> named_month = ParseMonthName(month);
  if (!named_month) {
    // Spaces and commas separate the items of a list, and 2026.1.5 is a version.
    const bool has_date_separators =
        separators[0] == separators[1] &&
        (separators[0] == "/" || (!is_year_first && (separators[0] == "." || separators[0] == "-")));
    if (!has_date_separators) return std::nullopt;
    if (!is_year_first && order == DateOrder::kMonthFirst) std::swap(day, month);
  }
  const std::optional<int64_t> seconds =
      ToEpochSeconds({.tm_mday = ParseDateField(day, 1, 2),
                      .tm_mon = named_month.value_or(ParseDateField(month, 1, 2)) - 1,
                      .tm_year = ParseDateField(year, 4, 4) - 1900});
  return seconds.transform([](int64_t value) { return static_cast<int32_t>(value / 86'400); });
}

TimeFormat::TimeFormat(std::string_view pattern) {
  if (pattern.empty()) return;
  before_fraction_ = pattern.find('%') == std::string_view::npos ? ConvertJavaPattern(pattern) : pattern;
  ValidateTimePattern(before_fraction_, pattern);
  if (const size_t fraction = before_fraction_.find("%f"); fraction != std::string::npos) {
    after_fraction_ = before_fraction_.substr(fraction + 2);
    before_fraction_.resize(fraction);
  }
}

std::optional<ParsedTimestamp> TimeFormat::Parse(std::string_view text) const {
  if (before_fraction_.empty() && !after_fraction_) {
    return ParseIsoTimestamp(text).or_else([&] { return ParseIsoWithSeparateZone(text); });
  }

  std::array<char, 128> terminated;
  if (text.size() >= terminated.size()) return std::nullopt;
  char* const end = std::ranges::copy(text, terminated.data()).out;
  *end = 0;
  ParsedTimestamp parsed{.has_time = true};
  std::tm time{.tm_mday = 1};
  const char* next = strptime(terminated.data(), before_fraction_.c_str(), &time);
  if (next != nullptr && after_fraction_) {
    std::string_view rest(next, end - next);
    if (!ConsumeSecondFraction(rest, parsed.nanoseconds)) return std::nullopt;
    next = strptime(end - rest.size(), after_fraction_->c_str(), &time);
  }
  const std::optional<int64_t> seconds = next == end ? ToEpochSeconds(time) : std::nullopt;
  if (!seconds) return std::nullopt;
  parsed.seconds = *seconds;
  return parsed;
}

}  // namespace hivize
