#include "core/format/parquet/reader/null_columns.h"

#include <parquet/column_reader.h>
#include <parquet/column_scanner.h>
#include <parquet/metadata.h>
#include <parquet/statistics.h>

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "core/types/field_annotations.h"

namespace hivize {
namespace {

// Whether the top-level column of the leaf `column` is NULL in every row of `row_group`.
bool IsChunkAllNull(const ParquetReader& file, const RowGroupFooter& row_group, int column,
                    bool reads_pages) {
  const parquet::SchemaDescriptor& schema = file.parquet_schema();
  if (row_group->num_rows() == 0) return true;
  if (!schema.GetColumnRoot(column)->is_optional()) return false;
  const auto statistics = row_group->ColumnChunk(column)->encoded_statistics();
  if (statistics && statistics->has_null_count && schema.Column(column)->max_definition_level() == 1) {
    return statistics->null_count == row_group->num_rows();
  }
  if (!reads_pages) return false;

  constexpr int kBatchSize = 1024;
  arrow::MemoryPool& pool = *arrow::system_memory_pool();
  const auto reader =
      parquet::ColumnReader::Make(schema.Column(column), file.OpenPages(row_group, column, pool), &pool);
  std::array<int16_t, kBatchSize> definition_levels{};
  std::array<int16_t, kBatchSize> repetition_levels{};
  std::vector<parquet::ByteArray> values(kBatchSize);  // The largest physical type.
  int64_t value_count = 0;
  while (const int64_t level_count =
             parquet::ScanAllValues(kBatchSize, definition_levels.data(), repetition_levels.data(),
                                    reinterpret_cast<uint8_t*>(values.data()), &value_count, reader.get())) {
    ThrowIfCancelled();
    if (std::ranges::max(std::span(definition_levels).first(level_count)) > 0) return false;
  }
  return true;
}

}  // namespace

SchemaPtr MarkAllNullColumns(const ParquetReader& file, bool reads_pages) try {
  const parquet::SchemaDescriptor& schema = file.parquet_schema();
  std::vector<int> null_columns;  // The first leaf of each top-level column.
  for (int column = 0; column < schema.num_columns(); ++column) {
    if (column == 0 || schema.GetColumnRoot(column) != schema.GetColumnRoot(column - 1))
      null_columns.push_back(column);
  }
  for (int index = 0; index < file.row_group_count() && !null_columns.empty(); ++index) {
    const RowGroupFooter row_group = file.GetRowGroup(index);
    std::erase_if(null_columns,
                  [&](int column) { return !IsChunkAllNull(file, row_group, column, reads_pages); });
  }
  arrow::FieldVector fields = file.schema()->fields();
  for (const int column : null_columns) {
    FieldPtr& field = fields[file.GetFieldIndex(column)];
    field = MarkAllNull(field);
  }
  return arrow::schema(fields, file.schema()->metadata());
} catch (...) {
  RethrowAsError(file.name());
}

}  // namespace hivize
