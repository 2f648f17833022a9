#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "jobs/runner/job_state.h"
#include "jobs/runner/jobs_tab.h"

namespace hivize {

// Runs individual jobs of one Runner, and keeps their state, status cells and error tabs consistent. The
// state is saved first, so that a failed workbook update can be repeated later. Thread-safe.
class JobRunner {
 public:
  explicit JobRunner(const RunnerRequest& request);

  const Config& config() const { return workbook_.config(); }

  // Reads the `jobs` tab. Also writes the errors of invalid rows, and marks interrupted jobs as failed.
  std::vector<Job> LoadJobs();

  bool IsDue(const Job& job) const;
  // Emits a note if `job` is waiting for its backoff, for a user who has fixed the cause and expects a run.
  void ReportBackoff(const Job& job);
  // Rereads the row of the job `name` and runs it, unless it is running elsewhere or is no longer due.
  void RunIfDue(const std::string& name);
  // Runs the job `name` from its first stage. Throws if the job cannot start.
  void RunNow(const std::string& name);

  // Calls `work`, and reports an exception as a kTrouble event. Returns whether `work` succeeded.
  bool RunReportingErrors(const std::string& job, const std::function<void()>& work);

 private:
  // Requires, for this group: the caller holds the job's lock.
  void ExecuteJob(const Job& job, JobState state);
  void RunRemainingStages(const Job& job, JobState& state);
  void RecordSuccess(const Job& job, JobState& state);
  void RecordFailure(const Job& job, JobState& state, const std::string& error);
  void WriteStatus(const Job& job, JobState& state);

  void SyncJobStatus(const Job& job);
  void EditJobsTab(const std::vector<CellEdit>& edits);
  void EmitEvent(const JobEvent& event);
  void EmitNote(const Job& job, const JobState& state, const std::string& note);
  std::string FormatStatus(std::string_view label) const;

  const RunnerRequest& request_;
  RunnerWorkbook workbook_;
  JobStateStore states_;
  std::mutex event_mutex_;
  bool is_manual_run_ = false;
};

}  // namespace hivize
