#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <stop_token>
#include <string>
#include <utility>
#include <vector>

#include "hivize/error.h"
#include "hivize/options.h"

namespace hivize {

struct ConvertRequest {
  std::vector<std::string> sources;  // Files, directories, globs, or "-" for standard input.
  std::filesystem::path hive;

  // Partition keys: column names, or "NAME=year(COLUMN)", "NAME=month(COLUMN)" or "NAME=date(COLUMN)".
  // Without keys, the root directory is the only partition.
  std::vector<std::string> partition_by;
  // Partition keys with a constant value, as (name, value). Keys that `partition_by` does not list come last.
  std::vector<std::pair<std::string, std::string>> constants;
  std::vector<SortColumn> sort_by;

  IfExists if_exists = IfExists::kError;
  bool drop = false;  // Replaces the whole dataset.
  bool allow_schema_change = false;
  bool dry_run = false;  // Reads and validates the input and returns the counts, but writes nothing.

  std::filesystem::path schema_file;  // Declares the types and text formats of columns.
  std::string encoding;               // Character encoding of text input. Empty: UTF-8.

  WriteOptions write;

  // Called from worker threads, one call at a time.
  std::function<void(const Progress&)> on_progress;

  // The members below apply to delimited text input.
  bool no_header = false;  // The first row is data.
  // Column names by position. They replace the header's names; with `no_header` the default is column_N.
  std::vector<std::string> columns;
  char delimiter = 0;                    // 0: detected for each file.
  std::vector<std::string> null_values;  // Unquoted cells that mean NULL, besides the empty cell.

  std::stop_token stop_token;  // Cancels the call, unless its commit has begun.
};

struct ConvertResult {
  int64_t rows = 0;            // Input rows written to the dataset.
  int64_t rows_skipped = 0;    // Input rows that belong to skipped partitions.
  int64_t leaves_written = 0;  // Includes replaced and merged partitions.
  int64_t leaves_replaced = 0;
  int64_t leaves_merged = 0;
  int64_t leaves_skipped = 0;
  int64_t files = 0;
  int64_t bytes = 0;
  int64_t spilled_bytes = 0;
  int64_t memory = 0;  // The effective memory limit, in bytes.
  double seconds = 0;
  bool resumed = false;  // True if the call only completed an interrupted commit of the same request.
  std::vector<std::string> notes;
};

// Writes `request.sources` to the dataset `request.hive`. Throws Error on failure. The dataset is then
// unchanged, unless the message says that the commit is incomplete; the next call on the dataset completes
// such a commit.
ConvertResult Convert(const ConvertRequest& request);

}  // namespace hivize
