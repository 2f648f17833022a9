#pragma once

#include <vector>

#include "core/convert/sort_into_runs.h"

// Passes sorted runs from map tasks to reduce tasks through a shared file system. All tasks must use the same
// ConversionPlan and the same partition IDs.
namespace hivize {

inline constexpr int kMaxMapTaskCount = 64;

// Returns the options with which the map task `task_index` calls SortIntoRuns. Its runs are spilled to
// `directory`. Rows outside `partition_names`, which are all partitions of all tasks in order, are dropped.
SortOptions MakeMapTaskOptions(int task_index, const fs::path& directory,
                               std::vector<std::string> partition_names, int32_t first_split_index);

// Writes the index of a map task's `runs` beside their spill files, and syncs that directory.
void SaveSortedRuns(const SortedRuns& runs);

// Phase 2 of a reduce task. Loads the runs of the partitions [`first`, `end`) of `options.planned_partitions`
// from the `directories` of all map tasks, in order.
SortedRuns LoadSortedRuns(const ConversionPlan& plan, const std::vector<fs::path>& directories,
                          PartitionId first, PartitionId end, WorkerBudgets& workers,
                          const SortOptions& options);

}  // namespace hivize
