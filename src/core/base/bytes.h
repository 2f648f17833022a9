#pragma once

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

// Compiles a hot function for several x86-64 levels, of which the dynamic loader selects one. Sanitizer
// builds omit the clones, because the resolver runs before their runtime is initialized.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_ADDRESS__) && \
    !defined(__SANITIZE_THREAD__)
#define HIVIZE_HOT [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default"), gnu::flatten]]
#else
#define HIVIZE_HOT
#endif

namespace hivize {

static_assert(std::endian::native == std::endian::little);

template <class T>
T LoadUnaligned(const uint8_t* source) {
  T value;
  std::memcpy(&value, source, sizeof(T));
  return value;
}

// Returns the address after the stored value.
template <class T>
uint8_t* StoreUnaligned(uint8_t* destination, T value) {
  std::memcpy(destination, &value, sizeof(T));
  return destination + sizeof(T);
}

// Converts `value` to or from big-endian, in which numeric order equals byte-wise order.
template <class T>
T ToBigEndian(T value) {
  return std::byteswap(value);
}

inline const uint8_t* AsBytes(std::string_view text) { return reinterpret_cast<const uint8_t*>(text.data()); }

inline std::string_view AsStringView(const uint8_t* bytes, size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

// Copies `size` bytes and returns the end of the copy. Faster than memcpy for short ranges, but reads and
// writes up to 32 bytes past both ranges, which a Buffer's padding allows.
inline uint8_t* CopyPadded(uint8_t* destination, const uint8_t* source, size_t size) {
  assert(destination != nullptr && source != nullptr);  // Even a copy of 0 bytes accesses both.
  size_t copied_bytes = 0;
  do {
    std::memcpy(destination + copied_bytes, source + copied_bytes, 32);
    copied_bytes += 32;
  } while (copied_bytes < size);
  return destination + size;
}

// Returns the number of equal leading bytes, at most `limit`. Reads at most 32 bytes from the first mismatch.
inline size_t CountCommonPrefix(const uint8_t* a, const uint8_t* b, size_t limit) {
#ifdef __SSE2__
  // A 32-byte stride reduces branch mispredictions. The last iteration overlaps the previous one.
  const auto compare_16_bytes = [&](size_t offset) -> uint32_t {
    return _mm_movemask_epi8(
        _mm_cmpeq_epi8(LoadUnaligned<__m128i>(a + offset), LoadUnaligned<__m128i>(b + offset)));
  };
  for (size_t offset = 0; limit >= 32; offset = std::min(offset + 32, limit - 32)) {
    const size_t equal_bytes =
        std::countr_one(compare_16_bytes(offset) | compare_16_bytes(offset + 16) << 16);
    if (equal_bytes < 32 || offset + 32 == limit) return offset + equal_bytes;
  }
#endif
  size_t size = 0;
  for (; size + 8 <= limit; size += 8) {
    const uint64_t difference = LoadUnaligned<uint64_t>(a + size) ^ LoadUnaligned<uint64_t>(b + size);
    if (difference != 0) return size + std::countr_zero(difference) / 8;
  }
  while (size < limit && a[size] == b[size]) ++size;
  return size;
}

inline size_t CountCommonPrefix(std::string_view a, std::string_view b) {
  return CountCommonPrefix(AsBytes(a), AsBytes(b), std::min(a.size(), b.size()));
}

// Returns a mask in which bit i is set if `bytes[i]` equals `value`. Reads 64 bytes.
inline uint64_t ComputeMatchMask(const uint8_t* bytes, char value) {
  uint64_t mask = 0;
#ifdef __SSE2__
  for (int offset = 0; offset < 64; offset += 16) {
    mask |= static_cast<uint64_t>(_mm_movemask_epi8(
                _mm_cmpeq_epi8(LoadUnaligned<__m128i>(bytes + offset), _mm_set1_epi8(value))))
            << offset;
  }
#else
  for (int offset = 0; offset < 64; ++offset)
    mask |= uint64_t{bytes[offset] == static_cast<uint8_t>(value)} << offset;
#endif
  return mask;
}

inline constexpr uint64_t kLowBitOfEachByte = 0x0101010101010101;

// Convert between the lowest bits of eight bytes and one byte.
inline uint8_t PackBytesToBits(uint64_t bytes) {
  return (bytes & kLowBitOfEachByte) * 0x0102040810204080 >> 56;
}
inline uint64_t UnpackBitsToBytes(uint8_t bits) {
  return (((bits * kLowBitOfEachByte & 0x8040201008040201) + 0x7F7F7F7F7F7F7F7F) >> 7) & kLowBitOfEachByte;
}

// Calls `visit(width)`, with a constant for common widths, so that copies compile to single moves.
template <class Visit>
void DispatchOnWidth(size_t width, Visit visit) {
  switch (width) {
    case 1:
      return visit(std::integral_constant<size_t, 1>{});
    case 2:
      return visit(std::integral_constant<size_t, 2>{});
    case 4:
      return visit(std::integral_constant<size_t, 4>{});
    case 8:
      return visit(std::integral_constant<size_t, 8>{});
    case 16:
      return visit(std::integral_constant<size_t, 16>{});
    default:
      return visit(width);
  }
}

}  // namespace hivize
