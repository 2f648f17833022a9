#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/io/sqlite.h"
#include "hivize/runner.h"
#include "jobs/stage/state_locks.h"

namespace hivize {

// The persistent state of a job.
struct JobState {
  // A Runner's successes are numbered, so that `after` depends on their order and not on the clock.
  struct RunStart {
    UtcTime time;
    int64_t prior_success_count = 0;
  };

  std::optional<RunStart> last_success;
  int64_t success_number = 0;

  // The run that is in progress or has failed.
  RunStart start;
  std::string fingerprint;
  std::vector<std::string> outputs;  // Of the completed stages.
  bool is_running = false;
  int failure_count = 0;  // Consecutive failures.
  UtcTime failure_time;
  std::string error;

  std::string status;
  bool is_status_written = true;  // Whether `status` and `error` have been written to the workbook.
};

struct StateLocation {
  fs::path directory;
  std::string key;  // Unique to one Runner in `directory`: its Google id, or what LocateJobState assigned.
};

// Stores the state of one Runner's jobs, shared by all processes with the same state directory. Thread-safe.
class JobStateStore {
 public:
  enum class Access { kRead, kWrite };

  // With kRead, no file is created.
  JobStateStore(const StateLocation& location, Access access);

  JobState Load(const std::string& job) const;
  // These two write durably. Requires: the caller holds the job's lock.
  void Save(const std::string& job, const JobState& state) const;
  void SaveAsNextSuccess(const std::string& job, JobState& state) const;
  int64_t CountSuccesses() const;
  // Durably copies the state of each job in `source` that has none here. Throws if such a job is running.
  void CopyFrom(const JobStateStore& source) const;

  // Returns nullopt if another thread or process holds the lock. The lock is released when its holder exits,
  // so a job that has `is_running` set but is not locked was interrupted.
  std::optional<LockFile> TryLockJob(const std::string& job) const { return locks_.TryAcquire(job); }
  // Acquires the lock for editing the `jobs` tab. Ignores interrupts, so that a final status can be written.
  LockFile LockJobsTab() const;

 private:
  void Write(const std::string& job, const JobState& state) const;

  std::string runner_key_;
  StateLocks locks_;
  mutable std::recursive_mutex mutex_;
  Sqlite database_;
};

// Returns the path at which to open the SQLite file `path`. For kWrite it creates the parent directory, and
// for kRead it substitutes an in-memory database for a missing file.
fs::path PrepareDatabasePath(const fs::path& path, JobStateStore::Access access);

}  // namespace hivize
