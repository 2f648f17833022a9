#include "core/sort/row_layout.h"

#include <arrow/type.h>

#include <numeric>

#include "core/sort/normalized_key.h"

namespace hivize {

std::string MakePartitionStartKey(PartitionId partition) {
  const PartitionId bytes = ToBigEndian(partition);
  return {reinterpret_cast<const char*>(&bytes), sizeof(bytes)};
}

RowLayout::RowLayout(const arrow::Schema& schema, const std::vector<SortColumn>& sort_by) {
  for (const auto& field : schema.fields()) {
    const TypePtr type = GetStorageType(field->type());
    const bool is_ordered = field->type()->id() == arrow::Type::DICTIONARY &&
                            static_cast<const arrow::DictionaryType&>(*field->type()).ordered();
    const auto add_column = [&](Kind kind, int width) {
      columns.push_back({kind, type, 0, width, is_ordered, false});
    };
    if (type->id() == arrow::Type::NA) {
      add_column(Kind::kAlwaysNull, 0);
    } else if (type->id() == arrow::Type::BOOL) {
      add_column(Kind::kBoolean, 1);
    } else if (arrow::is_fixed_width(type->id())) {
      add_column(Kind::kFixed, type->byte_width());
    } else {
      add_column(IsTextType(type) ? Kind::kText : Kind::kNested, sizeof(uint32_t));
    }
  }
  for (const SortColumn& column : sort_by) {
    const int index = schema.GetFieldIndex(column.name);
    assert(index >= 0 && IsSortable(columns[index].type));
    // A repeated sort column cannot affect the order.
    if (!std::ranges::contains(sort_keys, index, &SortKey::column))
      sort_keys.push_back({index, column.descending});
  }
  int key_size = sizeof(PartitionId);
  for (const SortKey& key : sort_keys) {
    Column& column = columns[key.column];
    const int offset = key_size + KeyNormalizer::kValueOffset;
    key_size = offset + column.width;
    if (!KeyNormalizer::IsDecodable(column.type) || key_size > kKeyPrefixBytes) break;
    column.is_in_key = true;
    column.offset = offset;
  }
  // Runs encode the fixed part word by word, which compresses best if no slot straddles two words.
  for (const int alignment : {8, 4, 2, 1}) {
    for (Column& column : columns) {
      if (column.is_in_key || std::gcd(column.width, 8) != alignment) continue;
      column.offset = bitmap_offset;
      bitmap_offset += column.width;
    }
  }
  fixed_size = (bitmap_offset + (schema.num_fields() + 7) / 8 + 15) / 16 * 16;
  for (Column& column : columns) column.offset += column.is_in_key ? fixed_size : 0;
  if (!sort_keys.empty()) {
    const Column& first_column = columns[sort_keys[0].column];
    if (first_column.kind == Kind::kText && !first_column.is_ordered) key_text_column = sort_keys[0].column;
  }
}

}  // namespace hivize
