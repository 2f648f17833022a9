#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "inventory/churn/partition_merge.h"
#include "inventory/churn/scan_database.h"

namespace hivize {

using PartitionPairs = std::map<std::string, PartitionPair>;  // By tld.

// Returns a pair for each tld that either scan has.
PartitionPairs PairPartitions(const ScanPartitions& old_partitions, const ScanPartitions& new_partitions);

// Compares two scans tld by tld, in parallel. Sorted partitions are merged as streams, and a large pair is
// split into path ranges. Other partitions are first sorted into temporary copies, which this object owns.
class ScanComparison {
 public:
  struct TldResult {
    std::string name;
    PartitionPair partitions;  // Sorted: the originals or their copies.
    ChurnTotals totals;
    std::string sort_reason;  // Why the partitions had to be sorted, or empty.
  };

  // `options` must come from ResolveReadOptions.
  ScanComparison(const PartitionPairs& pairs, const ReadOptions& options);

  // Sorted by name.
  const std::vector<TldResult>& tlds() const { return tlds_; }

 private:
  FileList WriteSortedCopy(const FileList& files);

  ReadOptions options_;
  std::vector<TldResult> tlds_;
  std::optional<ScanDatabase> database_;
  int64_t copy_count_ = 0;
};

}  // namespace hivize
