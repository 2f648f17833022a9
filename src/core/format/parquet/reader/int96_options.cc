#include "core/format/parquet/reader/int96_options.h"

#include <parquet/column_reader.h>

#include <span>
#include <utility>
#include <vector>

namespace hivize {

void Int96ReadOptions::UpdateFromFile(const ParquetReader& file) try {
  std::vector<int> columns;
  for (int column = 0; column < file.parquet_schema().num_columns(); ++column) {
    if (file.parquet_schema().Column(column)->physical_type() == parquet::Type::INT96)
      columns.push_back(column);
  }
  for (int index = 0; index < file.row_group_count() && !columns.empty(); ++index) {
    const RowGroupFooter row_group = file.GetRowGroup(index);
    RunWithErrorContext(file.name(), [&] {
      for (const int column : columns)
        UpdateFromChunk({file, row_group, column, *arrow::system_memory_pool()});
    });
  }
} catch (...) {
  RethrowAsError(file.name());
}

void Int96ReadOptions::UpdateFromChunk(const ColumnChunkRef& chunk) {
  constexpr int64_t kBatchSize = 4096;
  constexpr int64_t kMaxNanosecondDays = 106'750;
  constexpr int64_t kMaxMicrosecondDays = 106'751'990;
  const parquet::schema::Node& root = *chunk.file.parquet_schema().GetColumnRoot(chunk.column);
  const auto reader = std::static_pointer_cast<parquet::Int96Reader>(parquet::ColumnReader::Make(
      &chunk.descriptor(), chunk.file.OpenPages(chunk.row_group, chunk.column, chunk.pool), &chunk.pool));
  std::vector<parquet::Int96> values(kBatchSize);
  std::vector<int16_t> levels(2 * kBatchSize);
  bool has_nanoseconds = false;
  int64_t count = 0;
  while (reader->ReadBatch(kBatchSize, levels.data(), &levels[kBatchSize], values.data(), &count) > 0) {
    for (const parquet::Int96& value : std::span(values).first(count)) {
      const uint64_t nanoseconds = parquet::DecodeInt96Timestamp(value).nanoseconds;
      has_nanoseconds |= nanoseconds % 1000 != 0;
      const int64_t days = std::abs(int64_t{value.value[2]} - parquet::kJulianToUnixEpochDays);
      if (days > kMaxMicrosecondDays || nanoseconds > INT64_MAX) {
        if (!root.is_primitive()) {
          Fail("column '{}' is nested and has an INT96 timestamp that overflowed in its writer", root.name());
        }
        opaque_columns.insert(root.name());
      } else if (days > kMaxNanosecondDays) {
        as_microseconds = true;
      }
    }
  }
  if (has_nanoseconds) nanosecond_columns.emplace(root.name(), root.is_primitive());
}

void Int96ReadOptions::PreserveNanoseconds() {
  const auto columns = std::exchange(nanosecond_columns, {});
  if (!as_microseconds) return;
  for (const auto& [name, is_flat] : columns) {
    if (!is_flat) {
      Fail(
          "column '{}' has INT96 timestamps with nanoseconds, and the input has others outside the years "
          "1677 to 2262; no timestamp unit can represent both",
          name);
    }
    opaque_columns.insert(name);
  }
}

void Int96ReadOptions::RetypeOpaqueColumns(parquet::SchemaDescriptor& schema) const {
  using parquet::schema::PrimitiveNode;
  if (opaque_columns.empty()) return;
  parquet::schema::NodeVector nodes;
  for (int i = 0; i < schema.group_node()->field_count(); ++i) {
    auto& node = nodes.emplace_back(schema.group_node()->field(i));
    if (!opaque_columns.contains(node->name()) || !node->is_primitive()) continue;
    if (static_cast<const PrimitiveNode&>(*node).physical_type() != parquet::Type::INT96) continue;
    node = PrimitiveNode::Make(node->name(), node->repetition(), parquet::LogicalType::None(),
                               parquet::Type::FIXED_LEN_BYTE_ARRAY, sizeof(parquet::Int96), node->field_id());
  }
  schema = parquet::SchemaDescriptor();
  schema.Init(parquet::schema::GroupNode::Make("schema", parquet::Repetition::REQUIRED, nodes));
}

}  // namespace hivize
