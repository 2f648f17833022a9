#include "core/format/parquet/writer/row_group_encoder.h"

#include <arrow/array/data.h>

#include "core/format/parquet/stored_types.h"

namespace hivize {

RowGroupEncoder::RowGroupEncoder(const WriterConfig& config, arrow::MemoryPool& pool)
    : context_{config, pool} {
  std::vector<int> int96_fields;
  std::vector<int> other_fields;
  for (int index = 0; index < config.schema->num_fields(); ++index) {
    const arrow::Field& field = *config.schema->field(index);
    const bool is_int96 = GetStoredAs(field) == kInt96;
    auto encoder = is_int96 ? nullptr : MakeNumberEncoder(field, context_);
    if (!encoder) encoder = MakeTextEncoder(field, context_);
    if (encoder) {
      encoders_[index] = std::move(encoder);
    } else {
      (is_int96 ? int96_fields : other_fields).push_back(index);
    }
  }
  for (const std::vector<int>& fields : {other_fields, int96_fields}) {
    if (!fields.empty()) fallback_encoders_.emplace_back(fields, context_);
  }
}

void RowGroupEncoder::AddPage(const arrow::ArrayDataVector& columns) {
  assert(std::ssize(columns) == context_.config.schema->num_fields());
  for (const auto& [index, encoder] : encoders_) encoder->AddPage(*columns[index]);
  for (ArrowFallbackEncoder& encoder : fallback_encoders_) encoder.AddPage(columns);
  row_count_ += columns.front()->length;
}

int64_t RowGroupEncoder::buffered_bytes() const {
  int64_t bytes = 0;
  for (const auto& [index, encoder] : encoders_) bytes += encoder->buffered_bytes();
  for (const ArrowFallbackEncoder& encoder : fallback_encoders_) bytes += encoder.buffered_bytes();
  return bytes;
}

EncodedRowGroup RowGroupEncoder::FinishRowGroup() {
  assert(row_count_ > 0);
  std::multimap<int, EncodedColumnChunk> chunks;  // By field index.
  for (ArrowFallbackEncoder& encoder : fallback_encoders_) encoder.FinishChunks(chunks);
  for (const auto& [index, encoder] : encoders_) chunks.emplace(index, encoder->FinishChunk());
  EncodedRowGroup row_group{.row_count = std::exchange(row_count_, 0)};
  for (auto& [index, chunk] : chunks) {
    row_group.size_bytes += row_group.chunks.emplace_back(std::move(chunk)).size_bytes();
  }
  return row_group;
}

}  // namespace hivize
