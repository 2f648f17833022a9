#include "core/format/parquet/reader/page_decoding.h"

#include <arrow/util/bit_util.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>

#include "core/base/bytes.h"

namespace hivize {
namespace {

uint64_t ReadZigZag(PageCursor& cursor) {
  const uint64_t value = cursor.ReadVarint();
  return (value >> 1) ^ -(value & 1);
}

struct DeltaHeader {
  uint64_t miniblock_count;
  uint64_t miniblock_size;
  uint64_t value_count;
  uint64_t first_value;
};

DeltaHeader ReadDeltaHeader(PageCursor& cursor, uint64_t max_value_count) {
  const uint64_t block_size = cursor.ReadVarint();
  const uint64_t miniblock_count = cursor.ReadVarint();
  const uint64_t value_count = cursor.ReadVarint();
  if (block_size > INT32_MAX || miniblock_count == 0 || miniblock_count > block_size ||
      block_size / miniblock_count % 8 != 0 || value_count > max_value_count) {
    FailAsCorruptColumn("a page has an invalid delta header");
  }
  return {miniblock_count, block_size / miniblock_count, value_count, ReadZigZag(cursor)};
}

// Calls `visit(packed, width, min_delta, delta_count)` for each miniblock after `header`.
void VisitMiniblocks(PageCursor& cursor, const DeltaHeader& header, auto visit) {
  for (uint64_t index = 1; index < header.value_count;) {
    const uint64_t min_delta = ReadZigZag(cursor);
    for (const size_t width : cursor.ReadBytes(header.miniblock_count)) {
      if (index >= header.value_count) return;
      if (width > 64) FailAsCorruptColumn("a page has an invalid bit width");
      visit(cursor.ReadBytes(header.miniblock_size * width / 8).data(), width, min_delta,
            std::min(header.miniblock_size, header.value_count - index));
      index += header.miniblock_size;
    }
  }
}

// Returns the last value. Reads up to 16 bytes past the miniblock `packed`.
template <class T>
uint64_t AccumulateDeltas(const uint8_t* packed, size_t width, uint64_t min_delta, uint64_t value,
                          std::span<T> values) {
  const uint64_t mask = width == 64 ? ~uint64_t{0} : (uint64_t{1} << width) - 1;
  const auto accumulate = [&](auto word) {
    static_assert(sizeof(word) <= kPaddingBytes);
#pragma GCC unroll 8
    for (size_t i = 0; i < values.size(); ++i) {
      const uint64_t bits = LoadUnaligned<decltype(word)>(packed + i * width / 8) >> (i * width % 8);
      values[i] = value += min_delta + (bits & mask);
    }
  };
  width <= 56 ? accumulate(uint64_t{}) : accumulate(__uint128_t{});
  return value;
}

}  // namespace

void FailAsCorruptColumn(std::string_view reason) {
  throw parquet::ParquetException("corrupt column chunk: ", reason);
}

void DecodeValidity(std::span<const uint8_t> levels, int64_t row_count, Bytes& validity) {
  validity.Resize((row_count + 7) / 8);
  PageCursor cursor(levels);
  for (int64_t row = 0, count = 0; row < row_count; row += count) {
    const uint64_t header = cursor.ReadVarint();
    count = std::min<uint64_t>(header >> 1, row_count - row);
    if ((header & 1) != 0) {
      count = std::min(8 * count, row_count - row);
      arrow::internal::CopyBitmap(cursor.ReadBytes((count + 7) / 8).data(), 0, count, validity.data(), row);
    } else {
      arrow::bit_util::SetBitsTo(validity.data(), row, count, cursor.ReadBytes(1)[0] != 0);
    }
  }
}

template <class T>
void DecodeDeltas(PageCursor& cursor, int64_t count, Buffer<T>& values) {
  const DeltaHeader header = ReadDeltaHeader(cursor, count);
  if (header.value_count != count) FailAsCorruptColumn("a page has fewer values than non-NULL rows");
  uint64_t value = header.first_value;
  T* out = values.Resize(count);
  if (count > 0) *out++ = value;
  VisitMiniblocks(cursor, header, [&](const uint8_t* packed, size_t width, uint64_t min_delta, size_t size) {
    value = AccumulateDeltas(packed, width, min_delta, value, std::span(out, size));
    out += size;
  });
}

template void DecodeDeltas(PageCursor&, int64_t, Buffer<uint32_t>&);
template void DecodeDeltas(PageCursor&, int64_t, Buffer<int64_t>&);

void CheckDeltaLengthCounts(parquet::Encoding::type encoding, std::span<const uint8_t> values,
                            int64_t row_count) {
  PageCursor cursor(values);
  const bool has_prefixes = encoding == parquet::Encoding::DELTA_BYTE_ARRAY;
  if (has_prefixes) VisitMiniblocks(cursor, ReadDeltaHeader(cursor, row_count), [](auto... /*miniblock*/) {});
  if (has_prefixes || encoding == parquet::Encoding::DELTA_LENGTH_BYTE_ARRAY)
    ReadDeltaHeader(cursor, row_count);
}

}  // namespace hivize
