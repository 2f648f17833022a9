#include "batch/submission.h"

#include <algorithm>

#include "batch/plan_status.h"
#include "core/base/cancellation.h"
#include "core/base/string_util.h"
#include "core/io/process.h"

namespace hivize {
namespace {

std::vector<std::string> BuildArrayCommand(const BatchPlan& plan, const JobArray& array,
                                           const slurm::SubmittedJob& dependency) {
  return slurm::BuildSbatchCommand(
      {plan.GetJobName(array), array.task_count(), array.memory_gb, {plan.GetScriptPath(), array.name()}},
      plan.slurm, dependency);
}

// Submits all arrays or none.
std::vector<std::string> SubmitJobArrays(const BatchPlan& plan) {
  std::vector<std::string> job_ids;
  const LockFile submission_lock = LockSubmission(plan, LockFile::Mode::kExclusive);
  try {
    WriteFileDurably(plan.GetSubmittedMarkerPath(), "");
    slurm::SubmittedJob first_job;
    for (const JobArray& array : plan.arrays) {
      ThrowIfCancelled();
      const slurm::SubmittedJob job = slurm::SubmitJob(BuildArrayCommand(plan, array, first_job));
      if (job_ids.empty()) first_job = job;
      job_ids.push_back(job.id);
    }
    return job_ids;
  } catch (const Error&) {
    // Includes the array whose submission failed, which may exist after a timeout. A job that survives the
    // cancellation fails at once, because its plan is deleted.
    for (size_t i = 0; i <= job_ids.size(); ++i)
      slurm::CancelJob(plan.GetJobName(plan.arrays[i]), plan.slurm);
    std::error_code ignored;
    fs::remove(plan.GetPlanFilePath(), ignored);
    fs::remove_all(plan.GetSpillDirectory(), ignored);
    fs::remove_all(plan.directory, ignored);
    fs::remove(plan.directory.parent_path(), ignored);
    throw;
  }
}

}  // namespace

std::vector<std::string> FormatShellCommands(const BatchPlan& plan) {
  const slurm::SubmittedJob placeholder = {.id = "@SCATTER@", .cluster = "@CLUSTER@"};
  std::vector<std::string> lines;
  for (const JobArray& array : plan.arrays) {
    const bool has_dependency = plan.has_map_phase() && !array.is_map;
    std::string line =
        QuoteShellWords(BuildArrayCommand(plan, array, has_dependency ? placeholder : slurm::SubmittedJob()));
    // `sbatch --parsable` prints ID or ID;CLUSTER.
    line = ReplaceAll(line, placeholder.id, "${scatter%%;*}");
    line = ReplaceAll(line, placeholder.cluster, "${scatter#*;}");
    lines.push_back(array.is_map ? "scatter=$(" + line + ")" : line);
  }
  return lines;
}

std::vector<std::string> SubmitWithinLimits(int64_t max_task_count,
                                            const std::function<const BatchPlan&(int64_t)>& write_plan) {
  while (true) {
    const BatchPlan& plan = write_plan(max_task_count);
    try {
      return SubmitJobArrays(plan);
    } catch (const slurm::SubmitLimitExceeded& error) {
      max_task_count = std::ranges::max(plan.arrays, {}, &JobArray::task_count).task_count() / 2;
      if (max_task_count > 0) continue;
      Fail(
          "one task per memory group exceeds Slurm's submit limit, so all submitted jobs were cancelled; "
          "retry later, or set [[max_mem_group]] to 8: {}",
          error.what());
    } catch (const Error& error) {
      Fail("the submission failed, and all submitted jobs were cancelled: {}", error.what());
    }
  }
}

void WaitForJobs(const BatchPlan& plan) {
  using std::chrono_literals::operator""ms;
  constexpr int kMaxConsecutiveFailures = 20;
  int failure_count = 0;
  for (auto poll_interval = 200ms;; poll_interval = std::min(poll_interval * 5 / 4, 15'000ms)) {
    try {
      if (plan.HaveAllSucceeded() || slurm::ReadQueue(plan.GetJobNames(), plan.slurm).empty()) return;
      failure_count = 0;
    } catch (const Error&) {
      if (++failure_count == kMaxConsecutiveFailures) throw;
    }
    RunWithErrorContext("the jobs continue to run (see `hivize status`)", [&] { SleepFor(poll_interval); });
  }
}

}  // namespace hivize
