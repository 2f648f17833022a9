#pragma once

#include <arrow/array/data.h>

#include <deque>
#include <span>
#include <vector>

#include "core/sort/key_sort.h"
#include "core/sort/normalized_key.h"
#include "core/sort/run_store.h"
#include "core/sort/shared_dictionary.h"

namespace hivize {

// Generates the runs of one worker: packs batches into rows and, whenever the buffer is full, sorts the rows
// into a run in `store`. Not thread-safe.
class RowSorter {
 public:
  // `dictionaries` has one element for each column.
  RowSorter(const RowLayout& layout, std::deque<SharedDictionary>& dictionaries, RunStore& store,
            int worker_index, MemoryBudget& memory);

  // Adds a batch, whose row i belongs to `partition_ids[i]`. `columns` have storage types or are text
  // dictionaries. Rows with equal sort keys are ordered by `split_index`, and then by input order. Requires:
  // the batches of one split are added consecutively.
  void AddBatch(const arrow::ArrayDataVector& columns, std::span<const PartitionId> partition_ids,
                int32_t split_index);
  void Flush();

 private:
  // The values of a text or nested column in the current batch.
  struct VariableColumn {
    explicit VariableColumn(MemoryBudget& memory) : slots(memory), serialized(memory) {}

    Buffer<uint32_t> slots;
    bool has_bytes = false;                        // Whether any value goes into the variable part.
    Bytes serialized;                              // Concatenated nested values.
    const uint8_t* next_serialized = nullptr;      // The first value that is not yet packed.
    std::shared_ptr<arrow::ArrayData> dictionary;  // The most recent input dictionary.
    std::vector<int32_t> shared_indices;           // Its entries' indices in the SharedDictionary.
    bool has_all_indices = false;
  };

  // An array to copy into each row: the slots of one column, or the NULL flags of eight columns.
  struct SlotSource {
    const uint8_t* values;
    int offset;
    int width;
  };

  void UpdateTiebreaker();
  void CollectSlotSources(const arrow::ArrayDataVector& columns, int64_t row_count);
  void MeasureText(int index, const arrow::ArrayData& column, const std::vector<KeyNormalizer>& keys);
  void MeasureNested(int index, const arrow::ArrayData& column);
  int64_t ReserveTileRows(int64_t begin, int64_t end);
  void PackKeys(const std::vector<KeyNormalizer>& keys, std::span<const PartitionId> partition_ids,
                int64_t begin);
  void PackVariableBytes(int index, const arrow::ArrayData& column, int64_t begin);

  const RowLayout& layout_;
  std::deque<SharedDictionary>& dictionaries_;
  RunStore& store_;
  int worker_index_;
  MemoryBudget& memory_;

  int64_t capacity_bytes_ = 0;
  int32_t split_index_ = 0;
  int32_t split_run_count_ = 0;
  std::string tiebreaker_;  // The key suffix that encodes split_index_ and split_run_count_.
  // For each row: the key, a serial number that makes the sort stable, the payload size and the payload.
  Bytes rows_{memory_};
  Buffer<SortEntry> entries_{memory_};

  std::vector<VariableColumn> variable_columns_;  // By column.
  std::vector<SlotSource> slot_sources_;
  Bytes flags_{memory_};  // NULL flags, and booleans expanded to bytes.
  Buffer<int64_t> key_sizes_{memory_};
  Buffer<int64_t> payload_sizes_{memory_};
  Buffer<uint8_t*> cursors_{memory_};  // The write position in each row of the current tile.
};

}  // namespace hivize
