#include "jobs/runner/job_state.h"

#include <algorithm>

#include "core/base/cancellation.h"
#include "core/base/string_util.h"

namespace hivize {
namespace {

constexpr int kJobStateFormat = 1;
// Times are in seconds since the Unix epoch.
constexpr const char* kJobStateSchema = R"(
  CREATE TABLE jobs (
    runner TEXT, job TEXT, success_time INTEGER, success_before INTEGER, success_number INTEGER,
    start_time INTEGER, start_before INTEGER, fingerprint TEXT, running INTEGER, failures INTEGER,
    failed_at INTEGER, error TEXT, status TEXT, shown INTEGER, PRIMARY KEY (runner, job));
  CREATE TABLE outputs (runner TEXT, job TEXT, stage INTEGER, path TEXT, PRIMARY KEY (runner, job, stage));
)";

int64_t ToEpochSeconds(UtcTime time) { return time.time_since_epoch().count(); }
UtcTime ParseEpochSeconds(const std::string& seconds) {
  return UtcTime(std::chrono::seconds(std::stoll(seconds)));
}

}  // namespace

fs::path PrepareDatabasePath(const fs::path& path, JobStateStore::Access access) {
  if (access == JobStateStore::Access::kWrite) fs::create_directories(path.parent_path());
  return access == JobStateStore::Access::kWrite || fs::exists(path) ? path : ":memory:";
}

JobStateStore::JobStateStore(const StateLocation& location, Access access)
    : runner_key_(location.key),
      locks_(location.directory, runner_key_),
      database_(PrepareDatabasePath(location.directory / "jobs.sqlite", access), kJobStateFormat,
                kJobStateSchema) {}

JobState JobStateStore::Load(const std::string& job) const {
  const std::scoped_lock lock(mutex_);
  const std::vector<Sqlite::Row> rows = database_.RunStatement(
      "SELECT success_time, success_before, success_number, start_time, start_before, fingerprint, running, "
      "failures, failed_at, error, status, shown, stage, path "
      "FROM jobs LEFT JOIN outputs USING (runner, job) WHERE runner = ? AND job = ? ORDER BY stage",
      {runner_key_, ToLowercase(job)});
  if (rows.empty()) return {};
  const Sqlite::Row& row = rows[0];
  JobState state{.success_number = std::stoll(row[2]),
                 .start = {ParseEpochSeconds(row[3]), std::stoll(row[4])},
                 .fingerprint = row[5],
                 .is_running = row[6] == "1",
                 .failure_count = std::stoi(row[7]),
                 .failure_time = ParseEpochSeconds(row[8]),
                 .error = row[9],
                 .status = row[10],
                 .is_status_written = row[11] == "1"};
  if (state.success_number > 0) state.last_success = {ParseEpochSeconds(row[0]), std::stoll(row[1])};
  for (const Sqlite::Row& output : rows) {
    if (!output[12].empty()) state.outputs.push_back(output[13]);
  }
  return state;
}

void JobStateStore::Write(const std::string& job, const JobState& state) const {
  const JobState::RunStart success = state.last_success.value_or(JobState::RunStart());
  const std::string key = ToLowercase(job);
  database_.RunStatement(
      "REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {runner_key_, key, ToEpochSeconds(success.time), success.prior_success_count, state.success_number,
       ToEpochSeconds(state.start.time), state.start.prior_success_count, state.fingerprint,
       int64_t{state.is_running}, int64_t{state.failure_count}, ToEpochSeconds(state.failure_time),
       state.error, state.status, int64_t{state.is_status_written}});
  database_.RunStatement("DELETE FROM outputs WHERE runner = ? AND job = ?", {runner_key_, key});
  int64_t stage = 0;
  for (const std::string& output : state.outputs) {
    database_.RunStatement("INSERT INTO outputs VALUES (?, ?, ?, ?)", {runner_key_, key, ++stage, output});
  }
}

void JobStateStore::Save(const std::string& job, const JobState& state) const {
  const std::scoped_lock lock(mutex_);
  database_.RunTransaction([&] { Write(job, state); });
}

void JobStateStore::SaveAsNextSuccess(const std::string& job, JobState& state) const {
  const std::scoped_lock lock(mutex_);
  database_.RunTransaction([&] {
    state.success_number = CountSuccesses() + 1;
    Write(job, state);
  });
}

int64_t JobStateStore::CountSuccesses() const {
  const std::scoped_lock lock(mutex_);
  return std::stoll(database_.RunStatement("SELECT ifnull(max(success_number), 0) FROM jobs WHERE runner = ?",
                                           {runner_key_})[0][0]);
}

void JobStateStore::CopyFrom(const JobStateStore& source) const {
  const std::scoped_lock lock(mutex_, source.mutex_);
  constexpr std::string_view kSelectJobs = "SELECT job FROM jobs WHERE runner = ?";
  const std::vector<Sqlite::Row> existing_jobs = database_.RunStatement(kSelectJobs, {runner_key_});
  std::vector<std::pair<std::string, JobState>> states;
  for (const Sqlite::Row& row : source.database_.RunStatement(kSelectJobs, {source.runner_key_})) {
    if (std::ranges::contains(existing_jobs, row)) continue;
    const std::string& job = row[0];
    // A copy of a running job's state would count as interrupted, and its stage would run twice.
    const std::optional<LockFile> job_lock = source.TryLockJob(job);
    if (!job_lock)
      Fail("job {} is running in the original of this moved or copied Runner; retry later", QuoteValue(job));
    states.emplace_back(job, source.Load(job));
  }
  database_.RunTransaction([&] {
    for (const auto& [job, state] : states) Write(job, state);
  });
}

LockFile JobStateStore::LockJobsTab() const {
  const CancellationScope cancellation(kUncancellable);  // A cancelled job still writes its status.
  return locks_.Acquire("");                             // No job has an empty name.
}

}  // namespace hivize
