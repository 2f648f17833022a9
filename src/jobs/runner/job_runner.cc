#include "jobs/runner/job_runner.h"

#include <algorithm>
#include <cassert>

#include "core/base/percent_encoding.h"
#include "core/base/string_util.h"
#include "jobs/runner/forecast.h"
#include "jobs/stage/run_stage.h"

namespace hivize {
namespace {

// Returns `message` as valid UTF-8 of bounded size. It may contain arbitrary bytes and a client's entire log.
std::string TruncateForCell(std::string_view message) {
  constexpr size_t kHalfLimitBytes = 5000;
  if (message.size() <= 2 * kHalfLimitBytes) return EncodeInvalidUtf8(message);
  return EncodeInvalidUtf8(fmt::format("{}\n...\n{}", message.substr(0, kHalfLimitBytes),
                                       message.substr(message.size() - kHalfLimitBytes)));
}

bool IsErrorTab(const std::string& tab, const Job& job) {
  const std::string name = ToLowercase(tab);
  const std::string prefix = ToLowercase(job.name) + "_stage";
  if (!name.starts_with(prefix) || !name.ends_with(".err")) return false;
  return ParseDigits(name.substr(prefix.size(), name.size() - prefix.size() - 4)).has_value();
}

// Returns whether `status` is stale for a valid job that is not running.
bool IsTransientStatus(const std::string& status) {
  return status.starts_with("Starting at ") || status.starts_with("Retry ") || status.starts_with("Error: ");
}

int GetCurrentStage(const JobState& state) { return static_cast<int>(state.outputs.size()) + 1; }

}  // namespace

JobRunner::JobRunner(const RunnerRequest& request)
    : request_(request),
      workbook_(request, JobStateStore::Access::kWrite),
      states_(workbook_.state_location(), JobStateStore::Access::kWrite) {}

std::vector<Job> JobRunner::LoadJobs() {
  std::vector<Job> jobs = ReadJobs(workbook_, request_.clock());
  std::vector<CellEdit> errors;
  for (const Job& job : jobs) {
    if (job.error.empty()) {
      SyncJobStatus(job);
      continue;
    }
    const std::string status = TruncateForCell("Error: " + job.error);
    if (job.status != status) errors.push_back(job.MakeEdit("status", {status}));
    if (job.is_active)
      EmitEvent({.kind = JobEvent::Kind::kInvalid, .job = job.name, .status = status, .error = job.error});
  }
  if (!errors.empty()) RunReportingErrors("", [&] { EditJobsTab(errors); });
  return jobs;
}

void JobRunner::SyncJobStatus(const Job& job) {
  JobState state = states_.Load(job.name);
  if (!state.is_running && state.is_status_written && !IsTransientStatus(job.status)) return;
  const std::optional<LockFile> lock = states_.TryLockJob(job.name);
  if (!lock) return;
  state = states_.Load(job.name);
  if (!state.is_running) return WriteStatus(job, state);
  RecordFailure(job, state, "interrupted: the process was killed or the machine went down during this stage");
}

bool JobRunner::IsDue(const Job& job) const {
  const UtcTime now = request_.clock();
  return ForecastJob(job, states_, now).due == now;
}

void JobRunner::ReportBackoff(const Job& job) {
  const JobState state = states_.Load(job.name);
  if (state.is_running || !ShouldResume(job, state)) return;
  const UtcTime now = request_.clock();
  const std::optional<UtcTime> due = ForecastJob(job, states_, now).due;
  if (due <= now) return;
  EmitNote(job, state,
           FormatMessage("failed earlier, and will be retried from {}; the option [[job]] runs it now",
                         FormatTime(*due)));
}

void JobRunner::RunIfDue(const std::string& name) {
  RunReportingErrors(name, [&] {
    const std::optional<LockFile> lock = states_.TryLockJob(name);
    if (!lock) return;
    const std::vector<Job> jobs = ReadJobs(workbook_, request_.clock());
    const Job* job = FindJob(jobs, name);
    if (job == nullptr || !IsDue(*job)) return;
    JobState state = states_.Load(name);
    if (!ShouldResume(*job, state)) state.failure_count = 0;
    ExecuteJob(*job, std::move(state));
  });
}

void JobRunner::RunNow(const std::string& name) {
  const std::vector<Job> jobs = ReadJobs(workbook_, request_.clock());
  const Job* job = FindJob(jobs, name);
  if (job == nullptr) throw UsageError(FormatUnknownJobError(jobs, name));
  if (!job->error.empty()) Fail("job {}: {}", QuoteValue(name), job->error);
  const std::optional<LockFile> lock = states_.TryLockJob(name);
  if (!lock) Fail("job {} is already running; wait for it to finish", QuoteValue(name));
  JobState state = states_.Load(name);
  state.failure_count = 0;
  is_manual_run_ = true;
  ExecuteJob(*job, std::move(state));
}

void JobRunner::ExecuteJob(const Job& job, JobState state) {
  assert(job.error.empty() && !job.stages.empty());
  if (state.failure_count == 0) {
    state.start = {request_.clock(), states_.CountSuccesses()};
    state.fingerprint = job.fingerprint;
    state.outputs.clear();
  }
  state.is_running = true;
  states_.Save(job.name, state);
  try {
    RunRemainingStages(job, state);
  } catch (const std::exception& error) {
    return RecordFailure(job, state, error.what());
  }
  RecordSuccess(job, state);
}

void JobRunner::RunRemainingStages(const Job& job, JobState& state) {
  const std::string starting = FormatStatus("Starting");
  std::vector<CellEdit> edits = {job.MakeEdit("status", {starting})};
  if (job.HasTrigger(Trigger::Kind::kOnce))
    edits.push_back(job.MakeEdit("active", {"FALSE", Cell::Kind::kBoolean}));
  EditJobsTab(edits);
  EmitEvent({.kind = JobEvent::Kind::kStarted, .job = job.name, .status = starting});

  JobContext context = workbook_.MakeJobContext(job.name, state.start.time);
  for (const Stage& stage : job.stages) context.stage_users.push_back(stage.user);
  context.on_retry = [&](int retry, const std::string& error) {
    const std::string status = FormatStatus(fmt::format("Retry {}", retry));
    RunReportingErrors(job.name, [&] { EditJobsTab({job.MakeEdit("status", {status})}); });
    EmitEvent({JobEvent::Kind::kRetrying, job.name, status, GetCurrentStage(state), error});
  };
  while (state.outputs.size() < job.stages.size()) {
    ThrowIfCancelled();
    context.outputs = state.outputs;
    const StageResult result = RunStage(job.stages[state.outputs.size()], context);
    for (const std::string& note : result.notes) EmitNote(job, state, note);
    state.outputs.push_back(result.output);
    // The last output is saved with the success, so that a crash always leaves a stage to resume at.
    if (state.outputs.size() < job.stages.size()) states_.Save(job.name, state);
  }
}

void JobRunner::RecordSuccess(const Job& job, JobState& state) {
  // A backfill does not rewind the schedule.
  if (is_manual_run_ && state.last_success)
    state.start.time = std::max(state.start.time, state.last_success->time);
  state = {.last_success = state.start, .status = FormatStatus("Completed"), .is_status_written = false};
  states_.SaveAsNextSuccess(job.name, state);
  WriteStatus(job, state);
  EmitEvent({.kind = JobEvent::Kind::kCompleted, .job = job.name, .status = state.status});
}

void JobRunner::RecordFailure(const Job& job, JobState& state, const std::string& error) {
  state.is_running = false;
  ++state.failure_count;
  state.failure_time = request_.clock();
  state.error = error;
  state.status = FormatStatus("Failed");
  state.is_status_written = false;
  states_.Save(job.name, state);
  WriteStatus(job, state);
  EmitEvent({JobEvent::Kind::kFailed, job.name, state.status, GetCurrentStage(state), error});
}

void JobRunner::WriteStatus(const Job& job, JobState& state) {
  const bool wrote_error_tab = RunReportingErrors(job.name, [&] {
    Workbook& workbook = workbook_.workbook();
    const std::string error_tab =
        state.failure_count > 0 ? fmt::format("{}_stage{}.err", job.name, GetCurrentStage(state)) : "";
    const Grid error_grid{{GridRow{Cell{"error"}}, GridRow{Cell{TruncateForCell(state.error)}}}};
    if (!error_tab.empty()) workbook.WriteGrid(error_tab, error_grid);
    std::vector<std::string> stale_tabs = workbook.ListTabs();
    std::erase_if(stale_tabs,
                  [&](auto& tab) { return !IsErrorTab(tab, job) || EqualsIgnoringCase(tab, error_tab); });
    if (!stale_tabs.empty()) workbook.RemoveTabs(stale_tabs);
  });
  const bool wrote_status =
      RunReportingErrors(job.name, [&] { EditJobsTab({job.MakeEdit("status", {state.status})}); });
  state.is_status_written = wrote_error_tab && wrote_status;
  states_.Save(job.name, state);
}

void JobRunner::EditJobsTab(const std::vector<CellEdit>& edits) {
  const LockFile lock = states_.LockJobsTab();
  RunWithErrorContext("cannot write to the jobs tab",
                      [&] { workbook_.workbook().EditCells(kJobsTab, edits); });
}

bool JobRunner::RunReportingErrors(const std::string& job, const std::function<void()>& work) try {
  work();
  return true;
} catch (const std::exception& error) {
  EmitEvent({.kind = JobEvent::Kind::kTrouble, .job = job, .error = error.what()});
  return false;
}

void JobRunner::EmitEvent(const JobEvent& event) {
  const std::scoped_lock lock(event_mutex_);
  request_.on_event(event);
}

void JobRunner::EmitNote(const Job& job, const JobState& state, const std::string& note) {
  EmitEvent({.kind = JobEvent::Kind::kNote, .job = job.name, .stage = GetCurrentStage(state), .note = note});
}

std::string JobRunner::FormatStatus(std::string_view label) const {
  return fmt::format("{} at {}", label, FormatTime(request_.clock()));
}

}  // namespace hivize
