#include "jobs/stage/stage_syntax.h"

#include <algorithm>
#include <array>

#include "core/base/error.h"
#include "core/base/string_util.h"
#include "core/base/word_matching.h"

namespace hivize {
namespace {

// Text that is pasted from a web page may contain no-break spaces.
constexpr std::array<std::string_view, 5> kStageWhitespace = {" ", "\t", "\r", "\n", "\u00A0"};

std::string_view TrimValueEnd(std::string_view text) {
  while (true) {
    const auto space = std::ranges::find_if(kStageWhitespace, [&](auto end) { return text.ends_with(end); });
    if (space == kStageWhitespace.end()) return text;
    text.remove_suffix(space->size());
  }
}

// Returns whether an unquoted value contains the key of the next option, as in `a.csv target:b`.
bool ContainsOptionKey(std::string_view value) {
  for (size_t colon = value.find(':'); colon != std::string_view::npos; colon = value.find(':', colon + 1)) {
    size_t start = colon;
    while (start > 0 && IsWordCharacter(value[start - 1])) --start;
    const bool is_name = start < colon && (value[start] < '0' || value[start] > '9');
    if (is_name && TrimValueEnd(value.substr(0, start)).size() < start) return true;
  }
  return false;
}

class StageSyntaxParser {
 public:
  explicit StageSyntaxParser(std::string_view text) : remaining_(text) {}

  StageSyntax Read() {
    SkipWhitespace();
    StageSyntax stage{std::string(TakeWhile([](char c) { return IsWordCharacter(c) || c == '.'; }))};
    if (stage.call.empty()) FailExpecting("a call such as hive.run");
    ReadItems("", [&] { stage.options.push_back(ReadOption()); });
    return stage;
  }

 private:
  [[noreturn]] void FailExpecting(std::string_view expected, std::string_view hint = {}) const {
    Fail<UsageError>("expected {} at {}{}", expected, remaining_.empty() ? "the end" : QuoteValue(remaining_),
                     hint);
  }

  bool Accept(std::string_view text) {
    if (!remaining_.starts_with(text)) return false;
    remaining_.remove_prefix(text.size());
    return true;
  }

  void SkipWhitespace() {
    while (std::ranges::any_of(kStageWhitespace, [&](auto space) { return Accept(space); })) {
    }
  }

  template <class Predicate>
  std::string_view TakeWhile(Predicate predicate) {
    const std::string_view taken =
        remaining_.substr(0, std::ranges::find_if_not(remaining_, predicate) - remaining_.begin());
    remaining_.remove_prefix(taken.size());
    return taken;
  }

  // Reads comma-separated items up to `close`, or to the end if `close` is empty. Allows a trailing comma.
  template <class ReadItem>
  void ReadItems(std::string_view close, ReadItem read_item) {
    const auto at_close = [&] {
      SkipWhitespace();
      return close.empty() ? remaining_.empty() : Accept(close);
    };
    while (!at_close()) {
      if (remaining_.empty()) FailExpecting(close);
      read_item();
      if (at_close()) return;
      if (Accept(",")) continue;
      if (remaining_.empty()) FailExpecting(close);
      FailExpecting("a comma", R"(; a quote inside a value is written \" or '')");
    }
  }

  bool IsAtQuote() const {
    if (StartsWithCurlyQuote(remaining_)) {
      FailExpecting("a straight quote", "; replace the curly quotes, which word processors insert");
    }
    return remaining_.starts_with('"') || remaining_.starts_with('\'');
  }

  std::string ReadQuoted() {
    const std::string_view start = remaining_;
    const std::string_view quote = remaining_.substr(0, 1);
    const bool is_double = quote == "\"";
    remaining_.remove_prefix(1);
    std::string value;
    while (!remaining_.empty()) {
      if (Accept(is_double ? R"(\")" : "''")) {
        value += quote;
      } else if (is_double && Accept(R"(\\)")) {
        value += R"(\\)";
      } else if (Accept(quote)) {
        return value;
      } else {
        value += remaining_[0];
        remaining_.remove_prefix(1);
      }
    }
    Fail<UsageError>("the quote at {} is never closed", QuoteValue(start));
  }

  std::string ReadKey() {
    const std::string_view start = remaining_;
    const auto is_key_character = [](char c) { return IsWordCharacter(c) || c == '-' || c == '@'; };
    std::string key = IsAtQuote() ? ReadQuoted() : std::string(TakeWhile(is_key_character));
    SkipWhitespace();
    if (key.empty() || !Accept(":")) {
      remaining_ = start;
      FailExpecting("key:value", "; a value that contains a comma needs quotes");
    }
    SkipWhitespace();
    return key;
  }

  // Reads a quoted value, or an unquoted one that ends at any of `terminators`.
  std::string ReadScalar(std::string_view terminators) {
    if (IsAtQuote()) return ReadQuoted();
    if (remaining_.starts_with('[') || remaining_.starts_with('{')) FailExpecting("a single value");
    const std::string_view value = TrimValueEnd(TakeWhile([&](char c) { return !terminators.contains(c); }));
    if (value.empty()) FailExpecting("a value");
    if (ContainsOptionKey(value)) Fail<UsageError>("the value {} lacks a comma or quotes", QuoteValue(value));
    return std::string(value);
  }

  StageOption ReadOption() {
    StageOption option{ReadKey()};
    if (Accept("[")) {
      option.kind = StageOption::Kind::kList;
      ReadItems("]", [&] { option.list.push_back(ReadScalar(",]")); });
    } else if (Accept("{")) {
      option.kind = StageOption::Kind::kMap;
      ReadItems("}", [&] {
        std::string key = ReadKey();
        option.map.emplace_back(std::move(key), ReadScalar(",}"));
      });
    } else {
      option.scalar = ReadScalar(",");
    }
    return option;
  }

  std::string_view remaining_;
};

}  // namespace

StageSyntax ParseStageSyntax(std::string_view text) { return StageSyntaxParser(text).Read(); }

}  // namespace hivize
