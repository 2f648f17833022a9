#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "hivize/error.h"

namespace hivize {

struct ConfigChoice {
  std::filesystem::path folder;  // If empty, HIVIZE_CONFIG or else config/.
  std::string environment;       // If empty, HIVIZE_ENV or else "development".
};

struct StageResult {
  // The location of the stage's rows, as a path that a later stage can read. Empty if the stage returns no
  // rows.
  std::string output;
  std::optional<int64_t> rows;     // The number of rows written, if known.
  std::filesystem::path log;       // The log file, with save_logs.
  std::vector<std::string> notes;  // Notes for the user about how the source was read.
};

struct StagesRequest {
  ConfigChoice config;
  // For example `hive.write source:"sales.csv", target:"shop/sales/day"`. A stage may read an earlier one as
  // "stage1", "stage2" and so on.
  std::vector<std::string> stages;
  // Names the output tables of queries. If empty, the name is derived from `stages`, and the tables expire.
  std::string job;

  // `stage` and `retry` are 1-based.
  std::function<void(int stage, int retry, const std::string& error)> on_retry;
  std::function<void(int stage, const StageResult&)> on_stage_done;

  std::stop_token stop_token;  // Cancels the call. Completed stages remain committed.
};

// Validates all stages, and then runs them in order as one job. Relative paths are resolved against the
// working directory. A stage that throws leaves its target unchanged.
std::vector<StageResult> RunStages(const StagesRequest& request);

struct SqlRequest {
  ConfigChoice config;
  std::string hql;
  std::filesystem::path file;  // A script file, instead of `hql`.
  std::string cluster;         // If empty, the first cluster.
  std::string user;            // If empty, the user of this process.
  std::vector<std::pair<std::string, std::string>> params;
  std::optional<double> timeout;  // Seconds.

  // If the last statement returns rows, `on_columns` is called once, and then `on_rows` for each batch. A
  // batch is valid only during the call.
  std::function<void(const std::shared_ptr<arrow::Schema>&)> on_columns;
  std::function<void(const arrow::RecordBatch&)> on_rows;

  std::stop_token stop_token;  // Cancels the call. Completed statements remain committed.
};

// Runs a HiveQL script.
void RunSql(const SqlRequest& request);

struct SetupFile {
  std::filesystem::path path;
  bool written;  // False if the file already existed. It is then unchanged.
};

// Writes commented sample configuration files into `directory`, which may be empty as in ConfigChoice, and an
// example Runner into runner/ in the working directory.
std::vector<SetupFile> Setup(const std::filesystem::path& directory);

}  // namespace hivize
