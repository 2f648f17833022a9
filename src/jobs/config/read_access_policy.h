#pragma once

#include <vector>

#include "core/base/error.h"

namespace hivize {

// The local files that a Runner may read. All paths are real paths.
struct ReadAccessPolicy {
  std::vector<fs::path> roots;
  std::vector<fs::path> secret_paths;

  // Throws UsageError unless `path` resolves to a location under a root that is neither secret nor hidden.
  void CheckReadable(const fs::path& path) const;
};

}  // namespace hivize
