#include "hiveql/syntax/shell_escape.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/string_util.h"
#include "hiveql/syntax/lexer.h"
#include "hiveql/syntax/script.h"

namespace hivize::hiveql {
namespace {

using Finding = std::optional<std::string>;

bool IsSpace(unsigned char c) { return c <= ' '; }

// Returns whether `text` starts with `first`, whitespace and `second`, ignoring case.
bool StartsWithWords(std::string_view text, std::string_view first, std::string_view second) {
  if (!EqualsIgnoringCase(text.substr(0, first.size()), first)) return false;
  text.remove_prefix(first.size());
  const size_t space = std::ranges::find_if_not(text, IsSpace) - text.begin();
  return space > 0 && EqualsIgnoringCase(text.substr(space, second.size()), second);
}

// Ignores quotes and comments, because clients disagree on where they end.
Finding FindClientCommand(std::string_view text) {
  for (bool at_start = true; !text.empty(); text.remove_prefix(1)) {
    if (at_start) {
      if (text.starts_with('!') && !text.starts_with("!=")) return "'!'";
      if (StartsWithWords(text, "dfs", "-")) return "DFS";
      for (const std::string_view resource : {"JAR", "FILE", "ARCHIVE"}) {
        if (StartsWithWords(text, "add", resource)) return fmt::format("ADD {}", resource);
      }
    }
    const char c = text[0];
    at_start = c == ';' || c == '\n' || c == '\r' || (at_start && IsSpace(c));
  }
  return std::nullopt;
}

Finding FindUnsafeCommand(TokenCursor cursor) {
  if (cursor.At("!")) return "'!'";
  for (const std::string_view command : {"SOURCE", "COMPILE", "ADD", "DFS", "LOAD DATA LOCAL"}) {
    if (cursor.At(command)) return std::string(command);
  }
  if (cursor.Accept("set")) {
    const std::string_view assignment = cursor.remaining_text();
    const std::string name = ToLowercase(TrimWhitespace(assignment.substr(0, assignment.find('='))));
    if (name.contains('.') && (name.contains("hook") || name.contains("jar"))) return "SET " + name;
  } else if (cursor.Accept("create")) {
    cursor.Accept("or replace");
    if (cursor.At("function") || cursor.At("temporary function")) return "CREATE FUNCTION";
  }
  return std::nullopt;
}

Finding FindEscapeInStatement(std::string_view statement) {
  TokenCursor cursor(statement);
  if (Finding found = FindClientCommand(statement)) return found;
  if (Finding found = FindUnsafeCommand(cursor)) return found;
  while (!cursor.AtEnd()) {
    for (const std::string_view phrase : {"EXECUTE IMMEDIATE", "OVERWRITE LOCAL DIRECTORY"}) {
      if (cursor.At(phrase)) return std::string(phrase);
    }
    const Token& token = cursor.Next();
    if (token.Is("using") && cursor.Peek().kind == TokenKind::kString) return "TRANSFORM ... USING";
    if (!token.IsName() || !cursor.At("(")) continue;
    // identifier() can construct any of the other names.
    for (const std::string_view name :
         {"reflect", "reflect2", "try_reflect", "java_method", "in_file", "identifier"}) {
      if (token.GetValue() == name) return fmt::format("{}()", name);
    }
  }
  return std::nullopt;
}

}  // namespace

Finding FindShellEscape(std::string_view script) {
  if (Finding found = FindClientCommand(script)) return found;
  Variables variables;
  for (const std::string& statement : SplitScript(script)) {
    if (Finding found = FindEscapeInStatement(variables.Expand(statement))) return found;
    variables.RecordAssignment(statement);
  }
  return std::nullopt;
}

}  // namespace hivize::hiveql
