#include "core/format/parquet/writer/arrow_fallback_encoder.h"

#include <arrow/array/data.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <parquet/metadata.h>

#include "core/base/memory_budget.h"
#include "core/format/parquet/stored_types.h"

namespace hivize {
namespace {

// An Arrow output stream that appends to `target`, which the caller owns.
class BytesOutputStream final : public arrow::io::OutputStream {
 public:
  explicit BytesOutputStream(Bytes* target) : target_(target) {}

  using OutputStream::Write;
  arrow::Status Write(const void* data, int64_t size) override {
    target_->Append(data, size);
    return arrow::Status::OK();
  }
  arrow::Result<int64_t> Tell() const override { return target_->size(); }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

 private:
  Bytes* target_;
};

}  // namespace

ArrowFallbackEncoder::ArrowFallbackEncoder(std::vector<int> field_indices, const EncoderContext& context)
    : field_indices_(std::move(field_indices)), pool_(context.pool) {
  const WriterConfig& config = context.config;
  arrow::FieldVector fields;
  for (const int index : field_indices_) {
    const FieldPtr& field = config.schema->field(index);
    fields.push_back(field->WithType(GetStorageType(field->type())));
  }
  schema_ = arrow::schema(std::move(fields));
  // Every column buffers a data page and a dictionary, so wide tables get smaller pages.
  const int64_t page_bytes =
      std::clamp<int64_t>(4 * kMiB / config.descriptor->num_columns(), 4 * kKiB, 256 * kKiB);
  auto builder = config.MakePropertiesBuilder();
  builder.memory_pool(&pool_)->max_row_group_length(INT64_MAX);
  builder.data_pagesize(page_bytes)->dictionary_pagesize_limit(page_bytes / 2);
  // Arrow would label dictionary-encoded pages RLE_DICTIONARY, which old readers do not support.
  if (config.plain_pages) builder.disable_dictionary();
  properties_ = builder.build();
}

void ArrowFallbackEncoder::AddPage(const arrow::ArrayDataVector& columns) {
  if (!writer_) {
    file_.Clear();
    writer_ = UnwrapResult(parquet::arrow::FileWriter::Open(
        *schema_, &pool_, std::make_shared<BytesOutputStream>(&file_), properties_,
        MakeArrowWriterProperties(GetStoredAs(*schema_->field(0)) == kInt96)));
  }
  arrow::ArrayDataVector arrays;
  for (const int index : field_indices_) {
    // In the worst case nothing compresses, and the pages exist twice while they are copied.
    buffered_bytes_ += 2 * arrow::util::TotalBufferSize(*arrays.emplace_back(columns[index]));
  }
  CheckStatus(writer_->WriteRecordBatch(*arrow::RecordBatch::Make(schema_, arrays.front()->length, arrays)));
}

void ArrowFallbackEncoder::FinishChunks(std::multimap<int, EncodedColumnChunk>& chunks) {
  const auto writer = std::move(writer_);
  CheckStatus(writer->Close());
  buffered_bytes_ = 0;
  const auto row_group = writer->metadata()->RowGroup(0);
  const parquet::SchemaDescriptor& schema = *row_group->schema();
  for (int i = 0; i < row_group->num_columns(); ++i) {
    const auto column = row_group->ColumnChunk(i);
    const int field_index = field_indices_[schema.group_node()->FieldIndex(*schema.GetColumnRoot(i))];
    EncodedColumnChunk& chunk = chunks.emplace(field_index, pool_)->second;
    const int64_t data_start = column->data_page_offset();
    const int64_t start = column->has_dictionary_page() ? column->dictionary_page_offset() : data_start;
    chunk.dictionary_page.Append(&file_[start], data_start - start);
    chunk.data_pages.Append(&file_[data_start], start + column->total_compressed_size() - data_start);
    chunk.value_count = column->num_values();
    chunk.uncompressed_bytes = column->total_uncompressed_size();
    for (const parquet::PageEncodingStats& pages : column->encoding_stats()) {
      const bool is_dictionary = pages.page_type == parquet::PageType::DICTIONARY_PAGE;
      (is_dictionary ? chunk.dictionary_page_counts : chunk.data_page_counts)[pages.encoding] = pages.count;
    }
    if (const auto statistics = column->encoded_statistics()) chunk.statistics = *statistics;
    chunk.statistics.set_is_signed(schema.Column(i)->sort_order() == parquet::SortOrder::SIGNED);
  }
}

}  // namespace hivize
