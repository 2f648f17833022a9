#pragma once

#include <arrow/array/data.h>

#include <cassert>
#include <cstdint>
#include <string_view>

#include "core/base/bytes.h"

namespace hivize {

// A non-owning view of a text column in the engine's layout (see CoerceColumn), dictionary-encoded or not.
class TextColumn {
 public:
  explicit TextColumn(const arrow::ArrayData& column) {
    const arrow::ArrayData& entries = column.dictionary ? *column.dictionary : column;
    if (column.dictionary) indices_ = column.GetValues<int32_t>(1);
    entry_count_ = entries.length;
    offsets_ = entries.GetValues<int32_t>(1);
    bytes_ = entries.GetValues<uint8_t>(2, 0);
  }

  // The dictionary indices, or null if the column is not dictionary-encoded.
  const int32_t* indices() const { return indices_; }

  // The entries are the dictionary's values, or else the values of the rows.
  int64_t entry_count() const { return entry_count_; }
  std::string_view GetEntry(int64_t i) const {
    return AsStringView(bytes_ + offsets_[i], offsets_[i + 1] - offsets_[i]);
  }
  std::string_view GetAllEntryBytes() const {
    return entry_count_ == 0 ? "" : AsStringView(bytes_ + offsets_[0], offsets_[entry_count_] - offsets_[0]);
  }

  // Requires: `row` is not NULL.
  std::string_view operator[](int64_t row) const {
    return GetEntry(indices_ != nullptr ? indices_[row] : row);
  }

 private:
  const int32_t* indices_ = nullptr;
  int64_t entry_count_;
  const int32_t* offsets_;
  const uint8_t* bytes_;
};

// A non-owning view of a column's validity bitmap. Lookups cost almost nothing if there are no NULLs.
class NullMask {
 public:
  explicit NullMask(const arrow::ArrayData& column)
      : validity_(column.GetNullCount() > 0 ? column.GetValues<uint8_t>(0, 0) : nullptr),
        offset_(column.offset) {}

  bool has_nulls() const { return validity_ != nullptr; }
  bool operator[](int64_t row) const {
    return has_nulls() && !arrow::bit_util::GetBit(validity_, offset_ + row);
  }

  // Copies the non-NULL `values` to `output`, and returns their count.
  // Requires: has_nulls(), a column offset of 0, and capacity in `output` for all rows.
  template <class T>
  size_t CopyNonNullValues(std::span<const T> values, T* output) const {
    assert(has_nulls() && offset_ == 0);
    size_t count = 0;
    for (size_t first = 0; first < values.size(); first += 8) {
      unsigned bits = validity_[first / 8];
#pragma GCC unroll 8
      for (size_t row = first; row < std::min(first + 8, values.size()); ++row, bits >>= 1) {
        output[count] = values[row];
        count += bits & 1;
      }
    }
    return count;
  }

 private:
  const uint8_t* validity_;
  int64_t offset_;
};

}  // namespace hivize
