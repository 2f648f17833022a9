#pragma once

#include <set>

#include "inventory/convert/inventory_plan.h"

namespace hivize {

// Returns the GetBatchStatus of `plan` as lists of tlds.
PlanStatus GetPlanStatus(const InventoryPlan& plan, const slurm::Queue& queue);

// Returns, by date, the tlds that submitted plans have not written, or "*". Does not query Slurm.
std::map<std::string, std::set<std::string>> FindUnwrittenTlds(const fs::path& root);

// Calls CleanUpPlan for each plan whose jobs have ended, and returns the other plans.
std::vector<InventoryPlan> RemoveExpiredPlans(const fs::path& root);

// Records that all of `scan` is converted, in each failed plan for the same log that lists no tlds.
void MarkWholeScanDone(const fs::path& root, const Scan& scan);

}  // namespace hivize
