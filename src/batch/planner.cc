#include "batch/planner.h"

#include <arrow/config.h>
#include <dlfcn.h>
#include <fmt/chrono.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <numeric>
#include <ranges>

#include "batch/partition_state.h"
#include "batch/shared_spill.h"
#include "core/base/random_name.h"
#include "core/convert/conversion.h"
#include "core/dataset/commit/inherited_permissions.h"
#include "core/dataset/input/file_version.h"
#include "core/dataset/layout/directory_listing.h"
#include "core/format/parquet/reader/parquet_reader.h"
#include "core/io/byte_stream.h"
#include "core/io/process.h"
#include "core/types/type_coercion.h"

namespace hivize {
namespace {

constexpr int kMapTaskMemoryGb = 8;

fs::path FindHivizeProgram(const SlurmOptions& options) {
  if (!options.hivize_program.empty()) return fs::absolute(options.hivize_program);
  if (const auto found = FindExecutable("hivize")) return *found;
  // A static library has no path of its own, but hivize is installed under the same prefix as Arrow.
  Dl_info arrow_library{};
  dladdr(&arrow::GetBuildInfo(), &arrow_library);
  const fs::path prefix = ResolveRealPath(arrow_library.dli_fname).parent_path().parent_path();
  if (StatIfExists(prefix / "bin/hivize")) return prefix / "bin/hivize";
  Fail("the tasks run the hivize command, which is not on PATH; add its directory to PATH");
}

// Extrapolates from the compression ratio of the first 16 MiB of `file`.
int64_t EstimateUncompressedBytes(const InputFile& file) {
  const auto stream = OpenByteStream(file, "");
  std::string prefix(16 * kMiB, '\0');
  const auto content_bytes = static_cast<double>(stream->Read(prefix));
  const auto stored_bytes = static_cast<double>(std::max<int64_t>(1, stream->file_position()));
  return static_cast<int64_t>(content_bytes / stored_bytes * static_cast<double>(fs::file_size(file.path)));
}

JobArray MakeMapArray(const BatchPlan& plan, const Workload& workload, int64_t max_task_count) {
  const int64_t row_group_count = std::reduce(plan.row_group_counts.begin(), plan.row_group_counts.end());
  const double memory_bytes = static_cast<double>(workload.total_bytes) * workload.rules.mem_factor;
  const double task_limit = std::min({row_group_count, max_task_count, int64_t{kMaxMapTaskCount}});
  const auto task_count =
      static_cast<int64_t>(std::clamp(std::ceil(memory_bytes / (kMapTaskMemoryGb * kGiB)), 1.0, task_limit));
  JobArray array{.memory_gb = kMapTaskMemoryGb, .is_map = true};
  for (int64_t task = 1; task <= task_count; ++task) {
    array.task_ends.push_back(row_group_count * task / task_count);
  }
  return array;
}

}  // namespace

void ResolvePlanOptions(BatchPlan& plan) {
  plan.slurm = slurm::ResolveOptions(plan.slurm);
  for (InputFile& file : plan.input_files) {
    if (file.path != file.name) {
      Fail<UsageError>("batch tasks cannot read {}, which is a pipe; save it to a file first", file.name);
    }
    file.name = file.path = fs::absolute(file.path);
  }
  for (fs::path* path : {&plan.write.spill_dir, &plan.slurm.log_dir}) {
    if (!path->empty()) *path = fs::absolute(*path);
  }
  plan.slurm.hivize_program = FindHivizeProgram(plan.slurm);
  plan.input_fingerprint = InputVersions(plan.input_files).ComputeFingerprint();
}

int64_t MeasureInput(BatchPlan& plan) {
  const bool is_parquet = IsParquetFile(plan.input_files[0].path);
  int64_t total_bytes = 0;
  for (const InputFile& file : plan.input_files) {
    if (!is_parquet) {
      total_bytes += EstimateUncompressedBytes(file);
      continue;
    }
    const ParquetReader reader(file.path);
    plan.row_group_counts.push_back(reader.row_group_count());
    for (int i = 0; i < reader.row_group_count(); ++i)
      total_bytes += reader.GetRowGroup(i)->total_byte_size();
  }
  return total_bytes;
}

std::vector<PartitionEstimate> EstimatePartitions(BatchPlan& plan, const ConversionOptions& options,
                                                  const SourceOpener& open_source, int64_t total_bytes) {
  std::vector<PartitionEstimate> estimates;
  double total_row_count = 0;
  const auto count_rows = [&](const AttemptInput& input) -> AttemptResult {
    // The tasks cannot agree on wider indices after an overflow.
    plan.input_schema = WidenDictionaryIndices(*input.schema);
    const ConversionPlan conversion = PlanConversion(options, input.schema, input.metadata);
    WorkerBudgets workers(options.request.write, conversion.CountParquetColumns());
    HIVIZE_ASSIGN_OR_RETURN(
        runs, SortIntoRuns(conversion, input.source, workers, {.mode = SortOptions::Mode::kCount}));
    for (const PartitionTable::Partition& partition : runs.partitions()) {
      estimates.push_back({partition.name, partition.row_count});
      total_row_count += static_cast<double>(partition.row_count);
    }
    return {};
  };
  RunWithRetries(Dataset(plan.dataset_root, nullptr), options.request.write, open_source, count_rows);
  for (PartitionEstimate& estimate : estimates) {
    estimate.estimated_bytes = std::llround(static_cast<double>(total_bytes) *
                                            static_cast<double>(estimate.row_count) / total_row_count);
  }
  return estimates;
}

std::vector<std::string> ResolveExistingPartitions(BatchPlan& plan, Workload& workload, bool skips_complete,
                                                   ConvertResult& counts) {
  PartitionFinder finder(plan.dataset_root, plan.partition_keys);
  std::vector<std::string> directories;
  std::erase_if(workload.partitions, [&](const PartitionEstimate& partition) {
    CheckPartitionName(partition.name);
    const PartitionLocation location = finder.FindPartition(partition.name);
    if (location.files.empty()) return false;
    if (skips_complete && IsPartitionComplete(plan.dataset_root, location)) {
      ++counts.leaves_skipped;
      counts.rows_skipped += partition.row_count;
      return true;
    }
    ++counts.leaves_replaced;
    directories.push_back(location.directory);
    plan.replaceable_versions[partition.name] = ComputePartitionVersion(plan.dataset_root, location);
    return false;
  });
  return directories;
}

void AssignMemoryGroups(const BatchPlan& plan, Workload& workload) {
  for (PartitionEstimate& partition : workload.partitions) {
    partition.group_gb =
        workload.rules.SelectGroup(plan.has_map_phase() ? partition.estimated_bytes : workload.total_bytes);
  }
  std::ranges::sort(workload.partitions, {}, [](const PartitionEstimate& partition) {
    return std::tuple(partition.group_gb, -partition.row_count, std::string_view(partition.name));
  });
}

std::vector<JobArray> DivideIntoArrays(const BatchPlan& plan, const Workload& workload,
                                       int64_t max_task_count) {
  std::vector<JobArray> arrays;
  if (plan.has_map_phase()) arrays.push_back(MakeMapArray(plan, workload, max_task_count));
  if (plan.covers_all_partitions) {
    arrays.push_back({.memory_gb = workload.rules.SelectGroup(workload.total_bytes), .task_ends = {0}});
  }
  const auto is_same_group = [](const auto& a, const auto& b) { return a.group_gb == b.group_gb; };
  for (const auto group : workload.partitions | std::views::chunk_by(is_same_group)) {
    arrays.push_back(
        {.memory_gb = group[0].group_gb,
         .task_ends = PackIntoTasks(group, workload.rules, plan.has_map_phase() ? max_task_count : 1),
         .partitions = {std::from_range, group | std::views::transform(&PartitionEstimate::name)}});
  }
  return arrays;
}

void CreatePlanDirectory(BatchPlan& plan, const Readers& log_readers) {
  const fs::path parent = GetPlansDirectory(plan.dataset_root);
  if (fs::create_directory(parent)) CopyDirectoryPermissions(parent.parent_path(), parent);
  const auto now = std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  plan.directory = parent / fmt::format("{:%Y%m%dT%H%M%S}-{}", now, GenerateRandomName());
  fs::create_directory(plan.directory);
  if (plan.slurm.log_dir.empty()) plan.slurm.log_dir = plan.directory / "logs";
  // A task's error message can quote a line of the input.
  if (fs::create_directories(plan.slurm.log_dir)) RestrictTo(plan.slurm.log_dir, log_readers);
  WriteFileDurably(plan.GetScriptPath(),
                   fmt::format("#!/bin/sh\nexec {} \"$1\" \"$SLURM_ARRAY_TASK_ID\"\n",
                               QuoteShellWords({plan.slurm.hivize_program, "task", plan.directory})));
}

}  // namespace hivize
