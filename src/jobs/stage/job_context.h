#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "jobs/config/config.h"
#include "jobs/workbook/workbook.h"

namespace hivize {

// The job that a stage belongs to. The owner is the user account of this process.
struct JobContext {
  const Config& config;
  WorkbookProvider find_workbook;
  // The workbook of a tab path that names none: the Runner's directory name or id. Empty outside a Runner.
  std::string default_workbook;

  // The Runner's StateLocation::key. Empty outside a Runner, where access is not restricted.
  std::string runner_key;
  // The real path against which relative local paths are resolved. In a Runner, local paths must be under it
  // or under `file_roots`. It is the parent of a directory Runner, and empty for a Google Runner.
  fs::path base_directory;

  std::string job_name;
  bool outputs_expire = false;                       // True if `job_name` is generated.
  std::chrono::system_clock::time_point start_time;  // For $utc_date and $utc_time.
  // StageResult::output of each stage before the current one.
  std::vector<std::string> outputs;
  // The `user` option of each stage, at least up to the current one.
  std::vector<std::string> stage_users;

  // If set, called before each retry with its 1-based number and the error of the previous attempt.
  std::function<void(int retry, const std::string& error)> on_retry;

  int stage_number() const { return static_cast<int>(outputs.size()) + 1; }
};

}  // namespace hivize
