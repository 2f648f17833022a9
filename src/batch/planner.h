#pragma once

#include "batch/batch_plan.h"
#include "batch/memory_groups.h"
#include "core/convert/retry_policy.h"
#include "core/io/read_access.h"

// The steps that complete a BatchPlan, in the order in which a front end calls them.
namespace hivize {

// The data to convert, before it is divided into tasks.
struct Workload {
  MemoryGroupRules rules;
  int64_t total_bytes = 0;  // The uncompressed size of the whole input.
  std::vector<PartitionEstimate> partitions;
};

// Makes the paths and Slurm options of `plan` independent of this process's directory and environment, and
// sets its input fingerprint. Throws UsageError if an input is a pipe.
void ResolvePlanOptions(BatchPlan& plan);

// Returns the uncompressed size of the input of `plan`, and sets `plan.row_group_counts`.
int64_t MeasureInput(BatchPlan& plan);

// Counts the rows of each partition, and divides `total_bytes` in proportion. Sets `plan.input_schema`.
std::vector<PartitionEstimate> EstimatePartitions(BatchPlan& plan, const ConversionOptions& options,
                                                  const SourceOpener& open_source, int64_t total_bytes);

// If `skips_complete` is set, removes the complete partitions from `workload`. Records the versions of the
// other existing partitions in `plan`, and returns their directories. Adds both kinds to `counts`.
std::vector<std::string> ResolveExistingPartitions(BatchPlan& plan, Workload& workload, bool skips_complete,
                                                   ConvertResult& counts);

// Sets the memory group of each partition, and sorts them by group and then by descending row count.
void AssignMemoryGroups(const BatchPlan& plan, Workload& workload);

// Divides `workload` into job arrays of at most `max_task_count` tasks.
std::vector<JobArray> DivideIntoArrays(const BatchPlan& plan, const Workload& workload,
                                       int64_t max_task_count);

// Creates and sets `plan.directory`, writes the task script, and creates the log directory for `log_readers`.
// Requires: the dataset's state directory exists.
void CreatePlanDirectory(BatchPlan& plan, const Readers& log_readers);

}  // namespace hivize
