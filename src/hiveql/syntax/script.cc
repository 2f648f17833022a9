#include "hiveql/syntax/script.h"

#include "core/base/error.h"
#include "core/base/string_util.h"
#include "hiveql/syntax/lexer.h"

namespace hivize::hiveql {
namespace {

// Limits the exponential growth from variables that each reference another twice.
constexpr size_t kMaxExpansionBytes = 16 << 20;

std::string_view StripNamespace(std::string_view name) {
  for (const std::string_view prefix : {"hivevar:", "hiveconf:"}) {
    if (name.starts_with(prefix)) return name.substr(prefix.size());
  }
  return name;
}

}  // namespace

std::vector<std::string> SplitScript(std::string_view script) {
  std::vector<std::string> statements;
  const std::vector<Token> tokens = Tokenize(script);
  for (size_t first = 0, i = 0; i < tokens.size(); ++i) {
    if (!tokens[i].Is(";") && tokens[i].kind != TokenKind::kEnd) continue;
    if (i > first) {
      const size_t begin = tokens[first].offset;
      statements.emplace_back(script.substr(begin, tokens[i - 1].end_offset() - begin));
    }
    first = i + 1;
  }
  return statements;
}

StatementKind ClassifyStatement(std::string_view statement) {
  TokenCursor cursor(statement);
  if (cursor.Peek().IsAnyOf({"show", "describe", "desc", "explain"})) return StatementKind::kListing;
  if (cursor.Peek().IsAnyOf({"select", "values", "("})) return StatementKind::kQuery;
  if (!cursor.At("with") && !cursor.At("from")) return StatementKind::kOther;
  for (; !cursor.AtEnd(); cursor.Next()) {
    if (cursor.At("insert into") || cursor.At("insert overwrite")) return StatementKind::kOther;
  }
  return StatementKind::kQuery;
}

bool HasWriteStatement(std::string_view script) {
  for (const std::string& statement : SplitScript(script)) {
    const std::string keyword = ToLowercase(statement.substr(0, statement.find_first_of(" \t\r\n")));
    if (!ReturnsRows(statement) && keyword != "set" && keyword != "use") return true;
  }
  return false;
}

void Variables::RecordAssignment(std::string_view statement) {
  TokenCursor cursor(statement);
  if (!cursor.Accept("set")) return;
  const std::string_view setting = cursor.remaining_text();
  const size_t equals = setting.find('=');
  if (equals == std::string_view::npos) return;
  values_[std::string(StripNamespace(TrimWhitespace(setting.substr(0, equals))))] =
      Expand(TrimWhitespace(setting.substr(equals + 1)));
}

std::string Variables::Expand(std::string_view statement) const {
  std::string expanded;
  size_t reference_start = std::string::npos;
  for (const char c : statement) {
    if (c == '{' && expanded.ends_with('$')) reference_start = expanded.size() - 1;
    expanded += c;
    if (c != '}' || reference_start == std::string::npos) continue;
    const auto name =
        std::string_view(expanded).substr(reference_start + 2, expanded.size() - reference_start - 3);
    if (const auto found = values_.find(StripNamespace(name)); found != values_.end()) {
      expanded.replace(reference_start, std::string::npos, found->second);
    }
    reference_start = std::string::npos;
    if (expanded.size() > statement.size() + kMaxExpansionBytes) {
      Fail("variable expansion adds more than {} to a statement", FormatBytes(kMaxExpansionBytes));
    }
  }
  return expanded;
}

}  // namespace hivize::hiveql
