#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace hivize::hiveql {

enum class TokenKind {
  kWord,        // A keyword or an unquoted identifier.
  kQuotedName,  // In backticks.
  kString,      // In single or double quotes.
  kNumber,      // Includes the type suffix: 7, 1.5e3, 10L, 2.5BD.
  kSymbol,      // An operator, or any other character.
  kEnd,
};

struct Token {
  TokenKind kind;
  std::string_view text;  // A view into the source text.
  size_t offset;

  // Returns whether the token is the given keyword (case-insensitive) or symbol.
  bool Is(std::string_view word_or_symbol) const;
  bool IsAnyOf(std::initializer_list<std::string_view> words) const;
  bool IsName() const { return kind == TokenKind::kWord || kind == TokenKind::kQuotedName; }
  size_t end_offset() const { return offset + text.size(); }
  // Returns an identifier in lower case without backticks, a string unescaped, and any other token verbatim.
  std::string GetValue() const;
};

// Formats `offset` in `text` for an error message: "line 2, at 'form t'".
std::string FormatLocation(std::string_view text, size_t offset);

// Returns whether `c` is an ASCII letter, a digit, an underscore or a byte of a non-ASCII character.
bool IsWordByte(char c);

// Skips whitespace and comments. The last token is kEnd. Throws for an unterminated quote or comment.
std::vector<Token> Tokenize(std::string_view text);

// Reads the tokens of a statement in order. `text` must outlive the cursor. The Expect functions throw an
// error with the location if the next tokens do not match.
class TokenCursor {
 public:
  explicit TokenCursor(std::string_view text) : text_(text), tokens_(Tokenize(text)) {}

  // Returns a kEnd token past the end.
  const Token& Peek(size_t lookahead = 0) const;
  const Token& Next();
  bool AtEnd() const { return Peek().kind == TokenKind::kEnd; }

  // `phrase` is space-separated keywords and symbols, such as "if not exists". Accept consumes all or none.
  bool At(std::string_view phrase) const { return CountMatchingTokens(phrase) > 0; }
  bool Accept(std::string_view phrase);
  void Expect(std::string_view phrase);
  void ExpectEnd() const;

  // These return the token's GetValue(). Adjacent string literals are concatenated.
  std::string ExpectName();
  std::string ExpectString();
  // Returns a type name in lower case without spaces, such as "decimal(10,2)". Does not validate it.
  std::string ExpectType();
  // Consumes "(...)", and returns the text between the parentheses.
  std::string_view ExpectParenthesized();

  std::string_view remaining_text() const { return text_.substr(Peek().offset); }

  [[noreturn]] void FailExpecting(std::string_view expected) const;

 private:
  size_t CountMatchingTokens(std::string_view phrase) const;

  std::string_view text_;
  std::vector<Token> tokens_;
  size_t next_index_ = 0;
};

}  // namespace hivize::hiveql
