#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"

namespace hivize {

// The renames of one commit. The journal is durable before the first rename, and every step is idempotent, so
// any process that finds it can complete the commit. Paths are relative to the dataset's parent directory.
struct Journal {
  struct Step {
    std::string from;
    std::string to;
    // If not 0, the directories `from` and `to` are exchanged, and `to` must end up with this inode.
    uint64_t inode = 0;
    // If not 0, `from` includes the existing rows of the partition, and has this many rows in total.
    int64_t merged_row_count = 0;

    // Whether the step renames a partition's single data file, and not a directory.
    bool MovesDataFile() const { return from.ends_with("/part-00000.parquet"); }
    // Returns `to`, or its parent if it is a data file.
    fs::path GetDestinationDirectory() const {
      return MovesDataFile() ? fs::path(to).parent_path() : fs::path(to);
    }
    bool operator==(const Step&) const = default;
  };

  // The prefix of the ID of a request that is not idempotent.
  static constexpr std::string_view kNotRepeatable = "merge-";

  bool IsRepeatable() const { return !request_id.starts_with(kNotRepeatable); }
  // Whether `step` moves obsolete data out of the dataset.
  bool IsDiscard(const Step& step) const { return step.to.starts_with(run_directory + "/"); }

  std::string request_id;
  std::string run_directory;  // The staging directory, which also receives replaced data.
  std::vector<Step> steps;
};

// `temporary_suffix` is that of WriteFileDurably.
void WriteJournal(const Journal& journal, const fs::path& path,
                  const std::string& temporary_suffix = ".partial");
Journal ReadJournal(const fs::path& path);

// Executes all steps of a live commit, makes them durable, and deletes the run directory. Throws if the
// source of a step is missing.
void ExecuteJournal(const Journal& journal, const fs::path& parent);

// The same for an interrupted commit, whose steps may have been executed already. Skips each step whose
// destination has been removed since, so that removed rows do not return.
void CompleteJournal(const Journal& journal, const fs::path& parent);

}  // namespace hivize
