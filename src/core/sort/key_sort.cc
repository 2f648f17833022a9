// Paths have long common prefixes, which a comparison sort would read repeatedly. This is an MSD radix sort
// on a 64-bit word that is cached beside each key's offset, using only the bits in which the words differ.
// Only keys with equal words are read again. Their next word encodes the length of their common prefix with a
// pivot key and the bytes that follow it, so that one pass skips many directory levels.

#include "core/sort/key_sort.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <utility>
#include <vector>

#include "core/base/bytes.h"

namespace hivize {
namespace {

constexpr size_t kMaxInsertionSortSize = 24;
constexpr size_t kMaxPrefetchedGroupSize = 2500;
constexpr uint32_t kMaxPrefetchedBytes = 256;
constexpr int64_t kMinOutputCount = 128;
constexpr size_t kMaxClusterCount = 32768;
constexpr uint32_t kMaxShortSuffixBytes = 24;
constexpr int kMaxRadixBits = 11;
constexpr size_t kPrefetchDistance = 16;

// Keys whose first `depth` bytes are equal.
struct KeyGroup {
  SortEntry* entries;
  uint32_t size;
  uint32_t depth;
  uint32_t common_prefix_size;  // Of the group's first key and the previous group's last key.
};

// Each word is the next eight bytes of its key.
struct PlainWords {
  static uint64_t LoadWord(const uint8_t* key, const uint8_t* /*pivot*/, uint32_t /*size*/) {
    return ToBigEndian(LoadUnaligned<uint64_t>(key));
  }
  static uint32_t GetCoveredBytes(uint64_t /*word*/) { return 8; }
  static uint32_t GetCommonPrefixSize(uint64_t a, uint64_t b) { return std::countl_zero(a ^ b) / 8; }
};

// Each word is a rank byte, followed by seven bytes from the position where the key first differs from the
// pivot. Keys below the pivot rank by ascending match size, and keys above it by descending match size.
struct PivotWords {
  static constexpr uint32_t kMaxMatchSize = 127;

  // `key` and `pivot` point at the group's depth, and `size` bytes of the pivot remain.
  static uint64_t LoadWord(const uint8_t* key, const uint8_t* pivot, uint32_t size) {
    const uint32_t limit = std::min(size, kMaxMatchSize);
    const uint32_t match_size = CountCommonPrefix(key, pivot, limit);
    const uint32_t rank = key[match_size] < pivot[match_size] ? match_size : 2 * kMaxMatchSize - match_size;
    return uint64_t{match_size == limit ? kMaxMatchSize : rank} << 56 |
           ToBigEndian(LoadUnaligned<uint64_t>(key + match_size)) >> 8;
  }
  static uint32_t GetMatchSize(uint64_t word) {
    return std::min<uint32_t>(word >> 56, 2 * kMaxMatchSize - (word >> 56));
  }
  static uint32_t GetCoveredBytes(uint64_t word) { return GetMatchSize(word) + 7; }
  static uint32_t GetCommonPrefixSize(uint64_t a, uint64_t b) {
    return std::min(GetMatchSize(a), GetMatchSize(b)) + std::max(1, std::countl_zero(a ^ b) / 8) - 1;
  }
};

// Consecutive input keys with a long common prefix, such as the files of one directory.
struct KeyCluster {
  std::string_view prefix;  // The whole key if `size` is 1.
  uint32_t first;
  uint32_t size;
};

class KeySorter {
 public:
  KeySorter(const uint8_t* keys, uint32_t bytes_after_key, std::span<SortEntry> entries, SortEntry* scratch)
      : keys_(keys), bytes_after_key_(bytes_after_key), entries_(entries), scratch_(scratch) {}

  HIVIZE_HOT void Sort(const SortedSink& sink) {
    SortEntry* output_begin = entries_.data();
    if (!ScheduleClusters(FindClusters()))
      SplitGroup<PlainWords>({entries_.data(), static_cast<uint32_t>(entries_.size()), 0, 0});
    while (!pending_groups_.empty()) {
      const KeyGroup group = pending_groups_.back();
      pending_groups_.pop_back();
      // Groups are processed from left to right, so all entries before this group are sorted.
      if (group.entries - output_begin >= kMinOutputCount) {
        sink({std::exchange(output_begin, group.entries), group.entries});
      }
      if (group.size <= kMaxPrefetchedGroupSize) PrefetchRows(group);
      // Short suffixes and numeric keys have no long common prefix to skip.
      const bool is_short = group.entries[0].size - group.depth <= kMaxShortSuffixBytes;
      is_short ? LoadWordsAndSplit<PlainWords>(group) : LoadWordsAndSplit<PivotWords>(group);
    }
    sink({output_begin, entries_.data() + entries_.size()});
  }

