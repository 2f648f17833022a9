#pragma once

#include <parquet/types.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "core/base/buffer.h"
#include "core/format/parquet/encodings.h"

// Decoders for the untrusted content of a page. They throw parquet::ParquetException if it is corrupt.
namespace hivize {

[[noreturn]] void FailAsCorruptColumn(std::string_view reason);

// A bounds-checked read position in a page.
class PageCursor {
 public:
  explicit PageCursor(std::span<const uint8_t> bytes) : bytes_(bytes) {}

  std::span<const uint8_t> remaining_bytes() const { return bytes_; }

  std::span<const uint8_t> ReadBytes(uint64_t size) {
    if (size > bytes_.size()) FailAsCorruptColumn("a page is truncated");
    return std::exchange(bytes_, bytes_.subspan(size)).first(size);
  }

  uint64_t ReadVarint() {
    return DecodeVarint([&] { return ReadBytes(1)[0]; });
  }

 private:
  std::span<const uint8_t> bytes_;
};

// Decodes the RLE definition levels of `row_count` rows of a flat column into the bitmap `validity`. `levels`
// excludes the size prefix.
void DecodeValidity(std::span<const uint8_t> levels, int64_t row_count, Bytes& validity);

// Decodes `count` DELTA_BINARY_PACKED values into `values`, and advances `cursor` past them. Arrow's decoder
// is slower, and does not report where the values end. T is uint32_t or int64_t. Requires: kPaddingBytes
// readable bytes follow the page.
template <class T>
void DecodeDeltas(PageCursor& cursor, int64_t count, Buffer<T>& values);

// Throws if `values`, in a delta encoding of byte arrays, declares more than `row_count` lengths. Arrow's
// decoders allocate memory for the declared count before they read any value.
void CheckDeltaLengthCounts(parquet::Encoding::type encoding, std::span<const uint8_t> values,
                            int64_t row_count);

}  // namespace hivize
