#include "hiveql/functions/java_regex.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include "core/base/error.h"
#include "core/base/string_util.h"

namespace hivize::hiveql {
namespace {

constexpr std::string_view kLineTerminators = R"(\n\r\x{85}\x{2028}\x{2029})";

constexpr std::pair<std::string_view, std::string_view> kNamedClasses[] = {
    {"p{Alpha}", "[:alpha:]"}, {"p{Digit}", "[:digit:]"}, {"p{Alnum}", "[:alnum:]"},
    {"p{Punct}", "[:punct:]"}, {"p{Upper}", "[:upper:]"}, {"p{Lower}", "[:lower:]"},
    {"p{Space}", "[:space:]"}, {"p{ASCII}", "[:ascii:]"}, {"s", "[:space:]"},
    {"S", "[:^space:]"}};

bool ConsumePrefix(std::string_view& rest, std::string_view prefix) {
  if (!rest.starts_with(prefix)) return false;
  rest.remove_prefix(prefix.size());
  return true;
}

char ConsumeChar(std::string_view& rest) {
  const char c = rest[0];
  rest.remove_prefix(1);
  return c;
}

}  // namespace

JavaRegex::JavaRegex(std::string_view pattern, Usage usage) : java_pattern_(pattern), rest_(pattern) {
  int depth = 0;
  while (!rest_.empty()) {
    const char c = ConsumeChar(rest_);
    depth += (c == '(') - (c == ')');
    has_alternatives_ |= c == '|' && depth == 0;
    looks_behind_ |= c == '^';
    if (c == '\\') {
      ReadEscape(false);
    } else if (c == '[') {
      ReadClass();
    } else if (c == '(') {
      ReadGroupStart();
    } else if (c == '.' && !dot_matches_all_) {
      pattern_ += fmt::format("[^{}]", kLineTerminators);
    } else if (c == '$' && usage == kMatchOnly &&
               rest_.find_first_not_of(')') >= std::min(rest_.find('|'), rest_.size())) {
      // Java's $ also matches before a final line terminator.
      pattern_ += fmt::format(R"((?:\r\n|[{}])?$)", kLineTerminators);
    } else if (c == '{' && (rest_.empty() || std::isdigit(static_cast<unsigned char>(rest_[0])) == 0)) {
      RejectFeature("a '{' that does not start a quantifier");
    } else {
      has_end_anchor_ |= c == '$';
      pattern_ += c;
    }
  }
  if (ignores_case_ && std::ranges::any_of(pattern, [](char c) { return (c & 0x80) != 0; })) {
    RejectFeature("(?i) with non-ASCII letters");
  }
}

void JavaRegex::ReadEscape(bool in_class) {
  for (const auto& [java, posix] : kNamedClasses) {
    if (!ConsumePrefix(rest_, java)) continue;
    pattern_ += in_class ? std::string(posix) : fmt::format("[{}]", posix);
    return;
  }
  if (rest_.empty()) RejectFeature("a trailing backslash");
  const char c = ConsumeChar(rest_);
  if (c == 'u' && rest_.size() >= 4) {
    pattern_ += fmt::format(R"(\x{{{}}})", rest_.substr(0, 4));
    rest_.remove_prefix(4);
  } else if (c == 'Q' && !in_class) {
    pattern_ += R"(\Q)";
    while (!rest_.empty() && !ConsumePrefix(rest_, R"(\E)")) pattern_ += ConsumeChar(rest_);
    pattern_ += R"(\E)";
  } else if (std::isalnum(static_cast<unsigned char>(c)) != 0 &&
             !std::string_view("dDwWbBAztnrfxpP").contains(c)) {
    RejectFeature(fmt::format("\\{}", c));
  } else {
    looks_behind_ |= c == 'b' || c == 'B' || c == 'A';
    pattern_ += (c & 0x80) != 0 ? std::string{c} : std::string{'\\', c};
    if ((c == 'p' || c == 'P' || c == 'x') && rest_.starts_with('{')) {
      while (!rest_.empty() && !pattern_.ends_with('}')) pattern_ += ConsumeChar(rest_);
    }
  }
}

void JavaRegex::ReadClass() {
  pattern_ += ConsumePrefix(rest_, "^") ? "[^" : "[";
  if (ConsumePrefix(rest_, "]")) pattern_ += R"(\])";
  while (!rest_.empty()) {
    if (rest_.starts_with('[') || rest_.starts_with("&&")) RejectFeature("a nested character class");
    const char c = ConsumeChar(rest_);
    if (c == '\\') {
      ReadEscape(true);
    } else {
      pattern_ += c;
      if (c == ']') return;
    }
  }
}

void JavaRegex::ReadGroupStart() {
  const bool is_first = pattern_.empty();
  pattern_ += '(';
  if (ConsumePrefix(rest_, "?:")) {
    pattern_ += "?:";
  } else if (ConsumePrefix(rest_, "?")) {
    const std::string_view flags = rest_.substr(0, rest_.find(')'));
    if (!is_first || flags.find_first_not_of("is") != std::string_view::npos) {
      RejectFeature("lookahead, lookbehind, named groups, or flags other than (?i) and (?s) at the start");
    }
    dot_matches_all_ = flags.contains('s');
    ignores_case_ = flags.contains('i');
    pattern_ += '?';
  } else {
    ++group_count_;
  }
}

Value JavaRegex::GuardEndAnchor(const Value& text, const Value& result) const {
  if (!has_end_anchor_) return result;
  return RejectRowsIf(fmt::format("regexp_matches({}, '[{}]$')", text.sql, kLineTerminators),
                      "$ is unsupported in text that ends with a line terminator; use \\\\z", result);
}

std::string JavaRegex::TranslateReplacement(std::string_view java) const {
  std::string replacement;
  while (!java.empty()) {
    const char c = ConsumeChar(java);
    if ((c == '$' || c == '\\') && java.empty())
      Fail("a regexp_replace() replacement cannot end with an unescaped '{}'", c);
    if (c == '$') {
      const int group = ConsumeChar(java) - '0';
      if (group < 0 || group > group_count_ || group_count_ > 9)
        Fail("$ in a regexp_replace() replacement must refer to a group; more than 9 groups are unsupported");
      replacement += fmt::format("\\{}", group);
    } else {
      const char literal = c == '\\' ? ConsumeChar(java) : c;
      replacement.append(literal == '\\' ? 2 : 1, literal);
    }
  }
  return replacement;
}

void JavaRegex::RejectFeature(std::string_view feature) const {
  Fail("unsupported syntax in regular expression {}: {}", QuoteValue(java_pattern_), feature);
}

}  // namespace hivize::hiveql
