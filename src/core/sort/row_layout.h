#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/bytes.h"
#include "core/types/type_coercion.h"
#include "hivize/options.h"

// Between the reader and the writer, a row consists of two byte strings.
//
// The key is the partition id, the normalized sort columns (see KeyNormalizer), the index of the input split,
// and the number of runs that this split had already filled. Keys are therefore prefix-free, equal keys are
// adjacent in one run, and byte order is the stable output order.
//
// The payload has a fixed part, with a slot for each column and a NULL bitmap, and a variable part with the
// bytes of text and nested values.
namespace hivize {

using PartitionId = uint32_t;

inline PartitionId GetKeyPartition(const uint8_t* key) {
  return ToBigEndian(LoadUnaligned<PartitionId>(key));
}

// Returns a key that sorts after all keys of earlier partitions and before all keys of `partition`.
std::string MakePartitionStartKey(PartitionId partition);

// The slot of a text or nested column: a tag in the top two bits, and a size or dictionary index in the rest.
struct Slot {
  static constexpr uint32_t kInPayload = 0;
  static constexpr uint32_t kInKey = 1U << 30;
  static constexpr uint32_t kDictionaryIndex = 2U << 30;  // Into the column's SharedDictionary.
  static constexpr uint32_t kNull = 3U << 30;
  static constexpr uint32_t kValueMask = kInKey - 1;
};

struct RowLayout {
  enum class Kind { kFixed, kBoolean, kText, kNested, kAlwaysNull };

  struct Column {
    Kind kind;
    TypePtr type;  // The storage type.
    int offset;    // The offset of its slot in the fixed part.
    int width;
    bool is_ordered;  // An ordered dictionary.
    // An integer that is decoded from the key and has no slot. `offset` is fixed_size plus its key offset.
    bool is_in_key;
  };

  struct SortKey {
    int column;
    bool descending;
  };

  // Integer sort columns within this many leading bytes of the key are decoded from the key.
  static constexpr int kKeyPrefixBytes = 32;

  // Requires: `sort_by` names sortable columns of `schema`.
  RowLayout(const arrow::Schema& schema, const std::vector<SortColumn>& sort_by);

  std::vector<Column> columns;
  std::vector<SortKey> sort_keys;
  int bitmap_offset = 0;
  int fixed_size;  // Padded after the bitmap to a multiple of 16.
  // The index of the first sort column if it is text, or -1. That column is usually most of a row, so it is
  // read back from the key instead of being stored twice. A value that is not verbatim in the key comes first
  // in the variable part.
  int key_text_column = -1;
};

}  // namespace hivize
