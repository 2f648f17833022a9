#pragma once

#include <string_view>
#include <vector>

namespace hivize {

// Splits `text` at each `separator`. Keeps empty parts, so the result is never empty.
inline std::vector<std::string_view> SplitString(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1)) {
    parts.push_back(text.substr(0, end));
  }
  parts.push_back(text);
  return parts;
}

}  // namespace hivize
