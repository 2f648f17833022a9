#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hivize {

// Converts only ASCII letters.
std::string ToLowercase(std::string_view text);
bool EqualsIgnoringCase(std::string_view a, std::string_view b);
// Removes leading and trailing spaces, tabs and line breaks.
std::string_view TrimWhitespace(std::string_view text);
// Replaces each occurrence of `pattern`, which must not be empty. Does not search the replacements.
std::string ReplaceAll(std::string_view text, std::string_view pattern, std::string_view replacement);
// Encloses `text` in `quote`, and doubles each `quote` in it.
std::string QuoteString(std::string_view text, char quote);
// Appends _2, _3 and so on to repeated `names`.
std::vector<std::string> DeduplicateNames(std::vector<std::string> names);

// Returns a hash that is equal on every machine and in every release. To hash several strings, pass the
// previous hash as `seed`.
uint64_t ComputeStableHash(std::string_view text, uint64_t seed = 0);

// Returns a string such as "1.5 GiB".
std::string FormatBytes(int64_t bytes);
// Returns a string such as "1,234,567".
std::string FormatCount(int64_t count);
// Returns a string such as "1 file" or "2,000 files".
std::string FormatCount(int64_t count, std::string_view singular, std::string_view plural);
// Formats a user's `value` for a message: quoted, escaped, and truncated if it is long.
std::string QuoteValue(std::string_view value);
// Joins `names` for a message, and truncates a long list: "a, b, c and 17 more".
std::string FormatNameList(const std::vector<std::string>& names);

}  // namespace hivize
