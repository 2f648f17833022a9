#pragma once

#include <parquet/exception.h>

#include <cstdint>
#include <span>

#include "core/base/buffer.h"

// Parquet's integer encodings. Each encoder appends to `out`. Arrow's encoders write one value at a time, and
// are several times slower.
namespace hivize {

void EncodeVarint(uint64_t value, Bytes& out);
void EncodeZigZag(int64_t value, Bytes& out);

// Encodes `values` as DELTA_BINARY_PACKED. Deltas wrap around, so signed values may be passed as unsigned.
void EncodeDeltas(std::span<const uint32_t> values, Bytes& out);
void EncodeDeltas(std::span<const uint64_t> values, Bytes& out);

// Encodes `indices` as RLE_DICTIONARY. Requires: every index is less than `entry_count`.
void EncodeDictionaryIndices(std::span<const uint32_t> indices, uint32_t entry_count, Bytes& out);

// Encodes the definition levels of a flat optional column, preceded by their size. `validity` is a bitmap, or
// null if no row is NULL.
void EncodeValidity(const uint8_t* validity, int64_t row_count, Bytes& out);

// Decodes a varint from the bytes that `read_byte()` returns. Throws ParquetException if it is too long.
uint64_t DecodeVarint(auto read_byte) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = read_byte();
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  throw parquet::ParquetException("a varint has more than 64 bits");
}

}  // namespace hivize
