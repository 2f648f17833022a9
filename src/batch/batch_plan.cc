#include "batch/batch_plan.h"

#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/base64.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "batch/partition_state.h"
#include "core/base/stored_json.h"
#include "core/dataset/commit/dataset_lock.h"

template <>
struct nlohmann::adl_serializer<hivize::SchemaPtr> {
  static void to_json(json& out, const hivize::SchemaPtr& schema) {
    if (!schema) return;
    out = arrow::util::base64_encode(hivize::UnwrapResult(arrow::ipc::SerializeSchema(*schema))->ToString());
  }
  static void from_json(const json& in, hivize::SchemaPtr& schema) {
    if (in.is_null()) return;
    const arrow::Result<std::string> bytes = arrow::util::base64_decode(in.get<std::string>());
    arrow::io::BufferReader reader(arrow::Buffer::FromString(hivize::UnwrapResult(bytes)));
    arrow::ipc::DictionaryMemo dictionaries;
    schema = hivize::UnwrapResult(arrow::ipc::ReadSchema(&reader, &dictionaries));
  }
};

namespace hivize {

using nlohmann::json;

void to_json(json& out, const HivizeMetadata& footer) { out = SerializeHivizeMetadata(footer); }
void from_json(const json& in, HivizeMetadata& footer) { footer = ParseHivizeMetadata(in); }

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WriteOptions, memory, threads, compression, max_rows_per_file, plain_pages,
                                   spill_dir)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(SlurmOptions, cpus_per_task, partition, time, account, qos, max_running,
                                   log_dir, sbatch_arguments, hivize_program)
auto TieJsonFields(DatasetMetadata& metadata) {
  return std::tie("file", metadata.file, "footer", metadata.footer, "schema", metadata.schema);
}
auto TieJsonFields(JobArray& array) {
  return std::tie("memory_gb", array.memory_gb, "scatters", array.is_map, "task_ends", array.task_ends);
}
auto TieJsonFields(BatchPlan& plan) {
  return std::tie("hive", plan.dataset_root, "row_groups", plan.row_group_counts, "input_fingerprint",
                  plan.input_fingerprint, "input_schema", plan.input_schema, "write", plan.write, "slurm",
                  plan.slurm, "arrays", plan.arrays);
}
auto TieJsonFields(TaskResult& result) { return std::tie("error", result.error, "done", result.summary); }

namespace {

// The version of the plan format and of the spill files, which only the same format version can read.
constexpr int kPlanFormat = 1;

fs::path GetResultPath(const BatchPlan& plan, const JobArray& array, int64_t task) {
  return plan.directory / "results" / fmt::format("{}-{}.json", array.name(), task);
}

// An NFS client caches a failed lookup for up to a minute, unless opening the directory revalidates it.
bool ExistsAfterRevalidation(const fs::path& path) {
  if (StatIfExists(path)) return true;
  const int directory = open(path.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (directory >= 0) close(directory);
  return StatIfExists(path).has_value();
}

}  // namespace

json BatchPlan::Load(const fs::path& plan_directory) {
  directory = plan_directory;
  json fields = json::parse(ReadWholeFile(GetPlanFilePath()));
  if (fields.at("format") != kPlanFormat) {
    Fail("{} was planned by another version of hivize", directory.string());
  }
  fields.get_to(*this);
  if (fields.contains("joins")) dataset_metadata = fields["joins"].get<DatasetMetadata>();
  return fields;
}

void BatchPlan::Save(const json& front_end_fields) const {
  json fields = *this;
  fields.update(front_end_fields);
  fields["format"] = kPlanFormat;
  if (dataset_metadata) fields["joins"] = *dataset_metadata;
  fs::create_directories(directory / "results");
  WriteFileDurably(GetPlanFilePath(), fields.dump(1));
}

std::string BatchPlan::GetJobName(const JobArray& array) const {
  const std::string name = directory.filename();
  return fmt::format("hivize-{}-{}", name.substr(name.rfind('-') + 1), array.name());
}

std::vector<std::string> BatchPlan::GetJobNames() const {
  const auto get_name = [&](const JobArray& array) { return GetJobName(array); };
  return {std::from_range, arrays | std::views::transform(get_name)};
}

fs::path BatchPlan::GetSpillDirectory() const {
  return write.spill_dir.empty() ? directory / "spill"
                                 : write.spill_dir / ("hivize-" + directory.filename().string());
}

bool BatchPlan::WasSubmitted() const { return StatIfExists(GetSubmittedMarkerPath()).has_value(); }

bool BatchPlan::IsWrittenSincePlanning(const std::string& partition,
                                       const PartitionLocation& location) const {
  const auto planned = replaceable_versions.find(partition);
  return !location.files.empty() && (planned == replaceable_versions.end() ||
                                     planned->second != ComputePartitionVersion(dataset_root, location));
}

std::optional<TaskResult> BatchPlan::ReadResult(const JobArray& array, int64_t task) const {
  const fs::path path = GetResultPath(*this, array, task);
  if (!ExistsAfterRevalidation(path)) return std::nullopt;
  return json::parse(ReadWholeFile(path)).get<TaskResult>();
}

void BatchPlan::WriteResult(const JobArray& array, int64_t task, const TaskResult& result) const {
  fs::create_directory(directory / "results");
  WriteFileDurably(GetResultPath(*this, array, task),
                   json(result).dump(1, ' ', false, json::error_handler_t::replace));
}

bool BatchPlan::HasSucceeded(const JobArray& array, int64_t task) const {
  const std::optional<TaskResult> result = ReadResult(array, task);
  return result && result->error.empty();
}

bool BatchPlan::HaveAllSucceeded() const {
  for (const JobArray& array : arrays) {
    for (int64_t task = 0; task < array.task_count(); ++task) {
      if (!HasSucceeded(array, task)) return false;
    }
  }
  return true;
}

fs::path GetPlansDirectory(const fs::path& root) { return GetStateDirectory(root) / "plans"; }

std::vector<fs::path> ListPlanDirectories(const fs::path& root) {
  std::vector<fs::path> directories;
  if (!StatIfExists(GetPlansDirectory(root))) return directories;
  for (const fs::directory_entry& entry : fs::directory_iterator(GetPlansDirectory(root))) {
    if (StatIfExists(entry.path() / "plan.json")) directories.push_back(entry.path());
  }
  std::ranges::sort(directories);
  return directories;
}

}  // namespace hivize
