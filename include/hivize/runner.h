#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "hivize/jobs.h"

// A Runner is a workbook whose `jobs` tab lists stages and when to run them. See docs/runner.md.

namespace hivize {

using UtcTime = std::chrono::sys_seconds;

// A change in the status of a job.
struct JobEvent {
  enum class Kind {
    kStarted,
    kRetrying,
    kCompleted,
    kFailed,
    kInvalid,  // The job's row is active but invalid.
    kTrouble,  // The Runner could not be read or written. `job` may be empty.
    kNote,     // Describes how a stage read its source, or when a failed job is retried.
  };

  Kind kind;
  std::string job;
  std::string status;  // The text of the job's `status` cell, or empty.
  int stage = 0;       // The 1-based stage that `error` or `note` refers to.
  std::string error;
  std::string note;
};

struct RunnerRequest {
  // A directory, or the title, id or URL of a Google spreadsheet.
  std::string runner;
  ConfigChoice config;  // For a directory, the default is `config/` in its parent.

  // Returns the time for triggers, statuses, $utc_date and $utc_time. Called from several threads.
  std::function<UtcTime()> clock = [] {
    return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now());
  };
  // Called by one thread at a time.
  std::function<void(const JobEvent&)> on_event = [](const JobEvent&) {};

  std::stop_token stop_token;  // Cancels the call. Its running jobs are recorded as failed.
};

// The next three functions throw only if the Runner as a whole is unusable. A job's failure is reported as an
// event.

// Runs each job that is due, or becomes due through `after`, once.
void RunDueJobs(const RunnerRequest& request);
// Runs `job` from its first stage, regardless of its trigger and `active` cell.
void RunJob(const RunnerRequest& request, const std::string& job);
// Runs jobs as they become due, until Interrupt() is called or `request.stop_token` is stopped.
void WatchJobs(const RunnerRequest& request);

struct JobForecast {
  std::string job;
  std::string trigger;
  std::optional<UtcTime> due;  // The current time, if the job is already due.
  std::string note;            // Why `due` is unset, or that the run is a retry.
  std::string error;           // The validation error of the job's row.
};

// Validates every row, and returns when each job is next due. Runs and writes nothing.
std::vector<JobForecast> CheckJobs(const RunnerRequest& request);

// Writes, reads, edits and removes a temporary tab in the workbook `request.runner`, which needs no `jobs`
// tab. Throws if any value does not round-trip. Calls `passed` with a description of each completed step.
void TryWorkbook(const RunnerRequest& request, const std::function<void(const std::string&)>& passed);

// Formats `time` as "2020-01-31 10:00:00 UTC".
std::string FormatTime(UtcTime time);

}  // namespace hivize