 private:
  // Returns no clusters unless there are far fewer clusters than keys.
  std::vector<KeyCluster> FindClusters() const {
    constexpr size_t kMinPrefixBytes = 16;
    constexpr size_t kMaxPrefixShrinkBytes = 24;
    std::vector<KeyCluster> clusters;
    for (uint32_t i = 0; i < entries_.size(); ++i) {
      const std::string_view key = AsStringView(keys_ + entries_[i].offset, entries_[i].size);
      const uint8_t* const upcoming_key =
          keys_ + entries_[std::min(i + kPrefetchDistance, entries_.size() - 1)].offset;
      for (const int offset : {0, 64, 128}) __builtin_prefetch(upcoming_key + offset);
      if (!clusters.empty()) {
        KeyCluster& last = clusters.back();
        const size_t prefix_size = CountCommonPrefix(last.prefix, key);
        if (prefix_size >= kMinPrefixBytes &&
            (last.size == 1 || prefix_size + kMaxPrefixShrinkBytes >= last.prefix.size())) {
          last.prefix = key.substr(0, prefix_size);
          ++last.size;
          continue;
        }
      }
      if (clusters.size() > std::min<size_t>(kMaxClusterCount, 256 + i / 8)) return {};
      clusters.push_back({key, i, 1});
    }
    return clusters;
  }

  // Sorts `clusters` by prefix and schedules them as groups. A cluster can interleave only with one whose
  // prefix it starts with, and joins that cluster's group. Returns false if `clusters` is empty.
  bool ScheduleClusters(std::vector<KeyCluster> clusters) {
    std::ranges::sort(clusters, {}, &KeyCluster::prefix);
    std::copy_n(entries_.data(), clusters.empty() ? 0 : entries_.size(), scratch_);
    SortEntry* end = entries_.data();
    std::string_view previous;
    for (auto cluster = clusters.begin(); cluster != clusters.end();) {
      const std::string_view prefix = cluster->prefix;
      SortEntry* const start = end;
      for (; cluster != clusters.end() && cluster->prefix.starts_with(prefix); ++cluster) {
        end = std::copy_n(scratch_ + cluster->first, cluster->size, end);
      }
      const size_t prefix_size = CountCommonPrefix(previous, prefix);
      ScheduleGroup({start, static_cast<uint32_t>(end - start), static_cast<uint32_t>(prefix.size()),
                     static_cast<uint32_t>(prefix_size)});
      previous = prefix;
    }
    std::ranges::reverse(pending_groups_);
    return !clusters.empty();
  }

  // Prefetches the rows of `group` and a few more. The sort would otherwise miss one cache line at a time.
  void PrefetchRows(const KeyGroup& group) {
    const size_t first = group.entries - entries_.data();
    const size_t end = std::min(entries_.size(), first + group.size + kPrefetchDistance);
    for (prefetch_end_ = std::max(prefetch_end_, first); prefetch_end_ < end; ++prefetch_end_) {
      const uint8_t* const row = keys_ + entries_[prefetch_end_].offset;
      const uint32_t size = std::min(entries_[prefetch_end_].size + bytes_after_key_, kMaxPrefetchedBytes);
      for (uint32_t position = 0; position < size + 63; position += 64)
        __builtin_prefetch(row + position, /*rw=*/0, /*locality=*/2);
    }
  }

  void ScheduleGroup(const KeyGroup& group) {
    if (group.size == 1) {
      group.entries[0].word = group.common_prefix_size;
    } else {
      pending_groups_.push_back(group);
    }
  }

