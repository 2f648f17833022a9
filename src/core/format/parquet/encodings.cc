#include "core/format/parquet/encodings.h"

#include <algorithm>
#include <array>
#include <bit>

#include "core/base/bytes.h"

namespace hivize {
namespace {

constexpr size_t kMaxVarintBytes = 10;

uint8_t* PutVarint(uint8_t* out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<uint8_t>(value | 0x80);
  *out++ = static_cast<uint8_t>(value);
  return out;
}

uint8_t* PutZigZag(uint8_t* out, int64_t value) {
  return PutVarint(out, (static_cast<uint64_t>(value) << 1) ^ static_cast<uint64_t>(value >> 63));
}

// Packs eight values into kWidth bytes, and may overwrite the next eight bytes. A constant width makes every
// shift a constant.
template <class T, int kWidth>
void BitPackGroup(const T* values, uint8_t* out) {
  std::array<uint64_t, kWidth / 8 + 2> words{};
#pragma GCC unroll 8
  for (int i = 0; i < 8; ++i) {
    const int word = i * kWidth / 64;
    const int shift = i * kWidth % 64;
    words[word] |= uint64_t{values[i]} << shift;
    if (shift + kWidth > 64) words[word + 1] |= uint64_t{values[i]} >> ((64 - shift) % 64);
  }
#pragma GCC unroll 8
  for (int word = 0; word < (kWidth + 7) / 8; ++word) StoreUnaligned(out + 8 * word, words[word]);
}

template <class T, int kWidth>
void BitPackGroups(const T* values, size_t group_count, uint8_t* out) {
  for (size_t group = 0; group < group_count; ++group) {
    BitPackGroup<T, kWidth>(values + 8 * group, out + kWidth * group);
  }
}

// Packs `group_count` groups of eight values at `width` bits each. Returns the end of the output.
template <class T>
uint8_t* BitPack(const T* values, size_t group_count, int width, uint8_t* out) {
  static constexpr auto kPackers = []<int... kWidths>(std::integer_sequence<int, kWidths...>) {
    return std::array{&BitPackGroups<T, kWidths>...};
  }(std::make_integer_sequence<int, 8 * sizeof(T) + 1>{});
  assert(width >= 0 && width < std::ssize(kPackers));
  kPackers[width](values, group_count, out);
  return out + group_count * width;
}

template <class T>
HIVIZE_HOT void EncodeDeltaBinaryPacked(std::span<const T> values, Bytes& bytes) {
  using Signed = std::make_signed_t<T>;
  constexpr size_t kMiniblockSize = 32;
  constexpr size_t kMiniblockCount = 4;
  constexpr size_t kBlockSize = kMiniblockSize * kMiniblockCount;
  const size_t block_count = values.size() / kBlockSize + 1;
  uint8_t* out = bytes.Extend(4 * kMaxVarintBytes +
                              block_count * (kMaxVarintBytes + kMiniblockCount + kBlockSize * sizeof(T)));
  for (const size_t header : {kBlockSize, kMiniblockCount, values.size()}) out = PutVarint(out, header);
  out = PutZigZag(out, values.empty() ? 0 : static_cast<Signed>(values[0]));

  std::array<T, kBlockSize> deltas;
  for (size_t start = 1; start < values.size(); start += kBlockSize) {
    const size_t count = std::min(kBlockSize, values.size() - start);
    Signed min_delta = std::numeric_limits<Signed>::max();
    for (size_t i = 0; i < count; ++i) {
      deltas[i] = values[start + i] - values[start + i - 1];
      min_delta = std::min(min_delta, static_cast<Signed>(deltas[i]));
    }
    std::fill(deltas.begin() + count, deltas.end(), min_delta);
    uint8_t* widths = PutZigZag(out, min_delta);
    out = widths + kMiniblockCount;
    for (size_t miniblock = 0; miniblock < kMiniblockCount; ++miniblock) {
      T* miniblock_deltas = deltas.data() + miniblock * kMiniblockSize;
      T bits = 0;
      for (size_t i = 0; i < kMiniblockSize; ++i) bits |= miniblock_deltas[i] -= static_cast<T>(min_delta);
      widths[miniblock] = std::bit_width(bits);
      out = BitPack(miniblock_deltas, kMiniblockSize / 8, widths[miniblock], out);
    }
  }
  bytes.TruncateAt(out);
}

uint8_t* PutBitPackedRun(const uint32_t* indices, size_t group_count, int width, uint8_t* out) {
  return group_count == 0 ? out : BitPack(indices, group_count, width, PutVarint(out, group_count << 1 | 1));
}

}  // namespace

void EncodeVarint(uint64_t value, Bytes& out) {
  out.TruncateAt(PutVarint(out.Extend(kMaxVarintBytes), value));
}

void EncodeZigZag(int64_t value, Bytes& out) {
  out.TruncateAt(PutZigZag(out.Extend(kMaxVarintBytes), value));
}

void EncodeDeltas(std::span<const uint32_t> values, Bytes& out) { EncodeDeltaBinaryPacked(values, out); }
void EncodeDeltas(std::span<const uint64_t> values, Bytes& out) { EncodeDeltaBinaryPacked(values, out); }

void EncodeDictionaryIndices(std::span<const uint32_t> indices, uint32_t entry_count, Bytes& bytes) {
  assert(std::ranges::all_of(indices, [&](uint32_t index) { return index < entry_count; }));
  const int width = std::bit_width(std::max(entry_count, 2U) - 1);
  // An RLE run must save more bytes than the two run headers that it adds.
  const size_t min_rle_run_length = width <= 2 ? 32 : width <= 4 ? 16 : 8;
  uint8_t* out = bytes.Extend(1 + (indices.size() / 8 + 2) * (width + kMaxVarintBytes));
  *out++ = width;

  size_t bit_packed_begin = 0;
  size_t position = 0;
  while (position + 8 <= indices.size()) {
    size_t end = position + 1;
    if (indices[position] == indices[position + 7]) {
      const uint64_t pair = indices[position] * 0x100000001ULL;
      const auto compare_pair = [&](size_t i) {
        return LoadUnaligned<uint64_t>(reinterpret_cast<const uint8_t*>(&indices[i])) ^ pair;
      };
      // Compares eight indices at a time, so that random indices cost one branch.
      end = position;
      while (end + 8 <= indices.size() &&
             (compare_pair(end) | compare_pair(end + 2) | compare_pair(end + 4) | compare_pair(end + 6)) == 0)
        end += 8;
      while (end > position && end < indices.size() && indices[end] == indices[position]) ++end;
    }
    if (end - position < min_rle_run_length) {
      position += 8;
      continue;
    }
    out = PutBitPackedRun(&indices[bit_packed_begin], (position - bit_packed_begin) / 8, width, out);
    out = PutVarint(out, (end - position) << 1);
    StoreUnaligned(out, indices[position]);
    out += (width + 7) / 8;
    bit_packed_begin = position = end;
  }
  out = PutBitPackedRun(indices.data() + bit_packed_begin, (position - bit_packed_begin) / 8, width, out);
  if (position < indices.size()) {
    std::array<uint32_t, 8> last_group{};
    std::ranges::copy(indices.subspan(position), last_group.begin());
    out = PutBitPackedRun(last_group.data(), 1, width, out);
  }
  bytes.TruncateAt(out);
}

void EncodeValidity(const uint8_t* validity, int64_t row_count, Bytes& bytes) {
  const int64_t bitmap_size = (row_count + 7) / 8;
  uint8_t* const size_field = bytes.Extend(sizeof(uint32_t) + kMaxVarintBytes + bitmap_size);
  uint8_t* out = size_field + sizeof(uint32_t);
  if (validity == nullptr) {
    out = StoreUnaligned<uint8_t>(PutVarint(out, row_count << 1), 1);
  } else {
    // Bit-packed levels of width 1 are identical to the validity bitmap.
    out = std::copy_n(validity, bitmap_size, PutVarint(out, bitmap_size << 1 | 1));
  }
  StoreUnaligned<uint32_t>(size_field, out - size_field - sizeof(uint32_t));
  bytes.TruncateAt(out);
}

}  // namespace hivize
