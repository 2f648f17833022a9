#include "hiveql/syntax/parameters.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <vector>

#include "core/base/error.h"
#include "core/base/string_util.h"
#include "core/base/word_matching.h"
#include "hiveql/syntax/lexer.h"
#include "hiveql/syntax/quote.h"

namespace hivize::hiveql {
namespace {

using Parameters = std::map<std::string, std::string>;

// Returns the name after the '@' at the start of `rest`.
std::string ReadParameterName(std::string_view rest) {
  return {rest.begin() + 1, std::find_if_not(rest.begin() + 1, rest.end(), IsWordCharacter)};
}

std::string SubstituteInQuotes(const Token& token, const Parameters& parameters) {
  const std::string_view text = token.text;
  const bool is_string = token.kind == TokenKind::kString;
  std::string result;
  bool in_word = false;  // user@example.org contains no parameter, but sales_@region does.
  for (size_t i = 0; i < text.size(); ++i) {
    const bool starts_name = text[i] == '@' && !in_word;
    const auto found = starts_name ? parameters.find(ReadParameterName(text.substr(i))) : parameters.end();
    in_word = IsWordCharacter(text[i]) && text[i] != '_';
    if (found == parameters.end()) {
      result += text[i];
      if (is_string && text[i] == '\\') result += text[++i];
    } else {
      result += is_string ? EscapeString(found->second) : ReplaceAll(found->second, "`", "``");
      i += found->first.size();
    }
  }
  return result;
}

void RejectUndefinedParameters(std::string_view script, const Parameters& parameters) {
  for (const Token& token : Tokenize(script)) {
    const std::string name = token.Is("@") ? ReadParameterName(script.substr(token.offset)) : "";
    if (name.empty()) continue;
    std::vector<std::string> defined_names;
    for (const auto& parameter : parameters) defined_names.push_back("@" + parameter.first);
    Fail(
        "parameter @{} has no value; define it with params:{{'{}':'...'}}{}", name, name,
        defined_names.empty() ? "" : fmt::format(" (defined parameters: {})", FormatNameList(defined_names)));
  }
}

}  // namespace

std::string SubstituteParameters(std::string_view script, const Parameters& parameters,
                                 std::chrono::system_clock::time_point now) {
  std::string result;
  size_t copied_bytes = 0;
  for (const Token& token : Tokenize(script)) {
    if (token.kind == TokenKind::kString || token.kind == TokenKind::kQuotedName) {
      result += script.substr(copied_bytes, token.offset - copied_bytes);
      result += SubstituteInQuotes(token, parameters);
      copied_bytes = token.end_offset();
    } else if (token.Is("@")) {
      const auto found = parameters.find(ReadParameterName(script.substr(token.offset)));
      if (found == parameters.end()) continue;
      result += script.substr(copied_bytes, token.offset - copied_bytes);
      // 1-@n must not become a comment when n is negative.
      if (result.ends_with('-') && found->second.starts_with('-')) result += ' ';
      result += found->second;
      copied_bytes = token.end_offset() + found->first.size();
    }
  }
  result += script.substr(copied_bytes);
  RejectUndefinedParameters(result, parameters);
  const std::tm utc = fmt::gmtime(std::chrono::system_clock::to_time_t(now));
  result = ReplaceAll(result, "$utc_date", fmt::format("{:%Y-%m-%d}", utc));
  return ReplaceAll(result, "$utc_time", fmt::format("{:%H:%M}", utc));
}

}  // namespace hivize::hiveql
