#pragma once

#include "jobs/runner/job_state.h"

// Tracks a directory Runner through moves and copies. A marker file in the directory holds a random id, which
// an index in the state directory maps to the Runner's last known path and the key of its job state.

namespace hivize {

// Returns the location of the job state of the Runner at the real path `runner_directory`. A moved Runner
// keeps its key. A copy, or a Runner moved away from its state directory, gets a copy of the state, so that
// no job runs before it is due. With kRead nothing is written, and the result may be that copy's source.
StateLocation LocateJobState(const fs::path& runner_directory, const fs::path& state_directory,
                             JobStateStore::Access access);

}  // namespace hivize
