// Feeds arbitrary bytes to the lexer and to the script functions that use it.

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/base/string_util.h"
#include "fuzz/require.h"
#include "hiveql/syntax/lexer.h"
#include "hiveql/syntax/parameters.h"
#include "hiveql/syntax/quote.h"
#include "hiveql/syntax/script.h"
#include "hiveql/syntax/shell_escape.h"

namespace hivize::hiveql {
namespace {

void CheckAsValue(const std::string& value) {
  const std::string literal = QuoteHiveString(value);
  Require(Tokenize(literal).size() == 2 && Tokenize(literal)[0].GetValue() == value,
          "a quoted string round-trips");
  Require(Tokenize(QuoteName(value))[0].GetValue() == ToLowercase(value), "a quoted name round-trips");
  const std::string substituted = SubstituteParameters("select \"@v\"", {{"v", value}}, {});
  Require(Tokenize(substituted).size() == 3 && !FindShellEscape(substituted),
          "a parameter stays inside its literal");
}

void CheckAsScript(const std::string& script) {
  size_t end = 0;
  size_t token_count = 0;
  for (const Token& token : Tokenize(script)) {
    Require(token.offset >= end && script.substr(token.offset, token.text.size()) == token.text,
            "tokens are parts of the text, in order");
    Require(token.GetValue().size() <= token.text.size(), "no value is longer than its source text");
    end = token.end_offset();
    token_count += token.kind != TokenKind::kEnd && !token.Is(";") ? 1 : 0;
  }
  for (const std::string& statement : SplitScript(script)) {
    token_count -= Tokenize(statement).size() - 1;
    ClassifyStatement(statement);
  }
  Require(token_count == 0, "splitting loses only semicolons");
  FindShellEscape(script);
  SubstituteParameters(script, {{"date", "it's"}, {"n", "-1"}}, {});
}

}  // namespace
}  // namespace hivize::hiveql

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(hivize::AsStringView(data, size));
  hivize::hiveql::CheckAsValue(text);
  try {
    hivize::hiveql::CheckAsScript(text);
  } catch (const hivize::Error& error) {
    hivize::Require(*error.what() != '\0', "an error has a message");
  }
  return 0;
}
