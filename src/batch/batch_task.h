#pragma once

#include <functional>

#include "batch/batch_plan.h"
#include "core/convert/retry_policy.h"
#include "core/dataset/input/file_version.h"

namespace hivize {

// One task of a plan. Every operation is safe to repeat, since Slurm may requeue a task at any point.
class BatchTask {
 public:
  using FileOpener = std::function<std::unique_ptr<Source>(std::vector<InputFile>)>;

  // Throws UsageError if `plan`, which must outlive the task, has no task `index` in the array `array_name`.
  BatchTask(const BatchPlan& plan, const std::string& array_name, int64_t index);

  const JobArray& array() const { return array_; }

  // Unless the task has succeeded before, calls `execute` and records the summary that it returns. If it
  // throws, records the error with `empty_summary`, and rethrows. Returns whether all tasks have now
  // succeeded.
  bool RunOnce(const std::function<nlohmann::json()>& execute, const nlohmann::json& empty_summary) const;

  // Returns the versions of the input files. Throws if they have changed since planning.
  InputVersions CheckInputVersions() const;
  // Returns `options` with this task's resource limits and request ID, and with IfExists::kSkip.
  ConversionOptions AdaptOptions(ConversionOptions options) const;
  // A task overwrites only the partition versions in its plan. A newer version comes from an earlier attempt
  // of the task, or from a later run.
  KeepPredicate MakeKeepPredicate() const;

  // Sorts the task's row groups into shared runs. `open_files` must return one split for each row group. All
  // map and reduce tasks must pass the same `conversion`.
  AttemptResult RunMap(const ConversionPlan& conversion, const InputVersions& versions,
                       const FileOpener& open_files) const;
  // Writes the task's partitions from the shared runs, calls `before_commit`, and commits them.
  AttemptResult RunReduce(const ConversionPlan& conversion,
                          const std::function<void(const StagingDirectory&)>& before_commit) const;

 private:
  const BatchPlan& plan_;
  const JobArray& array_;
  int64_t index_;
};

}  // namespace hivize
