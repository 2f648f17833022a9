#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hivize {

// Returns whether `c` is an ASCII letter, a digit or an underscore.
bool IsWordCharacter(char c);
// Returns whether `text` is not empty and has only word characters.
bool IsWord(std::string_view text);

// Detects the typographic quotes in text that was pasted from a word processor or a web page.
bool StartsWithCurlyQuote(std::string_view text);

// Counts the insertions, deletions, substitutions and adjacent transpositions that turn `a` into `b`.
size_t ComputeEditDistance(std::string_view a, std::string_view b);

// Returns the element of `choices` nearest to `word` by edit distance, if `word` could be a typo for it.
std::optional<std::string> FindClosestMatch(std::string_view word, const std::vector<std::string>& choices);

// Returns the hint for a message about an unknown `word`: "did you mean 'x'?", or else a list of `choices`.
std::string FormatSuggestion(std::string_view word, const std::vector<std::string>& choices);

}  // namespace hivize
