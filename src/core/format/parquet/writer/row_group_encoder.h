#pragma once

#include <list>
#include <map>
#include <memory>

#include "core/format/parquet/writer/arrow_fallback_encoder.h"
#include "core/format/parquet/writer/column_encoder.h"

namespace hivize {

// Encodes successive row groups. Not thread-safe.
class RowGroupEncoder {
 public:
  RowGroupEncoder(const WriterConfig& config, arrow::MemoryPool& pool);

  // Adds one page of rows. `columns` has one array for each field, with its storage type and an offset of 0.
  // Text may be a dictionary array with int32 indices.
  void AddPage(const arrow::ArrayDataVector& columns);

  int64_t row_count() const { return row_count_; }
  // Returns the approximate memory usage of the current row group.
  int64_t buffered_bytes() const;

  // Requires: row_count() > 0.
  EncodedRowGroup FinishRowGroup();

 private:
  EncoderContext context_;
  std::map<int, std::unique_ptr<ColumnEncoder>> encoders_;  // By field index.
  std::list<ArrowFallbackEncoder> fallback_encoders_;       // For the remaining fields.
  int64_t row_count_ = 0;
};

}  // namespace hivize
