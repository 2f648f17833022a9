#pragma once

#include <string>

#include "jobs/stage/job_context.h"

// Checks what a stage may do on its owner's behalf. Each check throws UsageError.
namespace hivize {

// Returns the user name of this process.
std::string GetOwnerName();

// Allows a `user` other than `owner` only if `owner` is a sudoer of the gateway node of `cluster`. Never
// allows root on a remote cluster.
void CheckStageUser(const std::string& user, const std::string& owner, const ClusterConfig& cluster);

// Allows a Runner to read files under its parent directory and file_roots, except secrets and hidden files.
void CheckLocalPath(const fs::path& path, const JobContext& job);

// Rejects the target tab `jobs`. A stage that could write it could schedule any job, in any Runner.
void CheckTabTarget(const std::string& tab);

// Rejects a Runner's script that could run programs on the gateway node of a remote cluster.
void CheckRunnerScript(const std::string& script, const ClusterConfig& cluster, const JobContext& job);

}  // namespace hivize
