#pragma once

#include "batch/planner.h"
#include "inventory/convert/inventory_plan.h"

namespace hivize {

// Returns the plan for `request`, without a directory or job arrays.
InventoryPlan PrepareInventoryPlan(const InventoryRequest& request, const Scan& scan,
                                   const std::optional<DatasetMetadata>& metadata);

// Counts the rows of each tld, and skips the tlds that `request.no_clobber` excludes. Throws if a partition
// exists that may not be overwritten. Records the planned, skipped and missing tlds in `result`.
Workload EstimateWorkload(const InventoryRequest& request, InventoryPlan& plan, InventoryResult& result);

// Divides `workload` into arrays of at most `max_task_count` tasks, and saves the result as a new plan.
InventoryPlan WritePlan(InventoryPlan plan, const Workload& workload, int64_t max_task_count);

std::vector<MemoryGroup> DescribeMemoryGroups(const BatchPlan& plan, const Workload& workload);

}  // namespace hivize
