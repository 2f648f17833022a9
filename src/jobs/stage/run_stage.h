#pragma once

#include "hivize/jobs.h"
#include "jobs/stage/stage_plan.h"

namespace hivize {

// Validates `stage`, waits for its slots and runs it, with retries. Thread-safe.
StageResult RunStage(const Stage& stage, const JobContext& job);

// Both make one attempt, whose timeout starts once it holds the stage's cluster slots. RunStageAttempt writes
// the target of `plan`, and `log` may be null. ReadStageSource passes the source rows to `sink` instead.
// Requires: if `plan` reads an earlier stage, `plan.source` is that stage's output.
StageResult RunStageAttempt(const Stage& stage, const StagePlan& plan, const JobContext& job,
                            LogFunction log);
void ReadStageSource(const Stage& stage, const StagePlan& plan, const JobContext& job, const RowSink& sink);

}  // namespace hivize
