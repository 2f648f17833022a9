#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hivize {

// The name of a run's directory: `run-LOCK_OFFSET-HOST_HASH`. Version 0.1.0 omits and ignores the host hash.
struct RunName {
  enum class Host { kLocal, kRemote, kUnknown };

  int64_t lock_offset;  // The byte of the lock file that the run holds while it is alive.
  Host host;
};

// Returns the directory name for a run on this host.
std::string FormatRunName(int64_t lock_offset);

// Empty if `name` is not that of a run's directory.
std::optional<RunName> ParseRunName(std::string_view name);

}  // namespace hivize
