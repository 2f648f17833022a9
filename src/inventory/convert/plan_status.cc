#include "inventory/convert/plan_status.h"

#include <algorithm>

#include "batch/plan_status.h"
#include "core/dataset/commit/staging_directory.h"
#include "core/io/process.h"
#include "inventory/model/tld_list.h"

namespace hivize {
namespace {

// A plan that was edited, or partly removed by a purge, must not block conversions of other dates. If it was
// submitted, it is reported in `unreadable`.
std::vector<InventoryPlan> LoadReadablePlans(const fs::path& root,
                                             std::vector<PlanStatus>* unreadable = nullptr) {
  std::vector<InventoryPlan> plans;
  for (const fs::path& directory : ListPlanDirectories(root)) {
    try {
      plans.push_back(LoadInventoryPlan(directory));
    } catch (const Error& error) {
      if (unreadable == nullptr || !BatchPlan{directory}.WasSubmitted()) continue;
      const std::string reason =
          fmt::format("{}; remove the plan directory once its jobs have ended", error.what());
      unreadable->push_back(
          {.plan_dir = directory, .acq = "an unknown date", .failed = {"*"}, .failures = {{{"*"}, reason}}});
    }
  }
  return plans;
}

std::string BuildFinishCommand(const InventoryPlan& plan, const std::vector<std::string>& failed,
                               bool is_active) {
  std::vector<std::string> words = plan.command;
  words.emplace_back(plan.was_replace ? "--replace" : "--no-clobber");
  if ((plan.was_replace || plan.was_selective || is_active) && !plan.covers_all_partitions) {
    const fs::path list = plan.directory / "failed-tlds.txt";
    WriteTldList(list, failed);
    words.push_back("--tld=" + list.string());
  }
  return QuoteShellWords(words);
}

}  // namespace

PlanStatus GetPlanStatus(const InventoryPlan& plan, const slurm::Queue& queue) {
  const auto to_tlds = [&](const std::vector<std::string>& partitions) {
    return plan.covers_all_partitions ? partitions : ParseTldPartitions(partitions);
  };
  const BatchStatus batch = GetBatchStatus(plan, queue);
  PlanStatus status{.plan_dir = plan.directory,
                    .acq = plan.scan.acq,
                    .done = to_tlds(batch.done),
                    .running = to_tlds(batch.running),
                    .pending = to_tlds(batch.pending),
                    .failed = to_tlds(batch.failed),
                    .unknown = to_tlds(batch.unknown)};
  for (const auto& [partitions, reason, log] : batch.failures) {
    status.failures.push_back({to_tlds(partitions), reason, log});
  }
  return status;
}

std::vector<PlanStatus> Status(const fs::path& hive) try {
  StagingDirectory::CompleteInterruptedCommit(hive);
  if (ListPlanDirectories(ResolveRealPath(hive)).empty() && !StatIfExists(hive)) {
    Fail("{}: no such dataset, and no plan that creates it", hive.string());
  }
  std::vector<PlanStatus> unfinished;
  for (const InventoryPlan& plan : LoadReadablePlans(ResolveRealPath(hive), &unfinished)) {
    if (!plan.WasSubmitted() || plan.HaveAllSucceeded()) continue;
    const LockFile submission_lock = LockSubmission(plan, LockFile::Mode::kShared);
    if (!plan.WasSubmitted()) continue;  // Its submission has just failed.
    PlanStatus status = GetPlanStatus(plan, ReadPlanQueue(plan));
    const bool is_active = !status.running.empty() || !status.pending.empty() || !status.unknown.empty();
    if (!status.failed.empty()) status.finish_command = BuildFinishCommand(plan, status.failed, is_active);
    if (is_active || !status.failed.empty()) unfinished.push_back(std::move(status));
  }
  return unfinished;
} catch (...) {
  RethrowAsError();
}

std::map<std::string, std::set<std::string>> FindUnwrittenTlds(const fs::path& root) {
  std::map<std::string, std::set<std::string>> unwritten;
  for (const InventoryPlan& plan : LoadReadablePlans(root)) {
    if (!plan.WasSubmitted() || plan.HaveAllSucceeded()) continue;
    for (const std::string& tld : GetPlanStatus(plan, {}).failed) unwritten[plan.scan.acq].insert(tld);
  }
  return unwritten;
}

std::vector<InventoryPlan> RemoveExpiredPlans(const fs::path& root) {
  std::vector<InventoryPlan> active_plans;
  for (InventoryPlan& plan : LoadReadablePlans(root)) {
    MayHaveJobs(plan) ? active_plans.push_back(std::move(plan)) : CleanUpPlan(plan);
  }
  return active_plans;
}

void MarkWholeScanDone(const fs::path& root, const Scan& scan) {
  const auto real_path = [](const InputFile& file) { return ResolveRealPath(file.path); };
  for (const InventoryPlan& plan : LoadReadablePlans(root)) {
    const bool is_same_scan = plan.scan.acq == scan.acq &&
                              std::ranges::equal(plan.scan.files, scan.files, {}, real_path, real_path);
    if (plan.covers_all_partitions && is_same_scan && !plan.HaveAllSucceeded() && !MayHaveJobs(plan)) {
      plan.WriteResult(plan.arrays[0], 0, {.summary = InventoryResult()});
    }
  }
}

}  // namespace hivize
