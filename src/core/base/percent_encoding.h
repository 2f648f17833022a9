#pragma once

#include <string>
#include <string_view>

namespace hivize {

// Returns whether `text` starts with % and two hexadecimal digits.
bool StartsWithPercentEscape(std::string_view text);

// Replaces each %XX in `text` with its byte, and keeps any other %.
std::string DecodePercent(std::string_view text);

// Decodes `text` into `out` with SIMD. Returns the end of the output, or null if a % starts no valid escape.
// Requires: kPaddingBytes are accessible after `text`, and after `text.size()` bytes at `out`.
char* DecodePercentPadded(std::string_view text, char* out);

// Returns `bytes` as valid UTF-8, with %XX for each byte that is not part of a valid sequence.
std::string EncodeInvalidUtf8(std::string_view bytes);

}  // namespace hivize
