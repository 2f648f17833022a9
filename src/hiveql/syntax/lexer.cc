#include "hiveql/syntax/lexer.h"

#include <algorithm>
#include <charconv>
#include <optional>

#include "core/base/byte_order_mark.h"
#include "core/base/error.h"
#include "core/base/string_util.h"
#include "core/base/word_matching.h"

namespace hivize::hiveql {
namespace {

constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

// Also skips the invisible byte order marks and no-break spaces that editors and spreadsheets insert.
size_t GetWhitespaceLength(std::string_view rest) {
  if (rest.starts_with(kByteOrderMark)) return kByteOrderMark.size();
  if (rest.starts_with(kNoBreakSpace)) return kNoBreakSpace.size();
  return rest[0] == ' ' || (rest[0] >= '\t' && rest[0] <= '\r') ? 1 : 0;
}

size_t SkipWhitespaceAndComments(std::string_view text, size_t position) {
  while (position < text.size()) {
    const std::string_view rest = text.substr(position);
    if (const size_t space = GetWhitespaceLength(rest); space > 0) {
      position += space;
    } else if (rest.starts_with("--")) {
      position += std::min(rest.find_first_of("\r\n"), rest.size());
    } else if (rest.starts_with("/*")) {
      const size_t close = rest.find("*/", 2);
      if (close == std::string_view::npos) Fail("unterminated comment: {}", FormatLocation(text, position));
      position += close + 2;
    } else {
      break;
    }
  }
  return position;
}

size_t GetQuotedLength(std::string_view text, size_t start) {
  const char quote = text[start];
  for (size_t position = start + 1; position < text.size(); ++position) {
    if (quote == '`' ? text.substr(position).starts_with("``") : text[position] == '\\') {
      ++position;
    } else if (text[position] == quote) {
      return position + 1 - start;
    }
  }
  Fail("unterminated quote: {}", FormatLocation(text, start));
}

size_t GetWordLength(std::string_view rest) {
  size_t length = 0;
  while (length < rest.size() && IsWordByte(rest[length]) && GetWhitespaceLength(rest.substr(length)) == 0)
    ++length;
  return length;
}

// Returns 0 if `rest` does not start with a number. Identifiers may also start with digits: 2020_sales.
size_t GetNumberLength(std::string_view rest) {
  const auto skip_digits = [&](size_t position) {
    return std::min(rest.find_first_not_of("0123456789", position), rest.size());
  };
  size_t end = skip_digits(0);
  if (rest.substr(end).starts_with('.')) end = skip_digits(end + 1);
  if (end == 0 || rest.substr(0, end) == ".") return 0;
  if (end + 1 < rest.size() && (rest[end] == 'e' || rest[end] == 'E')) {
    const size_t exponent = end + (rest[end + 1] == '+' || rest[end + 1] == '-' ? 2 : 1);
    if (skip_digits(exponent) > exponent) end = skip_digits(exponent);
  }
  const std::string suffix = ToLowercase(rest.substr(end, GetWordLength(rest.substr(end))));
  for (const std::string_view known_suffix : {"", "y", "s", "l", "d", "f", "bd"}) {
    if (suffix == known_suffix) return end + suffix.size();
  }
  return 0;
}

Token ReadToken(std::string_view text, size_t start, bool follows_name) {
  const std::string_view rest = text.substr(start);
  const auto take = [&](TokenKind kind, size_t length) { return Token{kind, rest.substr(0, length), start}; };
  if (rest[0] == '`') return take(TokenKind::kQuotedName, GetQuotedLength(text, start));
  if (rest[0] == '\'' || rest[0] == '"') return take(TokenKind::kString, GetQuotedLength(text, start));
  if (const size_t length = follows_name ? 0 : GetNumberLength(rest)) return take(TokenKind::kNumber, length);
  if (const size_t length = GetWordLength(rest)) return take(TokenKind::kWord, length);
  for (const std::string_view symbol : {"<=>", "<=", ">=", "<>", "!=", "==", "||"}) {
    if (rest.starts_with(symbol)) return take(TokenKind::kSymbol, symbol.size());
  }
  return take(TokenKind::kSymbol, 1);
}

std::optional<uint32_t> ParseCodePoint(std::string_view text, size_t digit_count, int base) {
  uint32_t code = 0;
  if (text.size() < digit_count) return std::nullopt;
  const char* end = text.begin() + digit_count;
  return std::from_chars(text.begin(), end, code, base).ptr == end ? std::optional(code) : std::nullopt;
}

void AppendUtf8(uint32_t code, std::string& text) {
  constexpr uint32_t kLeadBytes[] = {0, 0xC0, 0xE0, 0xF0};
  const int continuation_count = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  text += static_cast<char>(kLeadBytes[continuation_count] | code >> (6 * continuation_count));
  for (int i = continuation_count - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> 6 * i & 0x3F));
}

// Decodes the escape sequence at the start of `rest`, after its backslash, into `value`. Returns its length.
size_t Unescape(std::string_view rest, std::string& value) {
  if (std::optional<uint32_t> code = rest[0] == 'u' ? ParseCodePoint(rest.substr(1), 4, 16) : std::nullopt) {
    size_t length = 5;
    const auto low = rest.substr(5).starts_with("\\u") ? ParseCodePoint(rest.substr(7), 4, 16) : std::nullopt;
    if (*code >> 10 == 0x36 && low && *low >> 10 == 0x37) {
      code = 0x10000 + ((*code & 0x3FF) << 10) + (*low & 0x3FF);
      length = 11;
    }
    if (*code >> 11 == 0x1B) code = '?';  // As Java encodes an unpaired surrogate.
    AppendUtf8(*code, value);
    return length;
  }
  if (const auto code = ParseCodePoint(rest, 3, 8); code && *code < 0x80) {
    value += static_cast<char>(*code);
    return 3;
  }
  constexpr std::string_view kEscapeLetters = "0bnrtZ";
  constexpr std::string_view kEscapedBytes("\0\b\n\r\t\x1A", 6);
  if (rest[0] == '%' || rest[0] == '_') value += '\\';  // LIKE interprets these escapes.
  const size_t letter = kEscapeLetters.find(rest[0]);
  value += letter == std::string_view::npos ? rest[0] : kEscapedBytes[letter];
  return 1;
}

}  // namespace

