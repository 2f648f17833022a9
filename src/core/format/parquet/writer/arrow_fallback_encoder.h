#pragma once

#include <parquet/arrow/writer.h>

#include <map>
#include <memory>
#include <vector>

#include "core/format/parquet/writer/column_encoder.h"

namespace hivize {

// Encodes columns of any type, including nested ones. Arrow's writer produces a Parquet file in memory, from
// which the column chunks are copied.
class ArrowFallbackEncoder {
 public:
  // Encodes the fields of the output schema at `field_indices`. Requires: all or none are stored as INT96.
  ArrowFallbackEncoder(std::vector<int> field_indices, const EncoderContext& context);

  // `columns` has an array for every field of the output schema.
  void AddPage(const arrow::ArrayDataVector& columns);
  int64_t buffered_bytes() const { return buffered_bytes_; }
  // Adds a chunk for each Parquet leaf column to `chunks`, under the index of its field.
  void FinishChunks(std::multimap<int, EncodedColumnChunk>& chunks);

 private:
  std::vector<int> field_indices_;
  SchemaPtr schema_;
  arrow::MemoryPool& pool_;
  std::shared_ptr<parquet::WriterProperties> properties_;
  int64_t buffered_bytes_ = 0;
  Bytes file_{pool_};
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
};

}  // namespace hivize
