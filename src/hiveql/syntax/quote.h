#pragma once

#include <string>
#include <string_view>

namespace hivize::hiveql {

// Encloses `name` in backticks, so that any identifier is valid, including a reserved word.
std::string QuoteName(std::string_view name);

// Returns a single-line string literal that contains no statement terminator and no ${variable}.
std::string QuoteHiveString(std::string_view value);
// Returns QuoteHiveString(value) without the enclosing quotes, for use in single or double quotes.
std::string EscapeString(std::string_view value);

}  // namespace hivize::hiveql
