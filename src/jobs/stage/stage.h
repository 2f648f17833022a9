#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hivize {

// A parsed stage, which is one step of a job. Omitted options have their defaults.
struct Stage {
  enum class Call { kHiveRun, kHiveWrite, kGsheetWrite, kHdfsWrite };

  Call call = Call::kHiveRun;
  std::string hql;
  std::string source;
  std::string target;
  std::string schema;
  std::vector<std::string> partitions;
  bool drop = false;
  bool compress = true;

  std::string cluster;
  std::string user;
  std::map<std::string, std::string> params;
  int max_retries = 0;
  double delay_seconds = 0;               // Between attempts.
  std::optional<double> timeout_seconds;  // For each attempt.
  bool save_logs = false;
};

// Parses `handler.call key:value, key:value`. Throws UsageError.
Stage ParseStage(std::string_view text);

// Parses `text` as a number of one to nine decimal digits, without a sign.
std::optional<int> ParseDigits(std::string_view text);

// Splits `text` at each of `separators`, and returns the trimmed parts, including empty ones.
std::vector<std::string> SplitNames(std::string_view text, std::string_view separators);

// Validates the parameter names in `pairs`, and strips their optional @ prefix. Throws UsageError.
std::map<std::string, std::string> MakeParameters(
    const std::vector<std::pair<std::string, std::string>>& pairs);

}  // namespace hivize
