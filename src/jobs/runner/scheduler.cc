#include "hivize/runner.h"

#include <fmt/chrono.h>

#include <future>
#include <map>
#include <set>
#include <thread>

#include "core/base/cancellation.h"
#include "core/base/string_util.h"
#include "jobs/runner/forecast.h"
#include "jobs/runner/job_runner.h"

namespace hivize {
namespace {

using namespace std::chrono_literals;

// Runs each due job on its own thread, at most once for each SetJobs call. The destructor joins the threads.
class JobScheduler {
 public:
  explicit JobScheduler(JobRunner& runner) : runner_(runner) {
    for (const ClusterConfig& cluster : runner.config().clusters) max_running_count_ += cluster.max_slots;
  }

  bool is_busy() const { return !running_.empty(); }

  void SetJobs(std::vector<Job> jobs) {
    jobs_ = std::move(jobs);
    started_.clear();
    StartDueJobs();
  }

  // Sleeps briefly, and starts the jobs that can run now that others have finished.
  void PollRunningJobs() {
    std::this_thread::sleep_for(is_busy() ? 5ms : 100ms);
    const auto has_ended = [](auto& job) { return job.second.wait_for(0s) == std::future_status::ready; };
    if (std::erase_if(running_, has_ended) > 0) StartDueJobs();
  }

 private:
  void StartDueJobs() {
    for (const Job& job : jobs_) {
      if (running_.size() == max_running_count_ || IsCancelled()) return;
      if (!IsPending(job) || HasUnfinishedUpstream(job)) continue;
      started_.insert(ToLowercase(job.name));
      running_[ToLowercase(job.name)] =
          std::async(std::launch::async, [this, name = job.name, state = GetCancellationState()] {
            const CancellationScope cancellation(state);
            runner_.RunIfDue(name);
          });
    }
  }

  bool IsPending(const Job& job) const {
    const std::string key = ToLowercase(job.name);
    return !started_.contains(key) && !running_.contains(key) && runner_.IsDue(job);
  }

  // A job with a pending or running upstream job waits, so that it runs once, on the newer data.
  bool HasUnfinishedUpstream(const Job& job) const {
    // A job in a cycle has an error, which ends the chain.
    if (!job.error.empty() || !job.HasTrigger(Trigger::Kind::kAfterJob)) return false;
    const Job& upstream = *FindJob(jobs_, job.trigger->job);
    return running_.contains(ToLowercase(upstream.name)) || IsPending(upstream) ||
           HasUnfinishedUpstream(upstream);
  }

  JobRunner& runner_;
  size_t max_running_count_ = 0;
  std::vector<Job> jobs_;
  // Keyed by lowercase job name.
  std::set<std::string> started_;
  std::map<std::string, std::future<void>> running_;
};

}  // namespace

void RunDueJobs(const RunnerRequest& request) try {
  const CancellationScope cancellation(request.stop_token);
  JobRunner runner(request);
  JobScheduler scheduler(runner);
  const std::vector<Job> jobs = runner.LoadJobs();
  for (const Job& job : jobs) runner.ReportBackoff(job);
  for (scheduler.SetJobs(jobs); scheduler.is_busy();) scheduler.PollRunningJobs();
  ThrowIfCancelled();
} catch (...) {
  RethrowAsError();
}

void RunJob(const RunnerRequest& request, const std::string& job) try {
  const CancellationScope cancellation(request.stop_token);
  JobRunner(request).RunNow(job);
} catch (...) {
  RethrowAsError();
}

void WatchJobs(const RunnerRequest& request) try {
  const CancellationScope cancellation(request.stop_token);
  using Clock = std::chrono::steady_clock;
  JobRunner runner(request);
  JobScheduler scheduler(runner);
  scheduler.SetJobs(runner.LoadJobs());
  for (auto last_read_time = Clock::now(); !IsCancelled(); scheduler.PollRunningJobs()) {
    if (Clock::now() - last_read_time < std::chrono::seconds(runner.config().runner_read_freq)) continue;
    last_read_time = Clock::now();
    runner.RunReportingErrors("", [&] { scheduler.SetJobs(runner.LoadJobs()); });
  }
} catch (...) {
  RethrowAsError();
}

std::vector<JobForecast> CheckJobs(const RunnerRequest& request) try {
  const CancellationScope cancellation(request.stop_token);
  const RunnerWorkbook workbook(request, JobStateStore::Access::kRead);
  const JobStateStore states(workbook.state_location(), JobStateStore::Access::kRead);
  const UtcTime now = request.clock();
  std::vector<JobForecast> forecasts;
  for (const Job& job : ReadJobs(workbook, now)) {
    JobForecast& forecast = forecasts.emplace_back(ForecastJob(job, states, now));
    if (!states.Load(job.name).is_running) continue;
    const std::optional<LockFile> lock = states.TryLockJob(job.name);
    if (lock && !states.Load(job.name).is_running) {
      forecast = ForecastJob(job, states, now);  // The job has just finished.
      continue;
    }
    forecast.due.reset();
    forecast.note = lock ? "interrupted; the next run marks it as failed" : "running";
  }
  return forecasts;
} catch (...) {
  RethrowAsError();
}

std::string FormatTime(UtcTime time) { return fmt::format("{:%F %T} UTC", time); }

}  // namespace hivize
