#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "core/format/parquet/reader/parquet_reader.h"

// Iterators over the decoded pages of one flat column chunk, which bypass Arrow arrays. Each call returns the
// next non-empty page, which is valid until the next call. `file` must outlive the iterator.
namespace hivize {

// Reads an INT64 column. Values are multiplied by `scale` with wraparound, and NULL becomes `null_value`.
using Int64PageIterator = std::function<std::span<const int64_t>()>;
Int64PageIterator ReadInt64Pages(const ParquetReader& file, int row_group, int column, uint64_t scale,
                                 int64_t null_value);

// A page of text in the prefix-compressed form of DELTA_BYTE_ARRAY, whatever its encoding in the file: each
// value is a prefix of the previous value followed by a suffix. Sorted paths compress five to one.
struct TextPage {
  std::span<const uint32_t> prefix_sizes;  // One for each non-NULL value.
  const uint32_t* suffix_sizes;
  const uint8_t* suffixes;  // Concatenated, and followed by kPaddingBytes readable bytes.
  int64_t max_value_size;
  bool has_nulls;
};

using TextPageIterator = std::function<TextPage()>;
TextPageIterator ReadTextPages(const ParquetReader& file, int row_group, int column);

}  // namespace hivize
