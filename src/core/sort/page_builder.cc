#include "core/sort/page_builder.h"

#include <arrow/type.h>
#include <arrow/util/bitmap_ops.h>

#include "core/base/memory_budget.h"
#include "core/types/text_column.h"

namespace hivize {

using Kind = RowLayout::Kind;

constexpr int64_t kMaxTileRowCount = 256;

PageBuilder::PageBuilder(const RowLayout& layout, const arrow::ArrayDataVector& dictionaries,
                         arrow::MemoryPool& pool)
    : layout_(layout),
      dictionaries_(dictionaries),
      pool_(pool),
      needs_key_prefix_(std::ranges::any_of(layout.columns, &RowLayout::Column::is_in_key)),
      stride_(layout.fixed_size + (needs_key_prefix_ ? RowLayout::kKeyPrefixBytes : 0)),
      // A multiple of 8, so that a tile fills whole bytes of the validity bitmaps.
      tile_capacity_(std::clamp<int64_t>(24 * kKiB / stride_ / 8, 2, kMaxTileRowCount / 8) * 8) {
  tile_.Resize(tile_capacity_ * stride_);
  for (int i = 0; i < std::ssize(layout.columns); ++i) {
    const RowLayout::Column& column_layout = layout.columns[i];
    columns_.push_back({Bytes(pool), Bytes(pool), Bytes(pool)});
    if (column_layout.kind == Kind::kNested) {
      columns_.back().nested = std::make_unique<NestedArrayBuilder>(column_layout.type, pool);
    }
    if (i == layout.key_text_column) {
      key_text_offset_ = column_layout.offset;
    } else if (column_layout.kind == Kind::kText || column_layout.kind == Kind::kNested) {
      variable_columns_.push_back(i);
    }
  }
  Clear();
}

void PageBuilder::Clear() {
  for (ColumnBuffers& column : columns_) {
    for (Bytes* bytes : {&column.slots, &column.validity, &column.bytes}) bytes->Resize(0);
    if (column.nested) column.nested->Clear();
  }
  row_count_ = size_bytes_ = 0;
}

void PageBuilder::AddVariablePart(const Row& row, const uint8_t* variable) {
  for (const int index : variable_columns_) {
    const auto slot = LoadUnaligned<uint32_t>(row.fixed + layout_.columns[index].offset);
    if (slot > Slot::kValueMask) continue;
    assert(variable + slot <= row.variable + row.variable_size);
    ColumnBuffers& column = columns_[index];
    if (column.nested) {
      column.nested->AppendValue(variable);
    } else {
      CopyPadded(column.bytes.Extend(slot), variable, slot);
    }
    variable += slot;
  }
}

void PageBuilder::UnpackTile() {
  const int64_t count = tile_row_count_;
  const int64_t stride = stride_;
  for (int i = 0; i < std::ssize(columns_); ++i) {
    if (i % 8 == 0) UnpackValidity(i);
    const RowLayout::Column& column_layout = layout_.columns[i];
    if (column_layout.kind == Kind::kAlwaysNull || column_layout.kind == Kind::kNested) continue;
    const uint8_t* const source = tile_.data() + column_layout.offset;
    uint8_t* const destination = columns_[i].slots.Extend(count * column_layout.width);
    DispatchOnWidth(column_layout.width, [=](auto width) {
#pragma GCC unroll 4
      for (int64_t row = 0; row < count; ++row)
        std::memcpy(destination + row * width, source + row * stride, width);
    });
  }
  row_count_ += std::exchange(tile_row_count_, 0);
}

// Unpacks the NULL flags of the eight columns from `first_column` on, which share one byte in each row.
void PageBuilder::UnpackValidity(int first_column) {
  std::array<uint8_t, kMaxTileRowCount> flags{};
  const uint8_t* const source = tile_.data() + layout_.bitmap_offset + first_column / 8;
  for (int64_t row = 0; row < tile_row_count_; ++row) flags[row] = source[row * stride_];
  const int64_t size = (tile_row_count_ + 7) / 8;
  for (int bit = 0; bit < std::min<int64_t>(8, std::ssize(columns_) - first_column); ++bit) {
    uint8_t* const validity = columns_[first_column + bit].validity.Extend(size);
    for (int64_t i = 0; i < size; ++i)
      validity[i] = ~PackBytesToBits(LoadUnaligned<uint64_t>(&flags[8 * i]) >> bit);
  }
}

arrow::ArrayDataVector PageBuilder::Finish() {
  UnpackTile();
  for (const RowLayout::SortKey& key : layout_.sort_keys) {
    const RowLayout::Column& column_layout = layout_.columns[key.column];
    if (column_layout.is_in_key)
      KeyNormalizer::DecodeInPlace(column_layout.type, key.descending, columns_[key.column].slots.span());
  }
  arrow::ArrayDataVector arrays;
  for (int i = 0; i < std::ssize(columns_); ++i) arrays.push_back(FinishColumn(i));
  return arrays;
}

std::shared_ptr<arrow::ArrayData> PageBuilder::FinishColumn(int index) {
  const RowLayout::Column& column_layout = layout_.columns[index];
  ColumnBuffers& column = columns_[index];
  column.null_count = row_count_ - arrow::internal::CountSetBits(column.validity.data(), 0, row_count_);
  if (column_layout.kind == Kind::kAlwaysNull)
    return arrow::ArrayData::Make(column_layout.type, row_count_, {nullptr}, row_count_);
  if (column_layout.kind == Kind::kNested) return column.nested->Finish();
  if (column_layout.kind == Kind::kText) return FinishText(index);
  if (column_layout.kind == Kind::kBoolean) {
    // Packs in place: a bit is never written to a byte that is still unread.
    for (int64_t row = 0; row < row_count_; ++row) {
      arrow::bit_util::SetBitTo(column.slots.data(), row, column.slots[row] != 0);
    }
  }
  return MakeArray(column_layout.type, column);
}

// Returns an array with the validity bitmap and the slots of `column`.
std::shared_ptr<arrow::ArrayData> PageBuilder::MakeArray(TypePtr type, const ColumnBuffers& column) const {
  auto validity = column.null_count > 0 ? column.validity.WrapInArrowBuffer() : nullptr;
  return arrow::ArrayData::Make(std::move(type), row_count_,
                                {std::move(validity), column.slots.WrapInArrowBuffer()}, column.null_count);
}

std::shared_ptr<arrow::ArrayData> PageBuilder::FinishText(int index) {
  const TypePtr& type = layout_.columns[index].type;
  ColumnBuffers& column = columns_[index];
  column.slots.Extend(sizeof(uint32_t));
  auto* const slots = reinterpret_cast<uint32_t*>(column.slots.data());
  int64_t indexed_count = 0;
  for (int64_t row = 0; row < row_count_; ++row)
    indexed_count += (slots[row] & ~Slot::kValueMask) == Slot::kDictionaryIndex ? 1 : 0;

  if (indexed_count > 0 && indexed_count + column.null_count == row_count_) {
    for (int64_t row = 0; row < row_count_; ++row) slots[row] &= Slot::kValueMask;
    auto array = MakeArray(arrow::dictionary(arrow::int32(), type), column);
    array->dictionary = dictionaries_[index];
    return array;
  }
  if (indexed_count > 0) {
    const TextColumn dictionary(*dictionaries_[index]);
    Bytes materialized(pool_);
    materialized.Reserve(column.bytes.size());
    const uint8_t* inline_value = column.bytes.data();
    for (int64_t row = 0; row < row_count_; ++row) {
      std::string_view value = AsStringView(inline_value, slots[row] & Slot::kValueMask);
      if ((slots[row] & ~Slot::kValueMask) == Slot::kDictionaryIndex) {
        value = dictionary.GetEntry(slots[row] & Slot::kValueMask);
      } else {
        inline_value += value.size();
      }
      materialized.Append(value.data(), std::ssize(value));
      slots[row] = value.size();
    }
    column.bytes = std::move(materialized);
  }
  uint32_t offset = 0;
  for (int64_t row = 0; row < row_count_; ++row)
    offset += std::exchange(slots[row], offset) & Slot::kValueMask;
  slots[row_count_] = offset;
  auto array = MakeArray(type, column);
  array->buffers.push_back(column.bytes.WrapInArrowBuffer());
  return array;
}

}  // namespace hivize
