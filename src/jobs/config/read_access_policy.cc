#include "jobs/config/read_access_policy.h"

#include <algorithm>

#include "core/io/file.h"

namespace hivize {
namespace {

// Returns whether `path` is under `root` with no hidden component. A root may be a home directory, which
// contains .ssh/ and .config/.
bool IsVisibleWithin(const fs::path& path, const fs::path& root) {
  return IsWithinDirectory(path, root) &&
         std::ranges::none_of(path.lexically_relative(root), [](const fs::path& name) {
           return name != "." && name.native().starts_with('.');
         });
}

}  // namespace

void ReadAccessPolicy::CheckReadable(const fs::path& path) const {
  const fs::path real_path = ResolveRealPath(path);
  for (const fs::path& secret : secret_paths) {
    if (!IsWithinDirectory(real_path, secret)) continue;
    Fail<UsageError>("a Runner may not read {}, which is part of hivize's configuration, keys or state",
                     path.string());
  }
  if (std::ranges::none_of(roots, [&](const fs::path& root) { return IsVisibleWithin(real_path, root); })) {
    Fail<UsageError>(
        "a Runner may not read {}, which is hidden or outside the allowed directories; add directories with "
        "file_roots in jobtracker.yml",
        path.string());
  }
}

}  // namespace hivize
