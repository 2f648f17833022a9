#include "hiveql/syntax/quote.h"

#include <fmt/format.h>

#include "core/base/string_util.h"

namespace hivize::hiveql {

std::string QuoteName(std::string_view name) { return QuoteString(name, '`'); }

std::string QuoteHiveString(std::string_view value) { return "'" + EscapeString(value) + "'"; }

std::string EscapeString(std::string_view value) {
  std::string escaped;
  for (const unsigned char c : value) {
    if (c == '\\') {
      escaped += "\\\\";
    } else if (c < ' ' || c == '\'' || c == '"' || c == ';' || c == '{') {
      // Octal escapes, because each client has its own rules for splitting a script.
      escaped += fmt::format("\\{:03o}", c);
    } else {
      escaped += static_cast<char>(c);
    }
  }
  return escaped;
}

}  // namespace hivize::hiveql
