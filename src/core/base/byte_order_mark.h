#pragma once

#include <string_view>

namespace hivize {

inline constexpr std::string_view kByteOrderMark = "\uFEFF";

// Returns `text` without its leading UTF-8 byte order marks. Re-encoding a file can add a second one.
constexpr std::string_view SkipByteOrderMarks(std::string_view text) {
  while (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  return text;
}

}  // namespace hivize
