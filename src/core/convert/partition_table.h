#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <span>
#include <string>
#include <unordered_map>

#include "core/base/memory_budget.h"
#include "core/sort/row_layout.h"

namespace hivize {

inline constexpr int64_t kMaxPartitionCount = 1'000'000;

// Returns whether to include the new partition `name`. Called by one thread at a time.
using PartitionFilter = std::function<bool(const std::string& name)>;

// Assigns consecutive IDs to the partitions of a conversion, in order of discovery.
class PartitionTable {
 public:
  struct Partition {
    std::string name;  // The canonical path relative to the dataset's root.
    bool is_included;  // If false, the partition's rows are counted but not sorted.
    int64_t row_count = 0;
  };
  struct Lookup {
    PartitionId id;
    bool is_included;
  };

  // `planned_names` get the first IDs and are always included. An empty `filter` includes all others.
  PartitionTable(MemoryBudget& memory, PartitionFilter filter, std::span<const std::string> planned_names);

  // Thread-safe. Throws if there are more than kMaxPartitionCount partitions.
  Lookup FindOrAdd(const std::string& name);

  // Must not be called concurrently with FindOrAdd.
  std::deque<Partition>& partitions() { return partitions_; }

  // Throws MemoryLimitExceeded, naming `description`, unless the budget has `extra_bytes` beside this table.
  void RequireMemory(int64_t extra_bytes, const std::string& description);

 private:
  MemoryBudget& memory_;
  PartitionFilter filter_;
  std::mutex mutex_;
  int64_t estimated_bytes_ = 0;
  std::deque<Partition> partitions_;
  std::unordered_map<std::string_view, PartitionId> ids_;
};

// Indexed by partition ID.
using PartitionList = std::deque<PartitionTable::Partition>;

}  // namespace hivize
