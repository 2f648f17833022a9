#pragma once

#include <memory>
#include <string>

#include "hivize/runner.h"
#include "jobs/runner/job_state.h"
#include "jobs/stage/job_context.h"

namespace hivize {

// A Runner's workbook, with its configuration and the provider of the workbooks that its stages can name.
class RunnerWorkbook {
 public:
  // With kWrite, records the Runner's identity: the id of a title, or the marker file of a directory.
  RunnerWorkbook(const RunnerRequest& request, JobStateStore::Access access);
  RunnerWorkbook(const RunnerWorkbook&) = delete;

  const Config& config() const { return config_; }
  Workbook& workbook() const { return *workbook_; }
  const StateLocation& state_location() const { return state_location_; }

  // Returns the context for the first stage of `job`.
  JobContext MakeJobContext(const std::string& job, UtcTime start_time) const;

 private:
  void OpenDirectory(const RunnerRequest& request, const fs::path& directory);
  void OpenGoogle(const RunnerRequest& request, const std::string& name);

  JobStateStore::Access access_;
  Config config_;
  StateLocation state_location_;
  WorkbookProvider provider_;
  std::shared_ptr<Workbook> workbook_;
  std::string name_;           // The name by which `provider_` finds the workbook.
  fs::path parent_directory_;  // Empty for a Google Runner.
};

}  // namespace hivize
