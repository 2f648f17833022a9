#include "core/sort/key_ranges.h"

#include <algorithm>

namespace hivize {
namespace {

// Returns keys that split `partition` into about `range_count` equal ranges, by sampling blocks' first keys.
std::vector<std::string> FindSplitters(std::span<const Run> runs, PartitionId partition,
                                       int64_t range_count) {
  // Any byte string is a valid splitter. Truncating long keys only makes the ranges less balanced.
  constexpr size_t kMaxSplitterBytes = 512;
  const int64_t sample_size = std::min<int64_t>(64 * range_count, std::max<int64_t>(16384, 8 * range_count));
  std::vector<std::pair<int64_t, int64_t>> block_ranges;
  int64_t block_count = 0;
  for (const Run& run : runs) {
    block_ranges.emplace_back(run.CountBlocksBefore(MakePartitionStartKey(partition)),
                              run.CountBlocksBefore(MakePartitionStartKey(partition + 1)));
    block_count += block_ranges.back().second - block_ranges.back().first;
  }
  const int64_t stride = std::max<int64_t>(1, block_count / sample_size);
  std::vector<std::string> sample;
  for (size_t i = 0; i < runs.size(); ++i) {
    // Runs tend to have similar keys, so each starts at another phase of the stride, to avoid duplicates.
    const auto phase = static_cast<int64_t>(i * stride / runs.size());
    for (int64_t block = block_ranges[i].first + phase; block < block_ranges[i].second; block += stride) {
      sample.push_back(runs[i].ReadFirstKey(block, kMaxSplitterBytes));
    }
  }
  std::ranges::sort(sample);
  std::vector<std::string> splitters;
  for (int64_t range_index = 1; range_index < range_count && !sample.empty(); ++range_index) {
    const std::string& key = sample[range_index * sample.size() / range_count];
    if (splitters.empty() || key != splitters.back()) splitters.push_back(key);
  }
  return splitters;
}

}  // namespace

std::vector<KeyRange> SplitIntoKeyRanges(std::span<const Run> runs,
                                         std::span<const int64_t> partition_row_counts,
                                         int64_t target_row_count) {
  // Creating a file costs about as much as writing this many rows.
  constexpr int64_t kFileCostInRows = 500;
  assert(target_row_count > 0);
  std::vector<KeyRange> large_ranges;
  std::vector<KeyRange> small_ranges;
  int64_t free_row_count = 0;  // In the last element of small_ranges.
  for (PartitionId partition = 0; partition < partition_row_counts.size(); ++partition) {
    const int64_t row_count = partition_row_counts[partition];
    if (row_count == 0) {
      free_row_count = 0;
    } else if (row_count >= target_row_count / 2) {
      free_row_count = 0;
      std::string begin_key = MakePartitionStartKey(partition);
      if (const int64_t range_count = (row_count - 1) / target_row_count + 1; range_count > 1) {
        for (const std::string& splitter : FindSplitters(runs, partition, range_count)) {
          large_ranges.push_back({std::exchange(begin_key, splitter), splitter});
        }
      }
      large_ranges.push_back({begin_key, MakePartitionStartKey(partition + 1)});
    } else {
      if (free_row_count <= 0) {
        small_ranges.push_back({MakePartitionStartKey(partition)});
        free_row_count = target_row_count / 4;
      }
      small_ranges.back().end_key = MakePartitionStartKey(partition + 1);
      free_row_count -= row_count + kFileCostInRows;
    }
  }
  // Small ranges come last, so that all workers finish at about the same time.
  large_ranges.append_range(small_ranges);
  return large_ranges;
}

}  // namespace hivize
