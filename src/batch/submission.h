#pragma once

#include <functional>

#include "batch/batch_plan.h"

namespace hivize {

// Well below the usual submit limits, and above the usual limits on running jobs.
inline constexpr int64_t kMaxTasksPerArray = 200;

// Returns the shell command lines that submit `plan`.
std::vector<std::string> FormatShellCommands(const BatchPlan& plan);

// Submits the plan that `write_plan(max_task_count)` saves, and returns its job IDs. Not every cluster
// exposes its limit on a user's jobs, so a submission that exceeds it is retried with a plan of fewer, larger
// tasks. After any failure, the plan is removed and its jobs are cancelled.
std::vector<std::string> SubmitWithinLimits(int64_t max_task_count,
                                            const std::function<const BatchPlan&(int64_t)>& write_plan);

// Returns once all tasks of `plan` have succeeded or left the queue.
void WaitForJobs(const BatchPlan& plan);

}  // namespace hivize
