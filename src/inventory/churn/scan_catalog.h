#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/io/read_access.h"

namespace hivize {

using FileList = std::vector<fs::path>;

// The non-empty partitions of one scan, by tld.
using ScanPartitions = std::map<std::string, FileList>;

// Lists the scans of a tld=/acq= dataset, restricted to the selected tlds.
class ScanCatalog {
 public:
  // An empty `tlds` selects all. Throws if `dataset` has another layout, or none of `tlds`.
  ScanCatalog(const fs::path& dataset, const std::vector<std::string>& tlds);

  // The scan dates of the whole dataset, oldest first. Never empty.
  const std::vector<std::string>& dates() const { return dates_; }
  // Returns the index of `date` in dates(). Throws if there is no such scan, naming `option_name`.
  int64_t FindDateIndex(std::string_view option_name, const std::string& date) const;

  ScanPartitions ListPartitions(const std::string& date) const;
  // Returns the users who can read every file of the scans `dates`, and so may read the result file `output`.
  Readers FindReaders(const std::vector<std::string>& dates, const fs::path& output) const;

  // Returns whether a submitted Slurm plan had yet to write `tld` for `date` at construction time.
  bool IsPending(const std::string& date, const std::string& tld) const;
  // Returns whether IsPending holds for any selected tld.
  bool HasPendingTld(const std::string& date) const;

  // A note that lists the selected tlds that the dataset lacks, if there are any.
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  fs::path dataset_;
  std::multimap<std::string, std::string> directories_;  // By tld, which may be escaped in several ways.
  std::vector<std::string> selected_tlds_;
  std::map<std::string, std::set<std::string>> pending_tlds_;  // By date. "*" stands for every tld.
  std::vector<std::string> dates_;
  std::vector<std::string> notes_;
};

}  // namespace hivize
