#pragma once

#include "batch/batch_plan.h"
#include "core/io/lock_file.h"

namespace hivize {

// The one partition in the status of a plan that has `covers_all_partitions` set.
inline constexpr const char* kAllPartitions = "*";

// The progress of a plan, as lists of partitions.
struct BatchStatus {
  struct Failure {
    std::vector<std::string> partitions;
    std::string reason;
    fs::path log;
  };

  std::vector<std::string> done;
  std::vector<std::string> running;
  std::vector<std::string> pending;
  std::vector<std::string> unknown;  // Slurm hides the submitter's jobs from this user.
  std::vector<std::string> failed;
  std::vector<Failure> failures;
};

// Locks `plan` against submission. The submitter holds the lock exclusively, so that a status query does not
// report a task that is not yet queued as failed.
LockFile LockSubmission(const BatchPlan& plan, LockFile::Mode mode);

// Queries Slurm for the tasks of `plan`, unless all have recorded success. If Slurm hides the submitter's
// jobs from this user, each task without a result is kUnknown.
slurm::Queue ReadPlanQueue(const BatchPlan& plan);

// Returns whether `plan` has queued jobs, or true if squeue fails.
bool MayHaveJobs(const BatchPlan& plan);

// Returns the status of `plan`. A partition is done once any run has written it since planning. Read `queue`
// first: a task records its result before it leaves the queue.
BatchStatus GetBatchStatus(const BatchPlan& plan, const slurm::Queue& queue);

// Removes the spill files of `plan`, and the whole plan if it is older than a week and has no failures.
// Requires: `plan` has no jobs.
void CleanUpPlan(const BatchPlan& plan);

}  // namespace hivize
