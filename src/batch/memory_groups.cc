#include "batch/memory_groups.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>

#include "core/base/memory_budget.h"

namespace hivize {
namespace {

constexpr std::array kMemoryGroupsGb = {8, 16, 32, 64, 128};

}  // namespace

void MemoryGroupRules::Validate() const {
  if (!(mem_factor > 0) || std::isinf(mem_factor))
    Fail<UsageError>("[[mem_factor]] must be a finite number above 0, not {}", mem_factor);
  if (!std::ranges::contains(kMemoryGroupsGb, max_group_gb)) {
    Fail<UsageError>("[[max_mem_group]] must be 8, 16, 32, 64 or 128, not {}", max_group_gb);
  }
}

int MemoryGroupRules::SelectGroup(int64_t estimated_bytes) const {
  for (const int gb : kMemoryGroupsGb) {
    if (static_cast<double>(estimated_bytes) * mem_factor <= static_cast<double>(gb * kGiB)) {
      return std::min(gb, max_group_gb);
    }
  }
  return max_group_gb;
}

std::vector<int64_t> PackIntoTasks(std::span<const PartitionEstimate> partitions,
                                   const MemoryGroupRules& rules, int64_t max_task_count) {
  assert(max_task_count > 0);
  // Creating a file takes time, however small the file is.
  constexpr double kMaxPartitionsPerTask = 2048;
  // Load and capacity are fractions of the group's memory.
  for (double capacity = 1;; capacity *= 1.25) {
    std::vector<int64_t> task_ends;
    double load = 0;
    for (int64_t i = 0; i < std::ssize(partitions); ++i) {
      const double memory_fraction = static_cast<double>(partitions[i].estimated_bytes) * rules.mem_factor /
                                     static_cast<double>(partitions[i].group_gb * kGiB);
      const double added_load = std::clamp(memory_fraction, 1 / kMaxPartitionsPerTask, 1.0);
      if (task_ends.empty() || load + added_load > capacity) {
        task_ends.push_back(0);
        load = 0;
      }
      load += added_load;
      task_ends.back() = i + 1;
    }
    if (std::ssize(task_ends) <= max_task_count) return task_ends;
  }
}

}  // namespace hivize
