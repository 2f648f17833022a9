#pragma once

#include <cstdint>

#include "core/dataset/layout/existing_dataset.h"

namespace hivize {

// Returns whether the partition at `location` has files, and all of them open.
bool IsPartitionComplete(const fs::path& root, const PartitionLocation& location);

// Returns a hash that changes whenever the partition at `location` is written, or 0 if it has no files. All
// nodes of a cluster compute the same value.
uint64_t ComputePartitionVersion(const fs::path& root, const PartitionLocation& location);

}  // namespace hivize
