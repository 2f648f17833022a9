#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

namespace hivize {

// Selects what happens to a partition that already contains data. A partition is an innermost KEY=VALUE
// directory; the members of ConvertResult call it a leaf.
enum class IfExists { kError, kSkip, kReplace, kMerge };

enum class Compression { kZstd, kSnappy, kGzip, kNone };

struct SortColumn {
  std::string name;
  bool descending = false;

  bool operator==(const SortColumn&) const = default;
};

struct Progress {
  enum class Step { kReading, kWriting };

  Step step = Step::kReading;
  int64_t rows = 0;     // Rows processed in `step` so far.
  double fraction = 0;  // Completed fraction of the whole conversion, from 0 to 1.
};

// Resource limits and file encoding. No option changes the rows or their order.
struct WriteOptions {
  int64_t memory = 0;  // Limit on the peak resident bytes of the process. 0: half of the available memory.
  int threads = 0;     // Maximum thread count. 0: the number of cores available to the process.
  Compression compression = Compression::kZstd;
  int64_t max_rows_per_file = 0;    // 0: one file per partition.
  bool plain_pages = false;         // Writes only PLAIN and dictionary pages, for older readers.
  std::filesystem::path spill_dir;  // Directory for spill files. Empty: the dataset's staging directory.
};

}  // namespace hivize
