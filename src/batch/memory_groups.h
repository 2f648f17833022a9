#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/base/error.h"

// Decides how much memory each task requests, and which partitions share a task.
namespace hivize {

struct PartitionEstimate {
  std::string name;  // The canonical partition path.
  int64_t row_count = 0;
  int64_t estimated_bytes = 0;
  int group_gb = 0;
};

struct MemoryGroupRules {
  double mem_factor;
  int max_group_gb;

  // Throws unless `mem_factor` is positive and `max_group_gb` is one of the groups.
  void Validate() const;
  // Returns the smallest of 8, 16, 32, 64 and 128 GiB that holds `estimated_bytes` times `mem_factor`, capped
  // at `max_group_gb`.
  int SelectGroup(int64_t estimated_bytes) const;
};

// Divides the partitions of one group, in order, into at most `max_task_count` tasks that each fill the
// group's memory about once. Returns the end index of each task.
std::vector<int64_t> PackIntoTasks(std::span<const PartitionEstimate> partitions,
                                   const MemoryGroupRules& rules, int64_t max_task_count);

}  // namespace hivize
