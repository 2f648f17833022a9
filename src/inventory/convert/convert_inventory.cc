#include "hivize/inventory.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>
#include <set>

#include "batch/memory_groups.h"
#include "batch/partition_state.h"
#include "core/base/cancellation.h"
#include "core/base/string_util.h"
#include "core/sort/worker_budgets.h"
#include "inventory/convert/batch_conversion.h"
#include "inventory/convert/command_line.h"
#include "inventory/convert/local_conversion.h"
#include "inventory/convert/plan_status.h"
#include "inventory/model/tld_list.h"

namespace hivize {
namespace {

bool HasSlurmOptions(const SlurmOptions& slurm) {
  return !slurm.partition.empty() || !slurm.time.empty() || !slurm.account.empty() || !slurm.qos.empty() ||
         !slurm.sbatch_arguments.empty();
}

void ValidateInventoryRequest(const InventoryRequest& request) {
  if (request.hive.empty()) Fail<UsageError>("the dataset path `hive` is empty");
  if (request.no_clobber && request.replace) {
    Fail<UsageError>("[[no_clobber]] and [[replace]] are mutually exclusive");
  }
  if (request.wait && !request.batch) Fail<UsageError>("[[wait]] requires [[batch]]");
  if (!request.batch && !request.dry_run && HasSlurmOptions(request.slurm)) {
    Fail<UsageError>(
        "the sbatch options in `slurm` require [[batch]]; without it the conversion runs on this host");
  }
  MemoryGroupRules{request.mem_factor, request.max_mem_group}.Validate();
  ResolveResourceLimits(request.write);
  CheckOutsideDataset(FormatMessage("[[spill_dir]]"), request.write.spill_dir, request.hive);
  CheckOutsideDataset(FormatMessage("[[slurm_log_dir]]"), request.slurm.log_dir, request.hive);
}

InventoryResult RunLocalConversion(const InventoryRequest& request) {
  StagingDirectory staging(request.hive);
  const fs::path& root = staging.root();
  const InputFiles inputs = FindInventoryFiles(request, PrepareSpillDirectory(request.write, &staging));
  std::optional<DatasetMetadata> metadata;
  staging.RunWithCommitLock([&] {
    metadata = ReadDatasetMetadata(request.hive);
    RemoveExpiredPlans(root);
  });
  const Scan scan = DescribeScan(request, inputs, metadata);

  PartitionFinder finder(root, GetInventoryKeys());
  const auto is_done = [&](const std::string& tld) {
    return IsPartitionComplete(root, finder.FindPartition(FormatTldPartition(tld, scan.acq)));
  };
  if (request.no_clobber && !request.tlds.empty() && std::ranges::all_of(request.tlds, is_done)) {
    const std::set names(request.tlds.begin(), request.tlds.end());
    return {.converted = {.leaves_skipped = std::ssize(names)}, .acq = scan.acq, .nothing_to_do = true};
  }

  ConversionOptions options = MakeScanOptions(scan, request.hive, request.write);
  options.request.on_progress = request.on_progress;
  if (request.replace) options.request.if_exists = IfExists::kReplace;
  if (request.no_clobber) options.request.if_exists = IfExists::kSkip;
  const auto should_keep = [&](const std::string& /*partition*/, const PartitionLocation& location) {
    return IsPartitionComplete(root, location);
  };
  const std::string request_text =
      fmt::format("{} {} {}", BuildCommandLine(request, scan), request.tlds, request.replace);
  options.request_id = fmt::format("{:016x}", ComputeStableHash(request_text, inputs.fingerprint()));

  InventoryResult result =
      ConvertScan(scan, InputVersions(scan.files), request.tlds, options, should_keep, staging);
  result.converted.notes.append_range(inputs.FormatNotes());
  if (request.tlds.empty()) MarkWholeScanDone(root, scan);
  return result;
}

}  // namespace

InventoryResult ConvertInventory(const InventoryRequest& request) try {
  const CancellationScope cancellation(request.stop_token);
  const auto start = std::chrono::steady_clock::now();
  ValidateInventoryRequest(request);
  InventoryResult result =
      request.batch || request.dry_run ? RunBatchConversion(request) : RunLocalConversion(request);
  result.converted.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return result;
} catch (...) {
  RethrowAsError();
}

InventoryResult ConvertTld(InventoryRequest request, const std::string& tld, bool no_clobber) {
  request.tlds = {tld};
  request.no_clobber = no_clobber;
  request.replace &= !no_clobber;
  request.batch = request.wait = false;
  request.slurm = {};
  return ConvertInventory(request);
}

}  // namespace hivize
