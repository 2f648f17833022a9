#include "core/base/percent_encoding.h"

#include <arrow/util/utf8.h>
#include <fmt/format.h>

#include <array>
#include <bit>
#include <cstdint>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace hivize {
namespace {

constexpr std::array<int8_t, 256> kHexValues = [] {
  std::array<int8_t, 256> values{};
  values.fill(-1);
  for (int8_t digit = 0; digit < 16; ++digit) {
    values["0123456789abcdef"[digit]] = values["0123456789ABCDEF"[digit]] = digit;
  }
  return values;
}();

int DecodeHexDigit(char digit) { return kHexValues[static_cast<uint8_t>(digit)]; }

struct PercentDecodeResult {
  char* end;
  bool has_invalid_escape = false;
};

PercentDecodeResult DecodeBytewise(std::string_view text, char* out) {
  PercentDecodeResult decoded{out};
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '%' && StartsWithPercentEscape(text.substr(i))) {
      *decoded.end++ = static_cast<char>(DecodeHexDigit(text[i + 1]) * 16 + DecodeHexDigit(text[i + 2]));
      i += 2;
    } else {
      decoded.has_invalid_escape |= text[i] == '%';
      *decoded.end++ = text[i];
    }
  }
  return decoded;
}

#ifdef __x86_64__

// Maps each 8-bit mask to the indices of its set bits, one per byte.
constexpr std::array<uint64_t, 256> kSetBitIndices = [] {
  std::array<uint64_t, 256> indices{};
  for (int bits = 0; bits < 256; ++bits) {
    for (int index = 7; index >= 0; --index) {
      if ((bits >> index & 1) != 0) indices[bits] = indices[bits] << 8 | index;
    }
  }
  return indices;
}();

using ByteVector = uint8_t __attribute__((vector_size(32)));

[[gnu::target("avx2")]] ByteVector LoadByteVector(const char* source) {
  return ByteVector(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(source)));
}

// Returns a value above 15 for each byte that is not a hexadecimal digit.
[[gnu::target("avx2")]] ByteVector DecodeHexDigits(ByteVector text) {
  const ByteVector digit = text - '0';
  const auto letter = _mm256_adds_epu8(__m256i((text | 0x20) - 'a'), _mm256_set1_epi8(10));
  return ByteVector(_mm256_min_epu8(__m256i(digit | ByteVector(digit > 9)), letter));
}

// Stores those of the first eight `bytes` whose bits are set in `selection`, and returns the new end.
[[gnu::target("avx2")]] char* StoreSelectedBytes(__m128i bytes, uint8_t selection, char* out) {
  const __m128i indices = _mm_cvtsi64_si128(static_cast<int64_t>(kSetBitIndices[selection]));
  _mm_storel_epi64(reinterpret_cast<__m128i*>(out), _mm_shuffle_epi8(bytes, indices));
  return out + std::popcount(selection);
}

// Decodes without branches: replaces each % with the decoded byte, and then removes the digits. A policy log
// has about forty escapes per line at irregular offsets, where mispredictions would dominate the parsing.
[[gnu::target("avx2")]] PercentDecodeResult DecodeWithAvx2(std::string_view text, char* out) {
  uint32_t invalid_escapes = 0;
  uint64_t digits = 0;  // The mask can extend into the next vector.
  for (size_t offset = 0; offset < text.size(); offset += sizeof(ByteVector)) {
    const char* source = text.data() + offset;
    const uint32_t valid_mask = (uint64_t{1} << std::min(text.size() - offset, sizeof(ByteVector))) - 1;
    const ByteVector bytes = LoadByteVector(source);
    const ByteVector high = DecodeHexDigits(LoadByteVector(source + 1));
    const ByteVector low = DecodeHexDigits(LoadByteVector(source + 2));
    const auto is_percent = __m256i(bytes == '%');
    const uint64_t percents = _mm256_movemask_epi8(is_percent) & valid_mask;
    invalid_escapes |= percents & _mm256_movemask_epi8(__m256i((high | low) > 15));
    digits = digits >> sizeof(ByteVector) | percents << 1 | percents << 2;

    const uint32_t selection = valid_mask & ~digits;
    const __m256i decoded_bytes = _mm256_blendv_epi8(__m256i(bytes), __m256i(high << 4 | low), is_percent);
    const __m128i front = _mm256_castsi256_si128(decoded_bytes);
    const __m128i back = _mm256_extracti128_si256(decoded_bytes, 1);
    out = StoreSelectedBytes(front, selection, out);
    out = StoreSelectedBytes(_mm_srli_si128(front, 8), selection >> 8, out);
    out = StoreSelectedBytes(back, selection >> 16, out);
    out = StoreSelectedBytes(_mm_srli_si128(back, 8), selection >> 24, out);
  }
  const bool ends_in_escape = text.ends_with('%') || (text.size() > 1 && text[text.size() - 2] == '%');
  return {out, invalid_escapes != 0 || ends_in_escape};
}

#endif

PercentDecodeResult DecodeWithCpuDispatch(std::string_view text, char* out) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return DecodeWithAvx2(text, out);
#endif
  return DecodeBytewise(text, out);
}

}  // namespace

bool StartsWithPercentEscape(std::string_view text) {
  return text.size() >= 3 && text[0] == '%' && DecodeHexDigit(text[1]) >= 0 && DecodeHexDigit(text[2]) >= 0;
}

std::string DecodePercent(std::string_view text) {
  std::string decoded_bytes(text.size(), 0);
  decoded_bytes.resize(DecodeBytewise(text, decoded_bytes.data()).end - decoded_bytes.data());
  return decoded_bytes;
}

char* DecodePercentPadded(std::string_view text, char* out) {
  const PercentDecodeResult decoded = DecodeWithCpuDispatch(text, out);
  return decoded.has_invalid_escape ? nullptr : decoded.end;
}

std::string EncodeInvalidUtf8(std::string_view bytes) {
  arrow::util::InitializeUTF8();
  if (arrow::util::ValidateUTF8(bytes)) return std::string(bytes);
  std::string text;
  while (!bytes.empty()) {
    const auto first = static_cast<uint8_t>(bytes[0]);
    const std::string_view character = bytes.substr(0, std::max(1, std::countl_one(first)));
    const bool is_valid = arrow::util::ValidateUTF8(character);
    text += is_valid ? std::string(character) : fmt::format("%{:02X}", first);
    bytes.remove_prefix(is_valid ? character.size() : 1);
  }
  return text;
}

}  // namespace hivize
