#include "batch/plan_status.h"

#include <fcntl.h>
#include <unistd.h>

#include <fstream>

#include "batch/partition_state.h"
#include "core/base/string_util.h"

namespace hivize {
namespace {

bool AreJobsHidden(const BatchPlan& plan) {
  const auto marker = StatIfExists(plan.GetSubmittedMarkerPath());
  return marker && geteuid() != 0 && marker->st_uid != geteuid() && slurm::HasPrivateJobs(plan.slurm);
}

// Slurm writes its reason for ending a task to the task's log.
std::string ReadLastSlurmMessage(const fs::path& log) {
  std::ifstream lines(log);
  std::string last;
  for (std::string line; std::getline(lines, line);) {
    if (!TrimWhitespace(line).empty() && !line.starts_with("hivize: ")) last = ": " + line;
  }
  return last;
}

BatchStatus::Failure ExplainFailure(const BatchPlan& plan, const JobArray& array, int64_t task) {
  const fs::path log = plan.slurm.log_dir / slurm::GetLogName(plan.GetJobName(array), std::to_string(task));
  const std::optional<TaskResult> result = plan.ReadResult(array, task);
  // At its time limit a task receives a signal, and can record only that it was interrupted.
  if (result && !result->error.ends_with("interrupted")) return {{}, result->error, log};
  if (result || StatIfExists(log))
    return {{}, "the task was killed or cancelled" + ReadLastSlurmMessage(log), log};
  return {{}, "the task never started: it was cancelled, or its log could not be created", log};
}

// No reduce task can run without the output of every map task.
std::optional<BatchStatus::Failure> FindFailedMapTask(const BatchPlan& plan, const slurm::Queue& queue) {
  const JobArray& array = plan.arrays[0];
  std::optional<BatchStatus::Failure> failure;
  for (int64_t task = 0; array.is_map && task < array.task_count(); ++task) {
    if (plan.HasSucceeded(array, task) || queue.contains({plan.GetJobName(array), task})) continue;
    if (!failure || plan.ReadResult(array, task)) failure = ExplainFailure(plan, array, task);
  }
  if (failure) failure->reason = "a map task failed: " + failure->reason;
  return failure;
}

std::vector<std::string> ListTaskPartitions(const BatchPlan& plan, const JobArray& array, int64_t task) {
  if (plan.covers_all_partitions) return {kAllPartitions};
  return {array.partitions.begin() + array.GetTaskBegin(task),
          array.partitions.begin() + array.task_ends[task]};
}

}  // namespace

LockFile LockSubmission(const BatchPlan& plan, LockFile::Mode mode) {
  LockFile lock(File(plan.GetPlanFilePath(), mode == LockFile::Mode::kShared ? O_RDONLY : O_RDWR));
  lock.Lock({0}, mode);
  return lock;
}

slurm::Queue ReadPlanQueue(const BatchPlan& plan) {
  if (plan.HaveAllSucceeded()) return {};
  slurm::Queue queue = slurm::ReadQueue(plan.GetJobNames(), plan.slurm);
  if (!queue.empty() || !AreJobsHidden(plan)) return queue;
  for (const JobArray& array : plan.arrays) {
    for (int64_t task = 0; task < array.task_count(); ++task) {
      if (!plan.ReadResult(array, task)) queue[{plan.GetJobName(array), task}] = slurm::TaskState::kUnknown;
    }
  }
  return queue;
}

bool MayHaveJobs(const BatchPlan& plan) try {
  return plan.WasSubmitted() && !ReadPlanQueue(plan).empty();
} catch (const Error&) {
  return true;
}

BatchStatus GetBatchStatus(const BatchPlan& plan, const slurm::Queue& queue) {
  BatchStatus status;
  PartitionFinder finder(plan.dataset_root, plan.partition_keys);
  const auto is_written = [&](const std::string& partition) {
    if (plan.covers_all_partitions) return false;
    const PartitionLocation location = finder.FindPartition(partition);
    return plan.IsWrittenSincePlanning(partition, location) &&
           IsPartitionComplete(plan.dataset_root, location);
  };
  const std::optional<BatchStatus::Failure> map_failure = FindFailedMapTask(plan, queue);
  for (const JobArray& array : plan.arrays) {
    for (int64_t task = 0; !array.is_map && task < array.task_count(); ++task) {
      const bool has_succeeded = plan.HasSucceeded(array, task);
      std::vector<std::string> unwritten;
      for (const std::string& partition : ListTaskPartitions(plan, array, task)) {
        (has_succeeded || is_written(partition) ? status.done : unwritten).push_back(partition);
      }
      if (const auto queued = queue.find({plan.GetJobName(array), task});
          queued != queue.end() && !map_failure) {
        using enum slurm::TaskState;
        const slurm::TaskState state = queued->second;
        (state == kRunning   ? status.running
         : state == kPending ? status.pending
                             : status.unknown)
            .append_range(unwritten);
      } else if (!unwritten.empty()) {
        if (!map_failure || status.failures.empty()) {
          status.failures.push_back(map_failure ? *map_failure : ExplainFailure(plan, array, task));
        }
        status.failures.back().partitions.append_range(unwritten);
        status.failed.append_range(unwritten);
      }
    }
  }
  return status;
}

void CleanUpPlan(const BatchPlan& plan) {
  constexpr std::chrono::days kPlanRetention(7);
  // The files may belong to another user.
  std::error_code ignored;
  fs::remove_all(plan.GetSpillDirectory(), ignored);
  if (fs::last_write_time(plan.GetPlanFilePath()) >= fs::file_time_type::clock::now() - kPlanRetention)
    return;
  if (!plan.WasSubmitted() || GetBatchStatus(plan, {}).failed.empty())
    fs::remove_all(plan.directory, ignored);
}

}  // namespace hivize
