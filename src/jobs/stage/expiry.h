#pragma once

#include <string>

#include "jobs/cluster/cluster.h"
#include "jobs/stage/state_locks.h"

// Removes logs and the outputs of unnamed jobs 30 days after they were last written.
namespace hivize {

void RemoveExpiredLogs(const fs::path& directory);

// Tracks the output tables of one user's unnamed jobs on one cluster. The modification time of an empty
// marker file in the state directory records when each was written.
class ExpiringOutputs {
 public:
  ExpiringOutputs(const fs::path& state_directory, const std::string& cluster, const std::string& user);

  // Updates the marker of `table`. Call it before writing `table`, so that a crash leaves no unmarked table.
  void RenewOutput(const TableName& table) const;
  // Drops the expired tables, except those for which a writer holds a lock in `table_locks`.
  void RemoveExpired(Cluster& cluster, const StateLocks& table_locks) const;

 private:
  fs::path directory_;
  std::string extension_;  // Distinguishes these markers from those of other users and clusters.
};

}  // namespace hivize
