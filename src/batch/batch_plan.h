#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "batch/slurm.h"
#include "core/dataset/layout/existing_dataset.h"
#include "core/io/input_file.h"
#include "hivize/options.h"

namespace hivize {

// The map tasks of a plan, or the reduce tasks of one memory group.
struct JobArray {
  int memory_gb = 0;
  bool is_map = false;
  // The end of each task's range: of row groups in the map array, and of `partitions` in other arrays.
  std::vector<int64_t> task_ends;
  std::vector<std::string> partitions;  // Canonical partition paths.

  std::string name() const { return is_map ? "scatter" : fmt::format("{}g", memory_gb); }
  int64_t task_count() const { return std::ssize(task_ends); }
  int64_t GetTaskBegin(int64_t task) const { return task == 0 ? 0 : task_ends[task - 1]; }
};

// What a task records when it ends. Slurm keeps the state of a finished job only briefly.
struct TaskResult {
  std::string error;       // Empty if the task succeeded.
  nlohmann::json summary;  // Defined by the front end.
};

// A conversion divided into job arrays. It is stored in a directory below .NAME.hivize/plans/, which also
// receives the task results. Parquet input is sorted by map tasks and written by reduce tasks. Other input
// has no map phase, and one task converts it.
struct BatchPlan {
  fs::path directory;
  fs::path dataset_root;
  // From planning time, so that all tasks derive the same schema.
  std::optional<DatasetMetadata> dataset_metadata;
  SchemaPtr input_schema;
  std::vector<int64_t> row_group_counts;  // Of each input file, if the input is Parquet.
  uint64_t input_fingerprint = 0;
  WriteOptions write;
  SlurmOptions slurm;
  // The map array comes first. Partition IDs follow the order of the partitions in these arrays.
  std::vector<JobArray> arrays;

  // The front end stores the remaining members, and JobArray::partitions, in its own terms.
  std::vector<InputFile> input_files;
  std::vector<PartitionKeyField> partition_keys;
  bool covers_all_partitions = false;  // Planning did not read the input, so the plan lists no partitions.
  // By partition, the ComputePartitionVersion that a task may overwrite.
  std::map<std::string, uint64_t> replaceable_versions;

  // Reads plan.json in `plan_directory`, and returns its content, which includes the front end's fields.
  nlohmann::json Load(const fs::path& plan_directory);
  // Writes plan.json with `front_end_fields`. Call it last: only then is the directory listed as a plan.
  void Save(const nlohmann::json& front_end_fields) const;

  bool has_map_phase() const { return !row_group_counts.empty(); }
  std::string GetJobName(const JobArray& array) const;
  std::vector<std::string> GetJobNames() const;
  fs::path GetPlanFilePath() const { return directory / "plan.json"; }
  fs::path GetScriptPath() const { return directory / "task.sh"; }
  fs::path GetSubmittedMarkerPath() const { return directory / "submitted"; }
  fs::path GetSpillDirectory() const;

  bool WasSubmitted() const;
  // Returns whether `partition`, at `location`, has been written since planning.
  bool IsWrittenSincePlanning(const std::string& partition, const PartitionLocation& location) const;

  std::optional<TaskResult> ReadResult(const JobArray& array, int64_t task) const;
  void WriteResult(const JobArray& array, int64_t task, const TaskResult& result) const;
  bool HasSucceeded(const JobArray& array, int64_t task) const;
  bool HaveAllSucceeded() const;
};

// Returns the parent of the plan directories of the dataset whose real path is `root`.
fs::path GetPlansDirectory(const fs::path& root);
// Returns the plan directories of that dataset, oldest first.
std::vector<fs::path> ListPlanDirectories(const fs::path& root);

}  // namespace hivize
