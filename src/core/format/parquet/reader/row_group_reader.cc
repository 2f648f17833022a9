#include "core/format/parquet/reader/row_group_reader.h"

#include <arrow/array/data.h>

#include <algorithm>

#include "core/format/parquet/reader/page_decoding.h"

namespace hivize {
namespace {

// Arrow decodes BIT_PACKED levels in the wrong bit order, which would move values to other rows. Many writers
// list that encoding for levels that are always 0 and take no bytes; they list RLE for the other levels.
void CheckArrowCanDecodeLevels(const parquet::ColumnDescriptor& column,
                               const parquet::ColumnChunkMetaData& chunk) {
  if (column.max_definition_level() > 0 &&
      std::ranges::contains(chunk.encodings(), parquet::Encoding::BIT_PACKED) &&
      !std::ranges::contains(chunk.encodings(), parquet::Encoding::RLE)) {
    Fail(
        "column '{}' has levels in the deprecated BIT_PACKED encoding, which is supported only for flat "
        "numeric and text columns; rewrite the file with Spark",
        column.path()->ToDotString());
  }
}

}  // namespace

RowGroupReader::RowGroupReader(const ParquetReader& file, const RowGroupFooter& row_group,
                               const RowGroupRange& range, const std::vector<int>& columns,
                               int64_t batch_row_count, arrow::MemoryPool& pool) try
    : remaining_(range),
      ends_row_group_(range.end == row_group->num_rows()),
      batch_row_count_(batch_row_count) {
  assert(std::ranges::is_sorted(columns) && batch_row_count > 0);
  std::vector<int> arrow_columns;
  const parquet::schema::Node* last_root = nullptr;
  for (const int column : columns) {
    const parquet::schema::Node* const root = file.parquet_schema().GetColumnRoot(column);
    const FieldPtr& field = file.schema()->field(file.GetFieldIndex(column));
    const ColumnChunkRef chunk = {file, row_group, column, pool};
    auto flat_reader = root->is_primitive() ? OpenFlatColumnReader(chunk, field->type()) : nullptr;
    if (flat_reader) {
      flat_reader->SkipRows(range.begin, batch_row_count);
    } else {
      CheckArrowCanDecodeLevels(chunk.descriptor(), *row_group->ColumnChunk(column));
      arrow_columns.push_back(column);
    }
    if (std::exchange(last_root, root) == root) continue;
    fields_.push_back(field);
    flat_readers_.push_back(std::move(flat_reader));
  }
  if (arrow_columns.empty()) return;
  arrow_file_ = file.OpenArrowReader(row_group, batch_row_count, pool);
  arrow_batches_ = UnwrapResult(arrow_file_->GetRecordBatchReader({row_group.index}, arrow_columns));
} catch (...) {
  RethrowAsError();
}

// Arrow's reader cannot seek, so rows before the range are read and discarded.
std::shared_ptr<arrow::RecordBatch> RowGroupReader::NextArrowBatch() {
  while (true) {
    ThrowIfCancelled();
    std::shared_ptr<arrow::RecordBatch> batch = UnwrapResult(arrow_batches_->Next());
    if (!batch) FailAsCorruptColumn("fewer rows than the footer declares");
    const int64_t first_row_index = std::exchange(arrow_row_count_, arrow_row_count_ + batch->num_rows());
    if (first_row_index == remaining_.begin && arrow_row_count_ <= remaining_.end) return batch;
    if (arrow_row_count_ > remaining_.begin)
      return batch->Slice(remaining_.begin - first_row_index, remaining_.end - remaining_.begin);
  }
}

void RowGroupReader::CheckNoRowsRemain() {
  const auto has_more_rows = [](const auto& reader) { return reader && !reader->IsAtEnd(); };
  if (std::ranges::any_of(flat_readers_, has_more_rows) || arrow_row_count_ > remaining_.end ||
      (arrow_batches_ && UnwrapResult(arrow_batches_->Next()))) {
    FailAsCorruptColumn("more rows than the footer declares");
  }
}

std::shared_ptr<arrow::RecordBatch> RowGroupReader::NextBatch() try {
  if (remaining_.begin == remaining_.end) {
    if (ends_row_group_) CheckNoRowsRemain();
    return nullptr;
  }
  const std::shared_ptr<arrow::RecordBatch> arrow_batch = arrow_batches_ ? NextArrowBatch() : nullptr;
  const int64_t row_count =
      arrow_batch ? arrow_batch->num_rows() : std::min(batch_row_count_, remaining_.end - remaining_.begin);
  remaining_.begin += row_count;
  arrow::ArrayDataVector columns;
  int arrow_column_index = 0;
  for (size_t i = 0; i < flat_readers_.size(); ++i) {
    columns.push_back(flat_readers_[i] ? flat_readers_[i]->ReadRows(row_count)
                                       : arrow_batch->column_data(arrow_column_index++));
    if (columns[i]->type != fields_[i]->type()) {
      fields_[i] = fields_[i]->WithType(columns[i]->type);
      schema_.reset();
    }
  }
  if (!schema_) schema_ = arrow::schema(fields_);
  return arrow::RecordBatch::Make(schema_, row_count, std::move(columns));
} catch (...) {
  RethrowAsError();
}

}  // namespace hivize
