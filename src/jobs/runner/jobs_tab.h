#pragma once

#include <optional>
#include <string>
#include <vector>

#include "jobs/runner/runner_workbook.h"
#include "jobs/runner/trigger.h"
#include "jobs/stage/stage.h"

namespace hivize {

inline constexpr const char* kJobsTab = "jobs";

// A row of the `jobs` tab.
struct Job {
  std::string name;
  bool is_active = false;
  std::string trigger_text;
  std::optional<Trigger> trigger;  // Optional for an inactive job.
  std::string status;
  std::vector<Stage> stages;
  std::string fingerprint;  // A hash of the trigger and the stages.
  std::string error;        // If set, the job cannot run.
  // The column and value that identify the row: the name or, in a row without one, the first stage.
  std::string key_column = "name";
  std::string key;

  bool HasTrigger(Trigger::Kind kind) const { return trigger && trigger->kind == kind; }
  CellEdit MakeEdit(const std::string& column, Cell value) const {
    return {key_column, key, column, std::move(value)};
  }
};

// Returns all rows except comments and blank rows. An invalid row has `error` set. Throws only if the tab or
// its header is invalid.
std::vector<Job> ReadJobs(const RunnerWorkbook& workbook, UtcTime now);

// Returns the job that matches `name` case-insensitively, or null.
const Job* FindJob(const std::vector<Job>& jobs, std::string_view name);
std::string FormatUnknownJobError(const std::vector<Job>& jobs, std::string_view name);

}  // namespace hivize
