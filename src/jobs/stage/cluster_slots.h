#pragma once

#include <vector>

#include "core/io/lock_file.h"
#include "jobs/config/config.h"

namespace hivize {

// Holds one of the max_slots of each given cluster, across all threads and processes that share the state
// directory. A slot is a byte-range lock, so it is released on destruction or when the process exits.
class ClusterSlots {
 public:
  // Waits for a free slot on each of `clusters`. Holds none meanwhile, so opposite copies cannot deadlock.
  ClusterSlots(const fs::path& state_directory, const std::vector<const ClusterConfig*>& clusters);

 private:
  std::vector<LockFile> files_;
};

}  // namespace hivize
