#pragma once

#include <arrow/type_fwd.h>
#include <arrow/util/hashing.h>

#include <optional>
#include <span>

#include "core/base/word_dictionary.h"
#include "core/convert/partition_table.h"
#include "core/convert/plan_conversion.h"
#include "core/sort/normalized_key.h"

namespace hivize {

// Maps rows to partition IDs for one worker. Caches the key values that it has seen, so that it rarely locks
// the shared PartitionTable.
class PartitionAssigner {
 public:
  // The partition ID of a row whose partition is excluded.
  static constexpr PartitionId kExcluded = UINT32_MAX;

  PartitionAssigner(const ConversionPlan& plan, PartitionTable& table, MemoryBudget& memory)
      : plan_(plan), table_(table), memory_(memory) {}

  // Returns the partition ID of each row, valid until the next call. `keys` come from ComputeKeyColumns.
  std::span<PartitionId> AssignPartitions(const arrow::ArrayVector& keys, int64_t row_count);

  // Adds this worker's row counts to the PartitionTable. Not thread-safe.
  void AddCountsToTable() const;

 private:
  using Lookup = PartitionTable::Lookup;

  Lookup LookUpPartition(const arrow::ArrayVector& keys, int64_t row);
  void AssignByDictionaryIndex(const arrow::ArrayVector& keys, const arrow::ArrayData& varying);
  template <class Word>
  void AssignByWord(const arrow::ArrayVector& keys, const arrow::ArrayData& varying);
  void AssignByBytes(const arrow::ArrayVector& keys, const std::vector<KeyNormalizer>& varying,
                     int64_t row_count);

  const ConversionPlan& plan_;
  PartitionTable& table_;
  MemoryBudget& memory_;
  NormalizedKeys batch_keys_{memory_};
  std::optional<arrow::internal::BinaryMemoTable<arrow::BinaryBuilder>> key_cache_;
  std::vector<TypePtr> cached_key_types_;
  Buffer<Lookup> cached_partitions_{memory_};  // Indexed like `key_cache_`.
  WordDictionary words_{memory_};
  TypePtr word_type_;
  Buffer<Lookup> word_partitions_{memory_};  // Indexed like `words_`.
  ArrayPtr dictionary_;
  Buffer<Lookup> dictionary_partitions_{memory_};  // Indexed like `dictionary_`; the last is for NULL.
  Buffer<Lookup> row_partitions_{memory_};
  Buffer<PartitionId> ids_{memory_};
  Buffer<int64_t> row_counts_{memory_};
};

}  // namespace hivize
