#pragma once

#include <optional>
#include <vector>

#include "jobs/stage/stage.h"
#include "jobs/stage/stage_path.h"

namespace hivize {

// A stage with its paths resolved and its access checked. Planning accesses no cluster or workbook.
struct StagePlan {
  const ClusterConfig* cluster;  // Runs the stage's script.

  // Exactly one of these three describes the source.
  std::optional<Script> script;
  int source_stage = 0;
  std::vector<StagePath> source;  // Candidates, of which exactly one must exist.

  std::vector<StagePath> schema;  // Candidates, or empty without a schema.
  StagePath target;               // For hive.run, the output table.
};

// Throws if `stage` is invalid regardless of the data: an unknown cluster, a malformed path, a stageN that
// does not precede it, a missing parameter, or a forbidden access. Uses only the size of `job.outputs`.
StagePlan PlanStage(const Stage& stage, const JobContext& job);

// Returns every cluster that `plan` may use. The result may contain duplicates.
std::vector<const ClusterConfig*> GetStageClusters(const StagePlan& plan);

// Throws unless `stage` may use every cluster of `plan`.
void CheckClusters(const Stage& stage, const StagePlan& plan);

// Substitutes the parameters of `stage` into `text`, and validates the resulting script.
Script PrepareScript(std::string_view text, const Stage& stage, const JobContext& job);

// Returns the name of the current stage's output table and logs, unique to the owner, Runner, job and stage.
std::string GetOutputName(const JobContext& job);

}  // namespace hivize
