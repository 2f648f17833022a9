#include "inventory/gpfs/log_line.h"

#include <algorithm>
#include <cassert>

#include "core/base/byte_order_mark.h"
#include "core/base/string_util.h"
#include "core/types/number_parser.h"
#include "inventory/gpfs/value_parsers.h"

namespace hivize {
namespace {

constexpr std::string_view kPathSeparator = " -- ";

std::string_view StripLinePrefixes(std::string_view text) {
  text = SkipByteOrderMarks(text);
  if (text.starts_with('<')) {
    const size_t end = text.find_first_not_of("0123456789", 1);
    if (end != std::string_view::npos && text[end] == '>') text.remove_prefix(end + 1);
  }
  while (text.starts_with(' ')) text.remove_prefix(1);
  return text;
}

// A record starts with eight hexadecimal fields and the length of the path.
bool IsRecordFormat(std::string_view text) {
  const size_t end = text.find_first_not_of("0123456789abcdefABCDEF:- ");
  return end != std::string_view::npos && text[end] == '!' &&
         std::ranges::count(text.substr(0, end), ':') >= 7;
}

// Returns the offset of the first " -- " in `text`, unless that is inside a copy of the path in SHOW.
size_t FindEndOfShow(std::string_view text) {
  const size_t first = text.find(kPathSeparator);
  if (first == std::string_view::npos) return first;
  size_t next = text.find(kPathSeparator, first + 1);
  if (next == std::string_view::npos) return first;

  // The copy contains the separator as often as the path does, so the middle occurrence ends SHOW.
  std::vector<size_t> separators = {first};
  for (; next != std::string_view::npos; next = text.find(kPathSeparator, next + 1))
    separators.push_back(next);
  const size_t middle = separators[separators.size() / 2];
  const std::string_view path = text.substr(middle + kPathSeparator.size());
  if (!path.starts_with('/') && !path.starts_with("%2F")) return first;
  const size_t offset_in_path = path.find(kPathSeparator);
  const bool is_copy =
      offset_in_path < first && text.substr(0, middle).substr(first - offset_in_path).starts_with(path);
  return is_copy ? middle : first;
}

bool TokenizeEntry(std::string_view text, LogLine& line) {
  const char* next = text.data();
  int64_t unused = 0;
  for (int64_t* number : {&line.inode, &unused, &unused}) {
    if (!ConsumeUnsigned(next, *number) || *next != ' ') return false;
    while (*next == ' ') ++next;
  }
  // Without SHOW, the last of those spaces is the first byte of " -- ".
  text.remove_prefix(next - 1 - text.data());
  const size_t end = FindEndOfShow(text);
  if (end == std::string_view::npos) return false;
  line.show = text.substr(1, std::max<size_t>(end, 1) - 1);
  while (line.show.ends_with(' ')) line.show.remove_suffix(1);
  line.path = text.substr(end + kPathSeparator.size());
  return true;
}

std::optional<std::string_view> StripLabel(std::string_view label, std::string_view text) {
  if (!text.starts_with(label)) return std::nullopt;
  return TrimWhitespace(text.substr(label.size()));
}

}  // namespace

LogLine TokenizeLogLine(std::string_view text) {
  using enum LogLine::Kind;
  assert(*std::to_address(text.end()) == '\n' || *std::to_address(text.end()) == '\r');
  text = StripLinePrefixes(text);
  if (LogLine line{kEntry}; TokenizeEntry(text, line)) return line;
  if (text.starts_with('#')) return {.kind = kComment, .show = TrimWhitespace(text.substr(1))};
  if (text.starts_with("[I]") || TrimWhitespace(text).empty()) return {kIgnored};
  return {IsRecordFormat(text) ? kRecord : kUnknown};
}

std::optional<std::vector<std::string>> ParseFieldsComment(std::string_view comment) {
  const std::optional<std::string_view> list = StripLabel("fields:", comment);
  if (!list) return std::nullopt;
  constexpr std::string_view kNameSeparators = "|,:;* \t";
  std::vector<std::string> names;
  for (size_t offset = list->find_first_not_of(kNameSeparators); offset != std::string_view::npos;) {
    const size_t end = list->find_first_of(kNameSeparators, offset);
    names.emplace_back(list->substr(offset, end - offset));
    offset = list->find_first_not_of(kNameSeparators, end);
  }
  return names;
}

std::optional<int64_t> ParseEndComment(std::string_view comment) {
  const std::optional<std::string_view> rest = StripLabel("end rows=", comment);
  return rest ? ParseInteger<int64_t>(rest->substr(0, rest->find(' ')), {}) : std::nullopt;
}

}  // namespace hivize
