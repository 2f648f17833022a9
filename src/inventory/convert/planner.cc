#include "inventory/convert/planner.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/io/file.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>

#include <algorithm>
#include <set>

#include "core/dataset/layout/directory_listing.h"
#include "inventory/convert/command_line.h"
#include "inventory/convert/inventory_permissions.h"
#include "inventory/convert/new_columns.h"
#include "inventory/model/tld_list.h"
#include "inventory/model/tld_selection.h"

namespace hivize {
namespace {

bool HasPartitionForDate(const InventoryPlan& plan) {
  PartitionFinder finder(plan.dataset_root, plan.partition_keys);
  return std::ranges::any_of(ListDirectory(plan.dataset_root).key_directories, [&](const std::string& name) {
    return !finder.FindPartition(plan.FormatPartition(ParseTldPartition(name))).files.empty();
  });
}

void WriteSizeGroups(const fs::path& path, std::span<const PartitionEstimate> partitions) {
  arrow::StringBuilder tlds;
  arrow::Int64Builder row_counts;
  arrow::Int64Builder bytes;
  arrow::Int64Builder groups;
  for (const PartitionEstimate& partition : partitions) {
    const std::string tld = ParseTldPartition(partition.name);
    CheckStatus(tld == kNullKeyValue ? tlds.AppendNull() : tlds.Append(tld));
    CheckStatus(row_counts.Append(partition.row_count) & bytes.Append(partition.estimated_bytes) &
                groups.Append(partition.group_gb));
  }
  const auto table = arrow::Table::Make(arrow::schema({{"tld", arrow::utf8()},
                                                       {"rows", arrow::int64()},
                                                       {"estimated_bytes", arrow::int64()},
                                                       {"group_gb", arrow::int64()}}),
                                        {UnwrapResult(tlds.Finish()), UnwrapResult(row_counts.Finish()),
                                         UnwrapResult(bytes.Finish()), UnwrapResult(groups.Finish())});
  const auto file = UnwrapResult(arrow::io::FileOutputStream::Open(path));
  CheckStatus(parquet::arrow::WriteTable(*table, arrow::default_memory_pool(), file), path.string());
  CheckStatus(file->Close(), path.string());
}

}  // namespace

InventoryPlan PrepareInventoryPlan(const InventoryRequest& request, const Scan& scan,
                                   const std::optional<DatasetMetadata>& metadata) {
  InventoryPlan plan{{.dataset_root = ResolveRealPath(request.hive),
                      .dataset_metadata = metadata,
                      .write = request.write,
                      .slurm = request.slurm,
                      .input_files = scan.files,
                      .partition_keys = GetInventoryKeys(metadata)},
                     scan,
                     BuildCommandLine(request, scan),
                     request.replace,
                     !request.tlds.empty()};
  ResolvePlanOptions(plan);
  plan.scan.files = plan.input_files;
  return plan;
}

Workload EstimateWorkload(const InventoryRequest& request, InventoryPlan& plan, InventoryResult& result) {
  const Scan& scan = plan.scan;
  Workload workload{{request.mem_factor, request.max_mem_group}, MeasureInput(plan)};
  const ConversionOptions options = MakeScanOptions(scan, plan.dataset_root, request.write);
  const auto open_source = [&](const std::optional<DatasetMetadata>& metadata) {
    return CheckNewColumns(OpenScan(scan, metadata, /*only_tld=*/true), scan, metadata);
  };
  // Finding the tlds of a log takes a full pass, which is left to its job unless planning needs the tlds.
  if (!scan.is_log || request.dry_run || HasPartitionForDate(plan)) {
    workload.partitions = EstimatePartitions(plan, options, open_source, workload.total_bytes);
    if (workload.partitions.empty()) RejectEmptyScan(scan);
    TldSelection selection(request.tlds);
    std::erase_if(workload.partitions, [&](const PartitionEstimate& partition) {
      return !selection.Select(ParseTldPartition(partition.name));
    });
    result.missing_tlds = selection.GetMissingNames();
    const auto existing = ResolveExistingPartitions(plan, workload, request.no_clobber, result.converted);
    if (!existing.empty() && !request.no_clobber && !request.replace) {
      RejectExistingTlds(scan, std::ssize(existing), request.hive / std::ranges::min(existing));
    }
  } else {
    // Rejects an incompatible schema before the job is submitted.
    PlanConversion(options, open_source(plan.dataset_metadata)->schema(), plan.dataset_metadata);
    for (const std::string& tld : std::set(std::from_range, request.tlds)) {
      workload.partitions.push_back({plan.FormatPartition(tld)});
    }
    plan.covers_all_partitions = request.tlds.empty();
  }
  AssignMemoryGroups(plan, workload);
  for (const PartitionEstimate& partition : workload.partitions) result.converted.rows += partition.row_count;
  result.converted.leaves_written = std::ssize(workload.partitions);
  return workload;
}

InventoryPlan WritePlan(InventoryPlan plan, const Workload& workload, int64_t max_task_count) {
  plan.arrays = DivideIntoArrays(plan, workload, max_task_count);
  fs::create_directories(plan.dataset_root.parent_path());
  CreateStateDirectory(plan.dataset_root);
  const InventoryPermissions permissions(plan.scan, plan.dataset_root);
  permissions.RestrictStateDirectory();
  CreatePlanDirectory(plan, permissions.readers());
  WriteSizeGroups(plan.directory / "size_groups.parquet", workload.partitions);
  SaveInventoryPlan(plan);
  return plan;
}

std::vector<MemoryGroup> DescribeMemoryGroups(const BatchPlan& plan, const Workload& workload) {
  std::vector<MemoryGroup> groups;
  for (const JobArray& array : plan.arrays) {
    if (array.is_map) continue;
    MemoryGroup& group =
        groups.emplace_back(array.memory_gb, std::ssize(array.partitions), array.task_count());
    for (const PartitionEstimate& partition : workload.partitions) {
      if (partition.group_gb != group.gb) continue;
      group.rows += partition.row_count;
      group.estimated_bytes += partition.estimated_bytes;
    }
    if (!plan.has_map_phase()) group.estimated_bytes = workload.total_bytes;
  }
  return groups;
}

}  // namespace hivize
