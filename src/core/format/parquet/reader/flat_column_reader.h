#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "core/format/parquet/reader/parquet_reader.h"

namespace hivize {

// A text column whose dictionary page is no larger than this is read as a dictionary array.
inline constexpr int64_t kMaxSmallDictionaryBytes = 256 * kKiB;

// Reads one flat column chunk of numbers or text with Parquet's value decoders, as its storage type or text
// dictionaries. Arrow's reader spends more time on levels and builders than on values, above all with NULLs.
class FlatColumnReader {
 public:
  virtual ~FlatColumnReader() = default;

  // Skips the first `row_count` rows, decoding at most `batch_row_count` at a time. Call it before ReadRows.
  virtual void SkipRows(int64_t row_count, int64_t batch_row_count) = 0;
  // Reads the next `row_count` rows. Throws if fewer remain.
  virtual std::shared_ptr<arrow::ArrayData> ReadRows(int64_t row_count) = 0;
  virtual bool IsAtEnd() = 0;
};

// Opens `chunk`, whose Arrow type is `type`. Returns null if only Arrow's reader supports it.
std::unique_ptr<FlatColumnReader> OpenFlatColumnReader(const ColumnChunkRef& chunk, const TypePtr& type);

}  // namespace hivize
