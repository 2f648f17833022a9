#pragma once

#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>

#include <memory>
#include <vector>

#include "core/format/parquet/reader/flat_column_reader.h"
#include "core/format/parquet/reader/parquet_reader.h"

namespace hivize {

// Reads a range of a row group as batches. Flat columns use a FlatColumnReader, and the others use Arrow's
// reader. Throws only Error.
class RowGroupReader {
 public:
  // `columns` are ascending leaf column indices, with either all or none of the leaves of a field. `file` and
  // `row_group` must outlive the reader.
  RowGroupReader(const ParquetReader& file, const RowGroupFooter& row_group, const RowGroupRange& range,
                 const std::vector<int>& columns, int64_t batch_row_count, arrow::MemoryPool& pool);

  // Returns null at the end of the range.
  std::shared_ptr<arrow::RecordBatch> NextBatch();

 private:
  std::shared_ptr<arrow::RecordBatch> NextArrowBatch();
  void CheckNoRowsRemain();

  RowGroupRange remaining_;
  bool ends_row_group_;
  int64_t batch_row_count_;
  std::unique_ptr<parquet::arrow::FileReader> arrow_file_;
  std::unique_ptr<arrow::RecordBatchReader> arrow_batches_;
  int64_t arrow_row_count_ = 0;
  std::vector<std::unique_ptr<FlatColumnReader>> flat_readers_;  // By field; null where Arrow reads it.
  arrow::FieldVector fields_;
  SchemaPtr schema_;  // The schema of the previous batch.
};

}  // namespace hivize
