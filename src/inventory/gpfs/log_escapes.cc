#include "inventory/gpfs/log_escapes.h"

#include <algorithm>

#include "core/base/percent_encoding.h"
#include "inventory/gpfs/show_parser.h"

namespace hivize {
namespace {

// Returns whether `text` starts with `pattern`, in which 9 matches any digit.
bool MatchesDigitPattern(std::string_view text, std::string_view pattern) {
  return std::ranges::equal(text.substr(0, pattern.size()), pattern, [](char byte, char expected) {
    return expected == '9' ? byte >= '0' && byte <= '9' : byte == expected;
  });
}

// Returns whether the first escape in `show` encodes SHOW's own punctuation, and not part of a name.
bool EscapesPunctuation(std::string_view show) {
  const size_t offset = show.find('%');
  if (offset == std::string_view::npos) return false;
  const auto matches_at = [&](size_t before, std::string_view pattern) {
    return offset >= before && MatchesDigitPattern(show.substr(offset - before), pattern);
  };
  const size_t start = show.starts_with('|') ? 1 : 0;
  const std::string_view first_word = show.substr(start, offset - start);
  if (first_word.find_first_of("| /") == std::string_view::npos) {
    if (matches_at(0, "%7C") && !show.contains('|')) return true;
    if (matches_at(0, "%3D") && !show.contains('=')) return true;
    if (matches_at(0, "%20") && !show.contains('|') && !show.contains(' ')) return true;
    const std::string escaped = DecodePercent(show.substr(offset, 3));
    if (escaped.size() == 1 && kPositionalSeparators.contains(escaped) && !show.contains(escaped) &&
        show.find_first_of("|= ") == std::string_view::npos) {
      return true;
    }
  }
  return matches_at(10, "9999-99-99%2099%3A") || matches_at(10, "9999-99-99%2099:") ||
         matches_at(13, "9999-99-99 99%3A") || matches_at(0, "%2B9.99999999999999E");
}

bool HasLonePercent(std::string_view text) {
  for (size_t offset = text.find('%'); offset != std::string_view::npos;
       offset = text.find('%', offset + 1)) {
    if (!StartsWithPercentEscape(text.substr(offset))) return true;
  }
  return false;
}

bool HasRawBytes(std::string_view text) {
  // Without an early exit, this loop is vectorized.
  uint8_t found = 0;
  for (const uint8_t byte : text) found |= byte == '\\' ? 0x80 : byte;
  return found >= 0x80 || HasLonePercent(text);
}

// Decodes \n and \\ in `text`. Any other backslash is literal.
char* DecodeBackslashes(std::string_view text, char* out) {
  for (size_t offset = text.find('\\'); offset != std::string_view::npos; offset = text.find('\\')) {
    out += text.copy(out, offset);
    const std::string_view escape = text.substr(offset, 2);
    *out++ = escape == "\\n" ? '\n' : '\\';
    text.remove_prefix(offset + (escape == "\\n" || escape == "\\\\" ? 2 : 1));
  }
  return out + text.copy(out, text.size());
}

}  // namespace

void EscapeEvidence::Merge(const EscapeEvidence& other) {
  has_escaped_line |= other.has_escaped_line;
  has_plain_show |= other.has_plain_show;
  has_raw_bytes |= other.has_raw_bytes;
}

std::optional<Escape> DetectEscape(const LogLine& entry, const EscapeEvidence& known,
                                   EscapeEvidence& observed) {
  if (entry.path.starts_with("%2F") || entry.path.starts_with("%2f") || EscapesPunctuation(entry.show)) {
    observed.has_escaped_line = true;
    return Escape::kPercent;
  }
  if (entry.show.empty() && known.has_escaped_line && !known.has_plain_show) return Escape::kPercent;
  observed.has_plain_show |= !entry.show.empty();
  const bool has_percent = entry.path.contains('%') || entry.show.contains('%');
  if (!has_percent && observed.has_raw_bytes) return Escape::kNone;
  const bool is_raw = HasRawBytes(entry.path);
  observed.has_raw_bytes |= is_raw;
  // If escaped and unescaped logs are mixed, a line without SHOW could come from either.
  const bool inherits_raw_evidence = known.has_raw_bytes && !(entry.show.empty() && known.has_escaped_line);
  if (!has_percent || is_raw || inherits_raw_evidence || HasLonePercent(entry.show)) return Escape::kNone;
  return std::nullopt;
}

char* UnescapeLogText(std::string_view text, Escape escape, char* out) {
  if (escape != Escape::kPercent) return DecodeBackslashes(text, out);
  char* end = DecodePercentPadded(text, out);
  if (end == nullptr)
    throw BadLogLine("the log is percent-encoded, but a % is not followed by two hexadecimal digits");
  return end;
}

}  // namespace hivize
