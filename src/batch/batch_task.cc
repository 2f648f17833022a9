#include "batch/batch_task.h"

#include <fcntl.h>

#include <algorithm>
#include <cassert>

#include "batch/shared_spill.h"
#include "core/base/random_name.h"
#include "core/base/system_limits.h"
#include "core/convert/conversion.h"

namespace hivize {
namespace {

// A range of the splits of a source. Every task must see the same splits, so SetParallelism is not forwarded.
class SourceSlice final : public ForwardingSource {
 public:
  SourceSlice(std::unique_ptr<Source> source, int64_t first, int64_t count)
      : ForwardingSource(std::move(source)), first_(first), count_(count) {}

  void SetParallelism(int /*thread_count*/) override {}
  void Rewind() override {
    inner_.Rewind();
    next_ = 0;
  }
  std::optional<Split> NextSplit(MemoryBudget& memory) override {
    for (; next_ < first_; ++next_) inner_.NextSplit(memory);
    return next_++ < first_ + count_ ? inner_.NextSplit(memory) : std::nullopt;
  }

 private:
  int64_t first_;
  int64_t count_;
  int64_t next_ = 0;
};

const JobArray& FindJobArray(const BatchPlan& plan, const std::string& name, int64_t task) {
  const auto array = std::ranges::find(plan.arrays, name, &JobArray::name);
  if (array != plan.arrays.end() && task >= 0 && task < array->task_count()) return *array;
  Fail<UsageError>("plan {} has no task {} in array {}", plan.directory.string(), task, name);
}

// Returns the partitions of all tasks. Their indices are the partition IDs.
std::vector<std::string> ListPlannedPartitions(const BatchPlan& plan) {
  std::vector<std::string> names;
  for (const JobArray& array : plan.arrays) names.append_range(array.partitions);
  return names;
}

fs::path GetMapOutputDirectory(const BatchPlan& plan, int64_t task) {
  return plan.GetSpillDirectory() / std::to_string(task);
}

// The process of a requeued attempt may still be running, so each attempt at `output` has its own directory.
fs::path CreateAttemptDirectory(const fs::path& output) {
  const fs::path spill_directory = output.parent_path();
  fs::create_directories(spill_directory.parent_path());
  mkdir(spill_directory.c_str(), 0700);
  const std::string prefix = output.string() + "-attempt-";
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(spill_directory)) {
    if (entry.path().string().starts_with(prefix)) fs::remove_all(entry.path(), ignored);
  }
  fs::path directory = prefix + GenerateRandomName();
  fs::create_directory(directory);
  return directory;
}

// Opens only the files that contain the row groups [`begin`, `end`) of the input.
SourceSlice OpenRowGroups(const BatchPlan& plan, int64_t begin, int64_t end,
                          const BatchTask::FileOpener& open_files) {
  std::vector<InputFile> files;
  int64_t skipped_count = 0;
  int64_t first = 0;
  for (size_t i = 0; i < plan.input_files.size() && first < end; first += plan.row_group_counts[i++]) {
    if (first + plan.row_group_counts[i] <= begin) {
      skipped_count = first + plan.row_group_counts[i];
    } else {
      files.push_back(plan.input_files[i]);
    }
  }
  return {open_files(std::move(files)), begin - skipped_count, end - begin};
}

}  // namespace

BatchTask::BatchTask(const BatchPlan& plan, const std::string& array_name, int64_t index)
    : plan_(plan), array_(FindJobArray(plan, array_name, index)), index_(index) {}

bool BatchTask::RunOnce(const std::function<nlohmann::json()>& execute,
                        const nlohmann::json& empty_summary) const {
  // The commands of a dry run may have been submitted by hand.
  if (!plan_.WasSubmitted()) File(plan_.GetSubmittedMarkerPath(), O_WRONLY | O_CREAT).Close();
  try {
    if (!plan_.HasSucceeded(array_, index_)) plan_.WriteResult(array_, index_, {.summary = execute()});
  } catch (const std::exception& error) {
    plan_.WriteResult(array_, index_, {error.what(), empty_summary});
    throw;
  }
  // Each task checks after recording its own success, so the last task always sees every result.
  if (!plan_.HaveAllSucceeded()) return false;
  std::error_code ignored;
  fs::remove_all(plan_.GetSpillDirectory(), ignored);
  return true;
}

