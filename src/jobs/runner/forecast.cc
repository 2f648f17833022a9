#include "jobs/runner/forecast.h"

#include <algorithm>
#include <cassert>

namespace hivize {
namespace {

using namespace std::chrono_literals;

// Returns five minutes after the first failure, and doubles with each further failure, up to four hours.
std::chrono::minutes GetFailureBackoff(int failure_count) {
  assert(failure_count > 0);
  return std::min<std::chrono::minutes>(5min * (1 << std::min(failure_count - 1, 10)), 4h);
}

}  // namespace

bool ShouldResume(const Job& job, const JobState& state) {
  return state.failure_count > 0 && state.fingerprint == job.fingerprint &&
         !job.HasTrigger(Trigger::Kind::kOnce);
}

JobForecast ForecastJob(const Job& job, const JobState& state, const JobState& upstream_state, UtcTime now) {
  JobForecast forecast{.job = job.name, .trigger = job.trigger_text, .error = job.error};
  if (!job.error.empty()) return forecast;
  const bool has_upstream_succeeded =
      upstream_state.success_number > state.last_success.value_or(JobState::RunStart()).prior_success_count;
  if (!job.is_active) {
    forecast.note = "not active";
  } else if (ShouldResume(job, state)) {
    forecast.due = state.failure_time > now + kClockTolerance
                       ? now
                       : state.failure_time + GetFailureBackoff(state.failure_count) - kClockTolerance;
    forecast.note = fmt::format("try {}, from stage{}", state.failure_count + 1, state.outputs.size() + 1);
  } else if (job.HasTrigger(Trigger::Kind::kOnce) || state.failure_count > 0 || has_upstream_succeeded) {
    forecast.due = now;
  } else if (job.HasTrigger(Trigger::Kind::kAfterJob)) {
    forecast.note = fmt::format("when {} next succeeds", job.trigger->job);
  } else {
    forecast.due =
        ComputeDueTime(*job.trigger, state.last_success.transform([](auto run) { return run.time; }), now);
  }
  if (forecast.due) forecast.due = std::max(*forecast.due, now);
  return forecast;
}

JobForecast ForecastJob(const Job& job, const JobStateStore& states, UtcTime now) {
  const bool has_upstream = job.HasTrigger(Trigger::Kind::kAfterJob);
  return ForecastJob(job, states.Load(job.name), has_upstream ? states.Load(job.trigger->job) : JobState(),
                     now);
}

}  // namespace hivize
