#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "core/dataset/commit/journal.h"

namespace hivize {

// The partition directories that an interrupted request has committed, as absolute paths. Each maps to the
// `merged_row_count` of its journal step.
using CommittedPartitions = std::map<fs::path, int64_t>;

// Returns the partitions at or below the destinations of `journal` that contain data files now. `parent` is
// the dataset's parent directory.
CommittedPartitions FindCommittedPartitions(const Journal& journal, const fs::path& parent);

// The `completed-REQUEST` files of a state directory. A receipt lists the partitions that contain the rows
// of an interrupted merge, so that the merge's rerun skips exactly those. All calls require the commit lock.
class ReceiptStore {
 public:
  explicit ReceiptStore(fs::path state_directory) : state_directory_(std::move(state_directory)) {}

  bool Contains(const std::string& request_id) const;
  // Empty if `request_id` has no receipt.
  CommittedPartitions ReadPartitions(const std::string& request_id) const;
  // Durably adds the partitions of a completed `journal` to the receipt of its request.
  void AddPartitions(const Journal& journal) const;
  // Removes from every receipt the partitions that no longer exist, and those that `replacement` has written.
  void PrunePartitions(const Journal& replacement = {}) const;
  void RemoveReceipt(const std::string& request_id) const;

 private:
  fs::path GetPath(const std::string& request_id) const;
  void WritePartitions(const std::string& request_id, const CommittedPartitions& partitions) const;

  fs::path state_directory_;
};

}  // namespace hivize
