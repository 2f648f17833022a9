#include "cli/commands.h"
#include "hivize/inventory.h"
#include "inventory/model/tld_list.h"

namespace hivize {

// The names of public members never change, so they can serve as JSON keys.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(PlanStatus::Failure, tlds, reason, log)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_ONLY_SERIALIZE(PlanStatus, plan_dir, acq, done, running, pending, unknown,
                                                  failed, failures, finish_command)

namespace {

struct StatusFlags {
  fs::path dataset_path;
  bool json = false;
};

void PrintPlanStatus(const PlanStatus& plan) {
  PrintOutput("Plan for {} in {}\n", plan.acq, plan.plan_dir.string());
  for (const auto& [state, tlds] :
       {std::pair("done", &plan.done), std::pair("running", &plan.running),
        std::pair("pending", &plan.pending), std::pair("unknown", &plan.unknown)}) {
    if (!tlds->empty()) PrintOutput("  {}: {}\n", state, DescribeTlds(*tlds));
  }
  if (!plan.unknown.empty()) PrintOutput("    reason: Slurm hides the jobs of other users (PrivateData)\n");
  for (const PlanStatus::Failure& failure : plan.failures) {
    PrintOutput("  failed: {}\n    reason: {}\n", DescribeTlds(failure.tlds), failure.reason);
    if (!failure.log.empty()) PrintOutput("    log: {}\n", failure.log.string());
  }
  if (plan.finish_command.empty()) return;
  PrintOutput("  After the cause is fixed, this command converts the remaining tlds:\n    {}\n",
              plan.finish_command);
  if (plan.running.empty() && plan.pending.empty() && plan.unknown.empty())
    PrintOutput("  To abandon the plan, remove its directory.\n");
}

void ExecuteStatusCommand(StatusFlags& flags) {
  const std::vector<PlanStatus> plans = Status(flags.dataset_path);
  if (flags.json) {
    PrintJson({{"plans", plans}});
  } else if (plans.empty()) {
    PrintOutput("No unfinished plans\n");
  } else {
    std::ranges::for_each(plans, PrintPlanStatus);
  }
  const auto failed_plan_count =
      std::ranges::count_if(plans, [](const PlanStatus& plan) { return !plan.failed.empty(); });
  if (failed_plan_count > 0)
    Fail("{} failed tasks", FormatCount(failed_plan_count, "plan has", "plans have"));
}

}  // namespace

void AddStatusCommand(CLI::App& app) {
  auto [command, flags] =
      AddCommand(app, "status", ExecuteStatusCommand, "Show the progress of a dataset's Slurm jobs",
                 "Example:\n  hivize status /data/hive");
  AddOption(command, "hive HIVE", flags.dataset_path, "Dataset directory")->required();
  command.add_flag("--json", flags.json, "Print the result as JSON");
}

}  // namespace hivize