InputVersions BatchTask::CheckInputVersions() const {
  InputVersions versions(plan_.input_files);
  if (versions.ComputeFingerprint() == plan_.input_fingerprint) return versions;
  Fail("the input has changed since it was planned; submit it again");
}

ConversionOptions BatchTask::AdaptOptions(ConversionOptions options) const {
  WriteOptions write = plan_.write;
  if (write.memory > 0) write.memory = std::min(write.memory, ResolveResourceLimits({}).memory);
  options.request.write = ResolveResourceLimits(write);
  options.request.if_exists = IfExists::kSkip;
  options.request_id = fmt::format("{}-{}", plan_.GetJobName(array_), index_);
  return options;
}

KeepPredicate BatchTask::MakeKeepPredicate() const {
  return std::bind_front(&BatchPlan::IsWrittenSincePlanning, &plan_);
}

AttemptResult BatchTask::RunMap(const ConversionPlan& conversion, const InputVersions& versions,
                                const FileOpener& open_files) const {
  assert(array_.is_map);
  const fs::path output = GetMapOutputDirectory(plan_, index_);
  if (StatIfExists(output)) return {};
  const fs::path directory = CreateAttemptDirectory(output);
  const int64_t begin = array_.GetTaskBegin(index_);
  SourceSlice source = OpenRowGroups(plan_, begin, array_.task_ends[index_], open_files);
  WorkerBudgets workers(conversion.options.request.write, conversion.CountParquetColumns());
  const SortOptions sort = MakeMapTaskOptions(static_cast<int>(index_), directory,
                                              ListPlannedPartitions(plan_), static_cast<int32_t>(begin));
  HIVIZE_ASSIGN_OR_RETURN(runs, SortIntoRuns(conversion, source, workers, sort));
  SaveSortedRuns(runs);
  versions.CheckUnchanged();
  RenamePath(directory, output);
  SyncPath(plan_.GetSpillDirectory());
  return ConvertResult{.spilled_bytes = runs.store->spilled_bytes()};
}

AttemptResult BatchTask::RunReduce(const ConversionPlan& conversion,
                                   const std::function<void(const StagingDirectory&)>& before_commit) const {
  assert(plan_.has_map_phase() && !array_.is_map);
  StagingDirectory staging(plan_.dataset_root);
  std::vector<fs::path> map_outputs;
  for (int64_t map_task = 0; map_task < plan_.arrays[0].task_count(); ++map_task) {
    const fs::path& output = map_outputs.emplace_back(GetMapOutputDirectory(plan_, map_task));
    if (!StatIfExists(output)) {
      Fail("the map output {} no longer exists; resubmit the conversion with [[no_clobber]]",
           output.string());
    }
  }
  int64_t first_id = 0;
  for (const JobArray& earlier : std::span(plan_.arrays.data(), &array_))
    first_id += std::ssize(earlier.partitions);
  // There is one spill file for each thread of each map task.
  RaiseOpenFileLimit();

  const WriteOptions& write = conversion.options.request.write;
  Dataset dataset(plan_.dataset_root, &staging, MakeKeepPredicate());
  WorkerBudgets workers(write, conversion.CountParquetColumns());
  const SortOptions sort{.spill_directory = PrepareSpillDirectory(write, &staging),
                         .planned_partitions = ListPlannedPartitions(plan_)};
  SortedRuns runs = LoadSortedRuns(conversion, map_outputs, first_id + array_.GetTaskBegin(index_),
                                   first_id + array_.task_ends[index_], workers, sort);
  HIVIZE_ASSIGN_OR_RETURN(transaction, dataset.BeginTransaction(conversion, runs.partitions()));
  HIVIZE_ASSIGN_OR_RETURN(files, WritePartitions(conversion, runs, *transaction, workers));
  before_commit(staging);
  return transaction->Commit(files).transform([&] { return SummarizeConversion(runs, *transaction, files); });
}

}  // namespace hivize
