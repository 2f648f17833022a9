#pragma once

#include <fmt/format.h>

#include <cstdlib>
#include <string_view>

namespace hivize {

// Aborts, so that the fuzzer saves the input, unless `condition` holds.
inline void Require(bool condition, std::string_view invariant) {
  if (condition) return;
  fmt::print(stderr, "violated invariant: {}\n", invariant);
  std::abort();
}

}  // namespace hivize
