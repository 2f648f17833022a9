#include "inventory/convert/task.h"

#include "batch/batch_task.h"
#include "core/dataset/layout/table_format.h"
#include "inventory/convert/inventory_permissions.h"
#include "inventory/convert/local_conversion.h"
#include "inventory/convert/plan_status.h"
#include "inventory/model/tld_list.h"

namespace hivize {
namespace {

InventoryResult ExecuteTask(const InventoryPlan& plan, const BatchTask& task) {
  const InputVersions versions = task.CheckInputVersions();
  const ConversionOptions options = task.AdaptOptions(MakeScanOptions(plan.scan, plan.dataset_root, {}));
  RequirePlainLocation(plan.dataset_root);
  if (!plan.has_map_phase()) {
    StagingDirectory staging(plan.dataset_root);
    const std::vector<std::string> tlds = ParseTldPartitions(task.array().partitions);
    return ConvertScan(plan.scan, versions, tlds, options, task.MakeKeepPredicate(), staging);
  }
  const auto open_files = [&](std::vector<InputFile> files) {
    Scan subset = plan.scan;
    subset.files = std::move(files);
    return OpenScan(subset);
  };
  const auto restrict_files = [&](const StagingDirectory& staging) {
    InventoryPermissions(plan.scan, staging.root()).RestrictStagedFiles(staging);
  };
  // Map and reduce tasks must share one ConversionPlan, so none of them can retry with another.
  const ConversionPlan conversion = PlanConversion(options, plan.input_schema, plan.dataset_metadata);
  return {.converted = GetResultOrThrow(task.array().is_map ? task.RunMap(conversion, versions, open_files)
                                                            : task.RunReduce(conversion, restrict_files))};
}

}  // namespace

void RunTask(const fs::path& plan_directory, const std::string& array_name, int64_t task_index) {
  const InventoryPlan plan = LoadInventoryPlan(plan_directory);
  const BatchTask task(plan, array_name, task_index);
  const bool is_plan_done = task.RunOnce([&] { return ExecuteTask(plan, task); }, InventoryResult());
  if (is_plan_done && !plan.was_selective) MarkWholeScanDone(plan.dataset_root, plan.scan);
}

}  // namespace hivize
