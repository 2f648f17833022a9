#pragma once

#include "core/base/error.h"

namespace hivize {

// Throws UsageError if `path` is a URL, which the kernel would resolve as a relative path. `SCHEME:/PATH`, as
// Hadoop and Python's pathlib write it, counts as a URL unless a local directory `SCHEME:` exists.
// ResolveRealPath and ReadWholeFile call it; call it directly before joining a user's path to another.
void RejectUrl(const fs::path& path);

}  // namespace hivize
