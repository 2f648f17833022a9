#pragma once

#include "jobs/runner/job_state.h"
#include "jobs/runner/jobs_tab.h"

namespace hivize {

// Returns whether the next run of `job` resumes at the stage that failed.
bool ShouldResume(const Job& job, const JobState& state);

// Returns when `job`, which must not be running, is next due. `upstream_state` is the state of the job that
// an `after` trigger names.
JobForecast ForecastJob(const Job& job, const JobState& state, const JobState& upstream_state, UtcTime now);
JobForecast ForecastJob(const Job& job, const JobStateStore& states, UtcTime now);

}  // namespace hivize
