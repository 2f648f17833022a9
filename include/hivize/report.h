#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "hivize/error.h"

// Queries on an inventory dataset with tld=X/acq=YYYY-MM-DD/ partitions. Dates are YYYY-MM-DD, and the NULL
// tld is "__HIVE_DEFAULT_PARTITION__".
namespace hivize {

// Resource limits. They do not affect results.
struct ReadOptions {
  int64_t memory = 0;               // In bytes. 0: 2 GiB, or half of the process's limit if less.
  int threads = 0;                  // The maximum. 0: the cores available to the process.
  std::filesystem::path spill_dir;  // Empty: the system's temporary directory.
};

struct ChurnRequest {
  std::filesystem::path hive;
  std::string from;               // Empty: the scan before `to`, or the first scan with `all`.
  std::string to;                 // Empty: the latest scan.
  bool all = false;               // Compares each consecutive pair from `from` to `to`.
  std::vector<std::string> tlds;  // Empty: all tlds.
  ReadOptions read;

  std::stop_token stop_token;  // Cancels the call.
};

// A count or byte total. Empty if a scan lacks a required column.
using Figure = std::optional<int64_t>;

// The changes in one tld between two scans. Files are matched on the exact bytes of their path.
struct TldChurn {
  // A tld may be absent from one scan because it has not been converted yet. It is kPending if a submitted
  // Slurm plan has yet to write it. Then `created` and `deleted` are 0, and all other figures are empty.
  enum class Presence { kBoth, kFromOnly, kToOnly, kPending };

  std::string tld;
  std::string from;
  std::string to;
  Presence presence = Presence::kBoth;
  int64_t created = 0;
  int64_t deleted = 0;
  Figure modified;  // In both scans, with a different `modify` time.
  Figure churn;     // created + deleted + modified.
  Figure accessed;  // With the same `modify` time and a different `access` time.
  Figure created_bytes;
  Figure deleted_bytes;
  Figure modified_bytes;  // The sum of the new sizes.
  Figure modified_net_bytes;
  Figure accessed_bytes;
};

// Returns the figures from `created` to `accessed_bytes` with their column names. All are empty for kPending.
std::vector<std::pair<const char*, Figure>> NamedFigures(const TldChurn& churn);

struct ChangedFile {
  enum class Change { kCreated, kDeleted, kModified };

  Change change;
  std::string_view path;  // Valid during the call.
  Figure old_size;
  Figure new_size;
  // The scan's `path_bytes`: the exact path if `path` has %XX for invalid UTF-8, and otherwise empty. Valid
  // during the call.
  std::string_view path_bytes;
};

struct ChurnResult {
  std::vector<std::string> notes;
};

// Calls `on_tld` for each pair of scans and each tld, in order. After each such call, calls `on_file`, if
// set, for each of the tld's changes in path order. All callbacks run on the calling thread.
ChurnResult Churn(const ChurnRequest& request, const std::function<void(const TldChurn&)>& on_tld,
                  const std::function<void(const TldChurn&, const ChangedFile&)>& on_file = {});

struct ReportRequest {
  std::filesystem::path hive;
  std::string acq;                // Empty: the latest scan that has any of the tlds.
  std::vector<std::string> tlds;  // Empty: all tlds. Other tlds do not affect the report.
  int scans = 30;                 // The number of scans, up to `acq`, in growth and churn.
  int cold_days = 365;            // A file is cold after this many days without a read or write.
  ReadOptions read;

  std::stop_token stop_token;  // Cancels the call.
};

struct Report {
  std::string json;
  std::string html;  // A self-contained page with the same figures. It makes no network requests.
  std::vector<std::string> notes;
};

Report MakeReport(const ReportRequest& request);

}  // namespace hivize
