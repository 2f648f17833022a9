#pragma once

#include <arrow/array/data.h>

#include <memory>
#include <vector>

#include "core/sort/nested_value.h"
#include "core/sort/normalized_key.h"
#include "core/sort/run.h"

namespace hivize {

// Converts rows back to columns, one Parquet page at a time.
class PageBuilder {
 public:
  // `dictionaries` has the shared dictionary of each text column.
  PageBuilder(const RowLayout& layout, const arrow::ArrayDataVector& dictionaries, arrow::MemoryPool& pool);

  void AddRow(const Row& row) {
    static_assert(RowLayout::kKeyPrefixBytes <= kPaddingBytes, "the prefix of a short key includes padding");
    assert(row_count() < kMaxRowCount);
    const uint8_t* variable = row.variable;
    if (layout_.key_text_column >= 0) {
      const auto slot = LoadUnaligned<uint32_t>(row.fixed + key_text_offset_);
      const uint32_t size = slot & Slot::kValueMask;
      const bool in_payload = slot == size;
      assert(size <= (in_payload ? row.variable_size : row.key_size));
      CopyPadded(columns_[layout_.key_text_column].bytes.Extend(size),
                 in_payload ? variable : row.key + sizeof(PartitionId) + KeyNormalizer::kValueOffset, size);
      variable += in_payload ? size : 0;
      size_bytes_ += size;
    }
    uint8_t* const fixed = tile_.data() + tile_row_count_ * stride_;
    const int fixed_size = layout_.fixed_size;
    // These words were just stored, and a wider load would stall on store forwarding.
    for (int offset = 0; offset < fixed_size; offset += 16) {
      StoreUnaligned(StoreUnaligned(fixed + offset, LoadUnaligned<uint64_t>(row.fixed + offset)),
                     LoadUnaligned<uint64_t>(row.fixed + offset + 8));
    }
    if (needs_key_prefix_) std::memcpy(fixed + fixed_size, row.key, RowLayout::kKeyPrefixBytes);
    if (row.variable_size > 0) AddVariablePart(row, variable);
    size_bytes_ += layout_.fixed_size + row.variable_size;
    if (++tile_row_count_ == tile_capacity_) UnpackTile();
  }

  int64_t row_count() const { return row_count_ + tile_row_count_; }
  bool is_full() const { return row_count() == kMaxRowCount || size_bytes_ >= kMaxBytes; }

  // Returns one array for each column: of its storage type or a text dictionary, with an offset of 0. The
  // arrays are valid until Clear.
  arrow::ArrayDataVector Finish();
  void Clear();

 private:
  static constexpr int64_t kMaxRowCount = 20'000;
  static constexpr int64_t kMaxBytes = 3 << 20;

  struct ColumnBuffers {
    Bytes slots;
    Bytes validity;
    Bytes bytes;  // The text values that have no dictionary index.
    std::unique_ptr<NestedArrayBuilder> nested;
    int64_t null_count = 0;
  };

  void AddVariablePart(const Row& row, const uint8_t* variable);
  [[gnu::noinline]] void UnpackTile();
  void UnpackValidity(int first_column);
  std::shared_ptr<arrow::ArrayData> FinishColumn(int index);
  std::shared_ptr<arrow::ArrayData> FinishText(int index);
  std::shared_ptr<arrow::ArrayData> MakeArray(TypePtr type, const ColumnBuffers& column) const;

  const RowLayout& layout_;
  const arrow::ArrayDataVector& dictionaries_;
  arrow::MemoryPool& pool_;
  int key_text_offset_ = 0;
  std::vector<int> variable_columns_;  // Text and nested columns, except key_text_column.
  std::vector<ColumnBuffers> columns_;
  bool needs_key_prefix_;
  int64_t stride_;
  int64_t tile_capacity_;
  Bytes tile_{pool_};  // The fixed parts and key prefixes of the latest rows, to be transposed.
  int64_t tile_row_count_ = 0;
  int64_t row_count_ = 0;
  int64_t size_bytes_ = 0;
};

}  // namespace hivize