std::string FormatLocation(std::string_view text, size_t offset) {
  const std::string_view rest = text.substr(offset);
  return fmt::format("line {}, at {}", std::ranges::count(text.substr(0, offset), '\n') + 1,
                     rest.empty() ? "the end" : QuoteValue(rest.substr(0, rest.find('\n'))));
}

bool IsWordByte(char c) { return IsWordCharacter(c) || (c & 0x80) != 0; }

bool Token::Is(std::string_view word_or_symbol) const {
  return (kind == TokenKind::kWord || kind == TokenKind::kSymbol) && EqualsIgnoringCase(text, word_or_symbol);
}

bool Token::IsAnyOf(std::initializer_list<std::string_view> words) const {
  return std::ranges::any_of(words, [&](std::string_view word) { return Is(word); });
}

std::string Token::GetValue() const {
  if (kind == TokenKind::kWord) return ToLowercase(text);
  if (kind != TokenKind::kString && kind != TokenKind::kQuotedName) return std::string(text);
  const std::string_view inner = text.substr(1, text.size() - 2);
  if (kind == TokenKind::kQuotedName) return ToLowercase(ReplaceAll(inner, "``", "`"));
  std::string value;
  for (size_t i = 0; i < inner.size(); ++i) {
    if (inner[i] == '\\') {
      i += Unescape(inner.substr(i + 1), value);
    } else {
      value += inner[i];
    }
  }
  return value;
}

std::vector<Token> Tokenize(std::string_view text) {
  std::vector<Token> tokens;
  for (size_t end = 0, start = 0; (start = SkipWhitespaceAndComments(text, end)) < text.size();) {
    const bool follows_name = !tokens.empty() && tokens.back().IsName() && start == end;
    end = tokens.emplace_back(ReadToken(text, start, follows_name)).end_offset();
  }
  tokens.push_back({TokenKind::kEnd, text.substr(text.size()), text.size()});
  return tokens;
}

const Token& TokenCursor::Peek(size_t lookahead) const {
  return tokens_[std::min(next_index_ + lookahead, tokens_.size() - 1)];
}

const Token& TokenCursor::Next() {
  const Token& token = Peek();
  if (!AtEnd()) ++next_index_;
  return token;
}

size_t TokenCursor::CountMatchingTokens(std::string_view phrase) const {
  for (size_t count = 0;; ++count) {
    const size_t space = phrase.find(' ');
    if (!Peek(count).Is(phrase.substr(0, space))) return 0;
    if (space == std::string_view::npos) return count + 1;
    phrase.remove_prefix(space + 1);
  }
}

bool TokenCursor::Accept(std::string_view phrase) {
  const size_t count = CountMatchingTokens(phrase);
  next_index_ += count;
  return count > 0;
}

void TokenCursor::Expect(std::string_view phrase) {
  if (!Accept(phrase)) FailExpecting(QuoteValue(phrase));
}

void TokenCursor::ExpectEnd() const {
  if (!AtEnd()) FailExpecting("the end of the statement");
}

std::string TokenCursor::ExpectName() {
  if (!Peek().IsName()) FailExpecting("a name");
  return Next().GetValue();
}

std::string TokenCursor::ExpectString() {
  if (Peek().kind != TokenKind::kString) FailExpecting("a quoted string");
  std::string value;
  while (Peek().kind == TokenKind::kString) value += Next().GetValue();
  return value;
}

std::string TokenCursor::ExpectType() {
  if (Accept("double precision")) return "double";
  if (Peek().kind != TokenKind::kWord) FailExpecting("a type");
  std::string type = Next().GetValue();
  for (int depth = 0; depth > 0 || At("(") || At("<");) {
    if (AtEnd()) FailExpecting("the rest of the type");
    depth += (At("(") || At("<")) - (At(")") || At(">"));
    type += Next().GetValue();
    if (depth == 0) break;
  }
  return type;
}

std::string_view TokenCursor::ExpectParenthesized() {
  const size_t begin = Peek().end_offset();
  Expect("(");
  for (int depth = 1;; Next()) {
    if (AtEnd()) FailExpecting("')'");
    if (At("(")) ++depth;
    if (At(")") && --depth == 0) return text_.substr(begin, Next().offset - begin);
  }
}

void TokenCursor::FailExpecting(std::string_view expected) const {
  Fail("invalid or unsupported syntax, expected {}: {}", expected, FormatLocation(text_, Peek().offset));
}

}  // namespace hivize::hiveql
