#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/buffer.h"
#include "core/types/type_coercion.h"

namespace hivize {

// Returns whether KeyNormalizer supports `type`. It supports all flat types.
bool IsSortable(const TypePtr& type);

// Encodes the values of a column as normalized keys: byte strings whose memcmp order is the sort order, so
// that one sort and one merge serve all types. NULL sorts last in both directions, NaN is the largest number,
// and -0.0 equals 0.0. The encoding is prefix-free, so the keys of several columns can be concatenated.
class KeyNormalizer {
 public:
  // The offset of a number, or of text that IsVerbatim, within its normalized key.
  static constexpr int kValueOffset = 1;

  // Integer and temporal types are normalized losslessly. For those, DecodeInPlace converts `values`, which
  // are keys without their NULL markers, back to Arrow values.
  static bool IsDecodable(const TypePtr& type);
  static void DecodeInPlace(const TypePtr& type, bool descending, std::span<uint8_t> values);

  // `column` has a storage type or is a text dictionary, and must outlive this object.
  KeyNormalizer(const arrow::ArrayData& column, bool descending, bool nulls_first = false);

  // Adds the key size of each row to `sizes[row]`.
  void AddKeySizes(int64_t* sizes) const;
  // Writes the key of row `begin + i` at `cursors[i]`, and advances that cursor.
  void WriteKeys(int64_t begin, std::span<uint8_t*> cursors) const;
  // Returns whether the text `value` appears unchanged in its key.
  bool IsVerbatim(std::string_view value) const;

 private:
  template <class T, class Normalize>
  void WriteNumbers(int64_t begin, std::span<uint8_t*> cursors, Normalize normalize) const;
  void WriteText(int64_t begin, std::span<uint8_t*> cursors) const;
  void WriteFixedWidth(int64_t begin, std::span<uint8_t*> cursors) const;

  const arrow::ArrayData& column_;
  bool descending_;
  uint8_t valid_marker_;  // The first byte of a non-NULL key.
  uint8_t null_marker_;   // The first byte of a NULL key.
  bool is_text_;
  bool needs_escapes_ = false;
  int width_ = 0;
};

// The concatenated normalized keys of several columns, for each row of a batch.
class NormalizedKeys {
 public:
  explicit NormalizedKeys(arrow::MemoryPool& pool) : offsets_(pool), cursors_(pool), bytes_(pool) {}

  void Encode(const std::vector<KeyNormalizer>& columns, int64_t row_count);
  std::string_view operator[](int64_t row) const;

 private:
  Buffer<int64_t> offsets_;
  Buffer<uint8_t*> cursors_;
  Bytes bytes_;
};

}  // namespace hivize
