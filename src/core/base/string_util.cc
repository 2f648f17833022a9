#include "core/base/string_util.h"

#include <arrow/util/string.h>
#include <fmt/ranges.h>
#include <isa-l/crc64.h>

#include <array>
#include <cassert>
#include <set>

namespace hivize {

std::string ToLowercase(std::string_view text) { return arrow::internal::AsciiToLower(text); }

bool EqualsIgnoringCase(std::string_view a, std::string_view b) {
  return arrow::internal::AsciiEqualsCaseInsensitive(a, b);
}

std::string_view TrimWhitespace(std::string_view text) {
  constexpr std::string_view kWhitespace = " \t\r\n";
  const size_t first = text.find_first_not_of(kWhitespace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kWhitespace) - first + 1);
}

std::string ReplaceAll(std::string_view text, std::string_view pattern, std::string_view replacement) {
  assert(!pattern.empty());
  std::string result;
  for (size_t offset = 0; (offset = text.find(pattern)) != std::string_view::npos;) {
    result.append(text.substr(0, offset)).append(replacement);
    text.remove_prefix(offset + pattern.size());
  }
  return result.append(text);
}

std::string QuoteString(std::string_view text, char quote) {
  std::string quoted(1, quote);
  for (const char c : text) quoted.append(c == quote ? 2 : 1, c);
  return quoted + quote;
}

std::vector<std::string> DeduplicateNames(std::vector<std::string> names) {
  std::set<std::string> used_names(names.begin(), names.end());
  std::set<std::string> seen_names;
  for (std::string& name : names) {
    if (seen_names.insert(name).second) continue;
    const std::string base = name;
    for (int n = 2; !used_names.insert(name).second; ++n) name = fmt::format("{}_{}", base, n);
  }
  return names;
}

uint64_t ComputeStableHash(std::string_view text, uint64_t seed) {
  return crc64_ecma_refl(seed, reinterpret_cast<const unsigned char*>(text.data()), text.size());
}

std::string FormatBytes(int64_t bytes) {
  constexpr std::array kUnits = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double value = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; value >= 1024; ++unit) value /= 1024;
  return fmt::format("{:.1f} {}", value, kUnits[unit]);
}

std::string FormatCount(int64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string FormatCount(int64_t count, std::string_view singular, std::string_view plural) {
  return fmt::format("{} {}", FormatCount(count), count == 1 ? singular : plural);
}

std::string QuoteValue(std::string_view value) {
  constexpr size_t kMaxBytes = 80;
  const std::string escaped = fmt::format("{:?}", value.substr(0, kMaxBytes));
  return fmt::format("'{}{}'", escaped.substr(1, escaped.size() - 2), value.size() > kMaxBytes ? "..." : "");
}

std::string FormatNameList(const std::vector<std::string>& names) {
  constexpr size_t kMaxListedCount = 40;
  const size_t listed_count = std::min(names.size(), kMaxListedCount);
  const std::string suffix = listed_count < names.size()
                                 ? fmt::format(" and {} more", FormatCount(names.size() - listed_count))
                                 : "";
  return fmt::format("{}{}", fmt::join(names.begin(), names.begin() + listed_count, ", "), suffix);
}

}  // namespace hivize