  template <class Words>
  void LoadWordsAndSplit(const KeyGroup& group) {
    const uint8_t* const keys = keys_ + group.depth;
    SortEntry* const entries = group.entries;
    const SortEntry pivot = entries[group.size / 2];
    // A word may extend into the padding, but starts within its key: keys are distinct and prefix-free.
    assert(
        std::all_of(entries, entries + group.size, [&](const SortEntry& e) { return e.size > group.depth; }));
    for (uint32_t i = 0; i < group.size; ++i) {
      if (i + kPrefetchDistance < group.size) {
        for (const int offset : {0, 40})
          __builtin_prefetch(keys + entries[i + kPrefetchDistance].offset + offset);
      }
      entries[i].word =
          Words::LoadWord(keys + entries[i].offset, keys + pivot.offset, pivot.size - group.depth);
    }
    SplitGroup<Words>(group);
  }

  // Sorts `group` by its words, and schedules each set of keys with equal words as a new group.
  template <class Words>
  void SplitGroup(const KeyGroup& group) {
    SortWords({group.entries, group.size});
    const size_t pending_count = pending_groups_.size();
    uint32_t prefix_size = group.common_prefix_size;
    for (uint32_t start = 0, end = 0; start < group.size; start = end) {
      const uint64_t word = group.entries[start].word;
      while (end < group.size && group.entries[end].word == word) ++end;
      ScheduleGroup(
          {group.entries + start, end - start, group.depth + Words::GetCoveredBytes(word), prefix_size});
      if (end < group.size)
        prefix_size = group.depth + Words::GetCommonPrefixSize(word, group.entries[end].word);
    }
    std::reverse(pending_groups_.begin() + pending_count, pending_groups_.end());
  }

  void SortWords(std::span<SortEntry> entries) {
    if (entries.size() > kMaxInsertionSortSize) unsorted_buckets_.push_back(entries);
    while (!unsorted_buckets_.empty()) {
      const std::span<SortEntry> bucket = unsorted_buckets_.back();
      unsorted_buckets_.pop_back();
      if (!std::ranges::is_sorted(bucket, {}, &SortEntry::word)) PartitionByRadix(bucket);
    }
    // Insertion sort. Each entry moves only within its small bucket.
    for (size_t i = 1; i < entries.size(); ++i) {
      const SortEntry entry = entries[i];
      size_t index = i;
      for (; index > 0 && entries[index - 1].word > entry.word; --index) entries[index] = entries[index - 1];
      entries[index] = entry;
    }
  }

  void PartitionByRadix(std::span<SortEntry> entries) {
    uint64_t differing_bits = 0;
    for (const SortEntry& entry : entries) differing_bits |= entry.word ^ entries[0].word;
    const int differing_width = std::bit_width(differing_bits);
    const int radix_bits =
        std::min({static_cast<int>(std::bit_width(entries.size())) + 1, kMaxRadixBits, differing_width});
    const int shift = differing_width - radix_bits;
    const uint32_t bucket_count = 1U << radix_bits;
    const auto get_bucket = [&](const SortEntry& entry) {
      return (entry.word >> shift) & (bucket_count - 1);
    };

    std::fill_n(bucket_offsets_.begin(), bucket_count, 0);
    for (const SortEntry& entry : entries) ++bucket_offsets_[get_bucket(entry)];
    uint32_t total = 0;
    for (uint32_t bucket = 0; bucket < bucket_count; ++bucket) {
      if (bucket_offsets_[bucket] > kMaxInsertionSortSize)
        unsorted_buckets_.push_back(entries.subspan(total, bucket_offsets_[bucket]));
      total += std::exchange(bucket_offsets_[bucket], total);
    }
    for (const SortEntry& entry : entries) scratch_[bucket_offsets_[get_bucket(entry)]++] = entry;
    std::copy_n(scratch_, entries.size(), entries.data());
  }

  const uint8_t* keys_;
  uint32_t bytes_after_key_;
  std::span<SortEntry> entries_;
  size_t prefetch_end_ = 0;
  SortEntry* scratch_;
  std::vector<KeyGroup> pending_groups_;
  std::vector<std::span<SortEntry>> unsorted_buckets_;
  std::array<uint32_t, 1U << kMaxRadixBits> bucket_offsets_{};
};

}  // namespace

void SortKeys(const uint8_t* keys, uint32_t bytes_after_key, std::span<SortEntry> entries, SortEntry* scratch,
              const SortedSink& sink) {
  if (!entries.empty()) KeySorter(keys, bytes_after_key, entries, scratch).Sort(sink);
}

}  // namespace hivize
