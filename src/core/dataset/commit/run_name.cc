#include "core/dataset/commit/run_name.h"

#include <unistd.h>

#include <array>
#include <charconv>
#include <climits>

#include "core/base/error.h"
#include "core/base/string_util.h"

namespace hivize {

constexpr std::string_view kRunPrefix = "run-";

std::string FormatRunName(int64_t lock_offset) {
  std::array<char, HOST_NAME_MAX + 1> host_name{};
  if (gethostname(host_name.data(), host_name.size()) != 0) FailWithErrno("get", "the host name");
  return fmt::format("{}{}-{:016x}", kRunPrefix, lock_offset, ComputeStableHash(host_name.data()));
}

std::optional<RunName> ParseRunName(std::string_view name) {
  using enum RunName::Host;
  if (!name.starts_with(kRunPrefix)) return std::nullopt;
  int64_t lock_offset = 0;
  const char* const end = name.data() + name.size();
  const auto [suffix, error] = std::from_chars(name.data() + kRunPrefix.size(), end, lock_offset);
  if (error != std::errc()) return std::nullopt;
  if (suffix == end) return RunName{lock_offset, kUnknown};
  return RunName{lock_offset, name == FormatRunName(lock_offset) ? kLocal : kRemote};
}

}  // namespace hivize
