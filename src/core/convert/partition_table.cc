#include "core/convert/partition_table.h"

#include "core/base/error.h"
#include "core/base/string_util.h"

namespace hivize {

PartitionTable::PartitionTable(MemoryBudget& memory, PartitionFilter filter,
                               std::span<const std::string> planned_names)
    : memory_(memory) {
  for (const std::string& name : planned_names) FindOrAdd(name);
  filter_ = std::move(filter);
}

void PartitionTable::RequireMemory(int64_t extra_bytes, const std::string& description) {
  memory_.RequireLimit(estimated_bytes_ + memory_.bytes_allocated() + extra_bytes, description);
}

PartitionTable::Lookup PartitionTable::FindOrAdd(const std::string& name) {
  // Covers this table and the transaction's list of partitions.
  constexpr int64_t kBytesPerPartition = 320;
  const std::lock_guard lock(mutex_);
  if (const auto known = ids_.find(name); known != ids_.end()) {
    return {known->second, partitions_[known->second].is_included};
  }

  if (std::ssize(partitions_) == kMaxPartitionCount) {
    Fail(
        "the partition keys produce more than the limit of {} partitions; use a coarser key, such as the "
        "date() or month() of a timestamp",
        FormatCount(kMaxPartitionCount));
  }
  estimated_bytes_ += kBytesPerPartition + 2 * std::ssize(name);
  if (estimated_bytes_ + memory_.bytes_allocated() > memory_.limit_bytes()) {
    RequireMemory(0, fmt::format("a list of more than {} partitions", FormatCount(std::ssize(partitions_))));
  }
  const auto id = static_cast<PartitionId>(partitions_.size());
  const Partition& partition = partitions_.emplace_back(name, !filter_ || filter_(name));
  ids_.emplace(partition.name, id);
  return {id, partition.is_included};
}

}  // namespace hivize
