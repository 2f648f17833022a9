#include "core/base/word_matching.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/string_util.h"

namespace hivize {

size_t ComputeEditDistance(std::string_view a, std::string_view b) {
  std::vector distances(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      size_t& distance = distances[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      distance = std::min({distances[i - 1][j] + 1, distances[i][j - 1] + 1,
                           distances[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        distance = std::min(distance, distances[i - 2][j - 2] + 1);
      }
    }
  }
  return distances.back().back();
}

bool IsWordCharacter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

bool IsWord(std::string_view text) { return !text.empty() && std::ranges::all_of(text, IsWordCharacter); }

bool StartsWithCurlyQuote(std::string_view text) {
  constexpr std::array<std::string_view, 5> kQuotes = {"“", "”", "„", "‘", "’"};
  return std::ranges::any_of(kQuotes, [&](std::string_view quote) { return text.starts_with(quote); });
}

std::optional<std::string> FindClosestMatch(std::string_view word, const std::vector<std::string>& choices) {
  std::optional<std::string> closest;
  size_t min_distance = SIZE_MAX;
  for (const std::string& choice : choices) {
    const size_t max_distance = (choice.size() + 2) / 3;
    if (word.size() > choice.size() + max_distance) continue;
    const size_t distance = ComputeEditDistance(ToLowercase(word), ToLowercase(choice));
    if (distance > max_distance || distance >= min_distance) continue;
    closest = choice;
    min_distance = distance;
  }
  return closest;
}

std::string FormatSuggestion(std::string_view word, const std::vector<std::string>& choices) {
  if (const auto closest = FindClosestMatch(word, choices))
    return fmt::format("did you mean {}?", QuoteValue(*closest));
  return choices.empty() ? "none is defined" : "choose from " + FormatNameList(choices);
}

}  // namespace hivize
