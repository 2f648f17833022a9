#include "inventory/convert/batch_conversion.h"

#include <algorithm>
#include <set>

#include "batch/plan_status.h"
#include "batch/submission.h"
#include "core/io/process.h"
#include "inventory/convert/plan_status.h"
#include "inventory/convert/planner.h"
#include "inventory/model/tld_list.h"

namespace hivize {
namespace {

void CheckNoOverlap(const InventoryPlan& plan, const Workload& workload, const InventoryPlan& active_plan) {
  if (active_plan.scan.acq != plan.scan.acq) return;
  const BatchStatus status = GetBatchStatus(active_plan, ReadPlanQueue(active_plan));
  std::set active(std::from_range, status.running);
  active.insert_range(status.pending);
  const auto is_active = [&](const PartitionEstimate& partition) { return active.contains(partition.name); };
  const bool covers_all = active_plan.covers_all_partitions || plan.covers_all_partitions;
  if (active.empty() || (!covers_all && std::ranges::none_of(workload.partitions, is_active))) return;
  Fail(
      "plan {} is still running or pending for some of the requested tlds of {}; wait for it (see `hivize "
      "status`), or cancel its jobs with scancel",
      active_plan.directory.string(), active_plan.scan.acq);
}

void CollectResults(const InventoryPlan& plan, InventoryResult& result) {
  const PlanStatus status = GetPlanStatus(plan, {});
  if (!status.failed.empty()) {
    Fail(
        "{} failed: {}. The log is {}, and `hivize status {}` prints the command that converts the remaining "
        "tlds",
        DescribeTlds(status.failed), status.failures[0].reason, status.failures[0].log.string(),
        QuoteShellWords({plan.dataset_root}));
  }
  ConvertResult& total = result.converted;
  for (const JobArray& array : plan.arrays) {
    for (int64_t task = 0; task < array.task_count(); ++task) {
      const std::optional<TaskResult> recorded = plan.ReadResult(array, task);
      const auto summary = recorded ? recorded->summary.get<InventoryResult>() : InventoryResult();
      for (const auto counter :
           {&ConvertResult::rows, &ConvertResult::rows_skipped, &ConvertResult::leaves_written,
            &ConvertResult::leaves_replaced, &ConvertResult::leaves_skipped, &ConvertResult::files,
            &ConvertResult::bytes, &ConvertResult::spilled_bytes}) {
        total.*counter += summary.converted.*counter;
      }
      result.missing_tlds.append_range(summary.missing_tlds);
      result.bad_lines = summary.bad_lines;
      result.bad_lines_file = summary.bad_lines_file;
    }
  }
}

}  // namespace

InventoryResult RunBatchConversion(const InventoryRequest& request) {
  std::optional<StagingDirectory> staging;
  if (!request.dry_run) staging.emplace(request.hive);
  const InputFiles inputs = FindInventoryFiles(request, PrepareSpillDirectory(request.write, nullptr));
  const std::optional<DatasetMetadata> metadata = ReadDatasetMetadata(request.hive);
  const Scan scan = DescribeScan(request, inputs, metadata);
  InventoryResult result{.converted = {.notes = inputs.FormatNotes()}, .acq = scan.acq};
  InventoryPlan draft = PrepareInventoryPlan(request, scan, metadata);
  const Workload workload = EstimateWorkload(request, draft, result);
  result.nothing_to_do = workload.partitions.empty() && !draft.covers_all_partitions;
  if (result.nothing_to_do) {
    if (staging) staging->RunWithCommitLock([&] { RemoveExpiredPlans(staging->root()); });
    if (staging && request.tlds.empty()) MarkWholeScanDone(staging->root(), scan);
    return result;
  }

  const int64_t max_task_count =
      std::min(kMaxTasksPerArray, request.batch ? slurm::GetMaxArrayTasks(draft.slurm) : INT64_MAX);
  InventoryPlan plan;
  const auto write_plan = [&](int64_t task_limit) -> const BatchPlan& {
    return plan = WritePlan(draft, workload, task_limit);
  };
  if (request.dry_run) {
    write_plan(max_task_count);
  } else {
    // Checks once, before any task starts, that files can be renamed into the dataset.
    const StagingTrees rename_probe(*staging);
    // The lock also serializes the overlap checks of concurrent submissions.
    staging->RunWithCommitLock([&] {
      for (const auto& active_plan : RemoveExpiredPlans(staging->root()))
        CheckNoOverlap(draft, workload, active_plan);
      result.job_ids = SubmitWithinLimits(max_task_count, write_plan);
    });
    // The planned counts are in `groups`. Only the task results count as written.
    result.converted.rows = result.converted.leaves_written = result.converted.leaves_replaced = 0;
  }
  staging.reset();
  result.plan_dir = plan.directory;
  result.groups = DescribeMemoryGroups(plan, workload);
  result.commands = FormatShellCommands(plan);
  if (request.on_planned) request.on_planned(result);
  if (request.wait && !request.dry_run) {
    WaitForJobs(plan);
    CollectResults(plan, result);
  }
  return result;
}

}  // namespace hivize
