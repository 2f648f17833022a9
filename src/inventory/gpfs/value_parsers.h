#pragma once

#include <array>
#include <bit>
#include <chrono>
#include <cstdint>

#include "core/base/bytes.h"

// Parses the integers and timestamps of a policy log. Each has one fixed format, so it can be parsed eight
// bytes at a time, several times as fast as with the general parsers. The text must be followed by a
// non-digit and then by a Buffer's padding. On success, a Consume function advances `text` past the value.
namespace hivize {

inline uint64_t LoadWord(const char* text) {
  return LoadUnaligned<uint64_t>(reinterpret_cast<const uint8_t*>(text));
}

// Returns a mask of the first `byte_count` bytes of a word, or of all eight.
inline uint64_t MakePrefixMask(size_t byte_count) {
  return byte_count < 8 ? (uint64_t{1} << 8 * byte_count) - 1 : ~uint64_t{0};
}

// Sets the top bit of the first byte of `word` that exceeds 9, and possibly of later bytes.
inline uint64_t FlagBytesOverNine(uint64_t word) {
  return (word | (word + 0x76 * kLowBitOfEachByte)) & 0x80 * kLowBitOfEachByte;
}

// Takes one digit's value per byte, and returns in each byte the two-digit number that starts there.
inline uint64_t CombineDigitPairs(uint64_t digits) { return digits * 10 + (digits >> 8); }

inline constexpr std::array<uint64_t, 9> kPowersOfTen = {1,       10,        100,        1'000,      10'000,
                                                         100'000, 1'000'000, 10'000'000, 100'000'000};

// Appends up to eight digits from `text` to `number`, and returns their count.
inline int ConsumeDigitWord(const char*& text, uint64_t& number) {
  uint64_t digits = LoadWord(text) ^ '0' * kLowBitOfEachByte;
  const int count = std::countr_zero(FlagBytesOverNine(digits)) / 8;
  if (count == 0) return 0;
  digits = CombineDigitPairs(digits << (64 - 8 * count)) & 0x00FF00FF00FF00FF;
  digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFF;
  number = number * kPowersOfTen[count] + static_cast<uint32_t>(digits * 10'000 + (digits >> 32));
  text += count;
  return count;
}

inline bool ConsumeUnsigned(const char*& text, int64_t& value) {
  const char* next = text;
  uint64_t number = 0;
  for (int words = 0; words < 3; ++words) {
    if (ConsumeDigitWord(next, number) < 8) break;
  }
  value = static_cast<int64_t>(number);
  if (next == text || next - text > 19 || value < 0) return false;
  text = next;
  return true;
}

inline bool ConsumeInteger(const char*& text, int64_t& value) {
  if (*text != '-') [[likely]] {
    return ConsumeUnsigned(text, value);
  }
  const char* next = text + 1;
  if (!ConsumeUnsigned(next, value)) return false;
  value = -value;
  text = next;
  return true;
}

// Parses YYYY-MM-DD HH:MM:SS[.ffffff] as microseconds since 1970.
inline bool ConsumeTimestamp(const char*& text, int64_t& value) {
  // If `text` matches the pattern, these hold the value of each digit, and zero for each punctuation byte.
  const uint64_t date = LoadWord(text) ^ LoadWord("0000-00-");
  const uint64_t day = (LoadWord(text + 8) ^ LoadWord("00 00:00")) & 0xFFFFFF;
  const uint64_t clock = LoadWord(text + 11) ^ LoadWord("00:00:00");
  const uint64_t punctuation = (date & 0xFF0000FF00000000) | (day & 0xFF0000) | (clock & 0x0000FF0000FF0000);
  if ((punctuation | FlagBytesOverNine(date) | FlagBytesOverNine(day) | FlagBytesOverNine(clock)) != 0)
    return false;

  const auto pair = [](uint64_t digits, int byte_index) -> int {
    return CombineDigitPairs(digits) >> 8 * byte_index & 0xFF;
  };
  const auto calendar = std::chrono::year(pair(date, 0) * 100 + pair(date, 2)) / pair(date, 5) / pair(day, 0);
  const int hour = pair(clock, 0);
  const int minute = pair(clock, 3);
  const int second = pair(clock, 6);
  if (!calendar.ok() || hour > 23 || minute > 59 || second > 59) return false;

  const char* next = text + sizeof("2020-01-31 23:59:59") - 1;
  uint64_t fraction = 0;
  if (*next == '.') {
    const int digits = ConsumeDigitWord(++next, fraction);
    if (digits == 0 || digits > 6) return false;
    fraction *= kPowersOfTen[6 - digits];
  }
  const int64_t days = std::chrono::sys_days(calendar).time_since_epoch().count();
  value = (((days * 24 + hour) * 60 + minute) * 60 + second) * 1'000'000 + static_cast<int64_t>(fraction);
  text = next;
  return true;
}

}  // namespace hivize
