#include "core/format/parquet/reader/legacy_values.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include <vector>

#include "core/format/parquet/legacy_calendar.h"
#include "core/format/parquet/reader/int96_options.h"
#include "core/format/parquet/reader/row_group_reader.h"
#include "core/types/leaf_types.h"

namespace hivize {

std::optional<std::string> FindRebasedColumn(ParquetReader& file) {
  const std::optional<LegacyCalendar> calendar = LegacyCalendar::Detect(file.footer_entries());
  if (!calendar) return std::nullopt;
  file.SetInt96Options({.as_microseconds = true});
  const parquet::SchemaDescriptor& schema = file.parquet_schema();
  std::vector<int> columns;
  for (int column = 0; column < schema.num_columns(); ++column) {
    if (HasDateOrTimestamp(file.schema()->field(file.GetFieldIndex(column))->type()))
      columns.push_back(column);
  }
  constexpr int64_t kBatchRowCount = 4096;
  arrow::MemoryPool& pool = *arrow::system_memory_pool();
  for (int index = 0; index < file.row_group_count() && !columns.empty(); ++index) {
    const RowGroupFooter row_group = file.GetRowGroup(index);
    RowGroupReader batches(file, row_group, file.GetRowGroupRange(index), columns, kBatchRowCount, pool);
    while (const auto batch = batches.NextBatch()) {
      ThrowIfCancelled();
      const auto rebased = calendar->RebaseBatch(*batch, schema, pool);
      for (int i = 0; i < batch->num_columns(); ++i) {
        const auto options = arrow::EqualOptions().nans_equal(true);
        if (!rebased->column(i)->Equals(batch->column(i), options)) return batch->column_name(i);
      }
    }
  }
  return std::nullopt;
}

}  // namespace hivize
