#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "hivize/convert.h"
#include "hivize/slurm_options.h"

// Converts GPFS file inventories, given as flat Parquet or as policy logs, into a dataset of
// tld=X/acq=YYYY-MM-DD/ partitions that are sorted by path. A tld is a top-level directory, and acq is the
// acquisition date of the scan.
namespace hivize {

// How a policy log encodes special bytes: detected from the log, as %XX, or without percent-encoding.
enum class Escape { kAsTheLogShows, kPercent, kNone };

struct LogOptions {
  std::vector<std::string> show_fields;  // The names of positional SHOW values, in order.
  Escape escape = Escape::kAsTheLogShows;
  int64_t max_bad_lines = 0;  // Up to this many bad lines are skipped and saved. More are an error.
};

struct InventoryResult;

struct InventoryRequest {
  std::vector<std::string> inputs;  // Files, directories or globs: all Parquet, or all policy logs.
  std::filesystem::path hive;

  std::vector<std::string> tlds;  // The tlds to convert. Empty: every tld in the data.
  std::string acq;                // YYYY-MM-DD. Empty: the date in the input paths.
  std::string root;               // The parent of the tlds, if there is no tld column. Empty: the dataset's.

  // If neither is set, an existing partition is an error.
  bool no_clobber = false;  // Skips each tld whose partition exists and whose files all open.
  bool replace = false;

  // If neither is set, a column that the dataset lacks is an error.
  bool drop_new_columns = false;
  bool allow_schema_change = false;

  double mem_factor = 3;
  int max_mem_group = 128;  // In GiB.
  bool dry_run = false;     // Writes the plan, and submits and converts nothing.
  bool batch = false;       // Submits the conversion to Slurm.
  bool wait = false;        // Waits for the submitted jobs, and throws if any of them fails.

  LogOptions log;
  SlurmOptions slurm;
  WriteOptions write;
  std::function<void(const Progress&)> on_progress;
  // Called after the plan is written and any jobs are submitted, and before waiting for the jobs.
  std::function<void(const InventoryResult&)> on_planned;

  std::stop_token stop_token;  // Cancels the call, but not the jobs that it is waiting for.
};

// The tlds whose tasks request the same amount of memory, `gb` GiB.
struct MemoryGroup {
  int gb = 0;
  int64_t tlds = 0;  // 0 if the input is a log that planning did not read.
  int64_t tasks = 0;
  int64_t rows = 0;
  int64_t estimated_bytes = 0;
};

struct InventoryResult {
  ConvertResult converted;  // Dry run: the planned counts. Batch without `wait`: nothing written.
  std::string acq;
  std::vector<std::string> missing_tlds;  // Requested, but not in the data.
  bool nothing_to_do = false;

  int64_t bad_lines = 0;
  std::filesystem::path bad_lines_file;

  // Set only by a dry run or a batch submission.
  std::filesystem::path plan_dir;
  std::vector<MemoryGroup> groups;
  std::vector<std::string> commands;  // The sbatch commands, as shell command lines.
  std::vector<std::string> job_ids;
};

InventoryResult ConvertInventory(const InventoryRequest& request);

// Converts `tld` in this process. Ignores the `tlds`, `no_clobber`, `batch`, `wait` and `slurm` of `request`.
InventoryResult ConvertTld(InventoryRequest request, const std::string& tld, bool no_clobber = false);

// The arguments of convert-to-hive, without the command name. std::nullopt selects those of the process.
using Arguments = std::optional<std::vector<std::string>>;
// Parses `arguments` without running the conversion. Throws UsageError if they are invalid.
InventoryRequest ParseConvertToHiveArguments(const Arguments& arguments = std::nullopt);
// Runs convert-to-hive with `arguments`, prints its output, and returns its exit status.
int RunConvertToHive(const Arguments& arguments = std::nullopt);

// The progress of one batch plan, as lists of tlds. A log with unknown tlds counts as the one tld "*".
struct PlanStatus {
  struct Failure {
    std::vector<std::string> tlds;
    std::string reason;
    std::filesystem::path log;
  };

  std::filesystem::path plan_dir;
  std::string acq;
  std::vector<std::string> done;
  std::vector<std::string> running;
  std::vector<std::string> pending;
  std::vector<std::string> failed;
  std::vector<Failure> failures;
  std::string finish_command;  // A shell command that converts the failed tlds. Empty if none failed.
  // The tlds without a task result, if Slurm hides the submitter's jobs from this user (PrivateData).
  std::vector<std::string> unknown;
};

// Returns the status of each unfinished plan of the dataset at `hive`, oldest first.
std::vector<PlanStatus> Status(const std::filesystem::path& hive);

}  // namespace hivize
