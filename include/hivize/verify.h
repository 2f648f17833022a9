#pragma once

#include <cstdint>
#include <filesystem>
#include <stop_token>
#include <string>
#include <vector>

#include "hivize/error.h"

namespace hivize {

struct VerifyResult {
  int64_t leaves = 0;
  int64_t files = 0;
  int64_t rows = 0;
  std::vector<std::string> problems;  // Empty if the dataset is valid.
};

// Reads every file of the dataset `hive`. Checks that all files have the same schema and partition keys, and
// that each partition is sorted as its footers declare. Completes an interrupted commit first.
VerifyResult Verify(const std::filesystem::path& hive, const std::stop_token& stop_token = {});

}  // namespace hivize
