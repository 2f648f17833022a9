#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "hivize/slurm_options.h"

// Submits and queries job arrays through Slurm's commands, with no option newer than Slurm 18.08.
namespace hivize::slurm {

struct ArrayJob {
  std::string name;  // Unique. Identifies the job, since a submission that times out may return no id.
  int64_t task_count;
  int memory_gb;
  std::vector<std::string> script;  // A batch script and its arguments.
};

// Thrown if Slurm rejects a job because of a limit on the number of jobs.
class SubmitLimitExceeded : public Error {
 public:
  using Error::Error;
};

// Validates `options`, and adds the clusters that the environment selects, so that a process with another
// environment finds the jobs. The functions below require resolved options.
SlurmOptions ResolveOptions(SlurmOptions options);

// Returns the cluster's limit on the tasks of one array, or Slurm's default if the cluster reports none.
int64_t GetMaxArrayTasks(const SlurmOptions& options);

// Returns the name of the file in SlurmOptions::log_dir that receives the output of `task`.
std::string GetLogName(std::string_view job_name, std::string_view task);

struct SubmittedJob {
  std::string id;
  std::string cluster;  // Empty unless sbatch named one.
};

// Returns the sbatch command that submits `job`. If `dependency` has an id, `job` starts after all tasks of
// `dependency` succeed, and is cancelled if one fails. If `options` allow several clusters, `job` goes to the
// cluster of `dependency`, since a job id is valid on only one cluster.
std::vector<std::string> BuildSbatchCommand(const ArrayJob& job, const SlurmOptions& options,
                                            const SubmittedJob& dependency);

SubmittedJob SubmitJob(const std::vector<std::string>& sbatch_command);

// Requests cancellation of the jobs named `job_name`. Ignores a failure of scancel.
void CancelJob(const std::string& job_name, const SlurmOptions& options);

// Returns whether the cluster hides a user's jobs from other users (PrivateData=jobs).
bool HasPrivateJobs(const SlurmOptions& options);

enum class TaskState { kPending, kRunning, kUnknown };
// Task states by job name and task index. Tasks that have ended are absent.
using Queue = std::map<std::pair<std::string, int64_t>, TaskState>;

// Returns the queued tasks of the jobs named `job_names`. Throws if squeue fails.
Queue ReadQueue(const std::vector<std::string>& job_names, const SlurmOptions& options);

}  // namespace hivize::slurm
