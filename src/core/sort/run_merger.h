#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/sort/run.h"

namespace hivize {

// The keys in [begin_key, end_key). Both bounds start with a partition id.
struct KeyRange {
  std::string begin_key;
  std::string end_key;
};

// Iterates over the rows of one run that lie in a key range.
class RunCursor {
 public:
  // Starts at the first row of `range`, if there is one. `run` and `range` must outlive the cursor.
  RunCursor(const Run& run, const KeyRange& range, int64_t read_ahead_bytes, arrow::MemoryPool& pool);

  bool is_done() const { return is_done_; }
  // The number of the run's rows that precede the range.
  int64_t preceding_row_count() const { return preceding_row_count_; }
  const Row& row() const { return row_; }
  void set_common_prefix_size(uint32_t prefix_size) { row_.common_prefix_size = prefix_size; }

  void Advance() {
    if (position_ == end_) [[unlikely]] {
      is_done_ = !LoadBlocks();
      if (is_done_) return;
    }
    uint32_t prefix_size = 0;
    uint32_t suffix_size = 0;
    const uint8_t* const suffix =
        ReadSize(ReadSize(ReadSize(position_, prefix_size), suffix_size), row_.variable_size);
    assert(prefix_size <= row_.key_size);
    row_.common_prefix_size = prefix_size;
    if (prefix_size == 0) [[unlikely]] {
      row_.common_prefix_size = CountCommonPrefix(key_.data(), suffix, std::min(row_.key_size, suffix_size));
      std::ranges::fill(fixed_, 0);
    }
    row_.key_size = prefix_size + suffix_size;
    row_.key = key_.Resize(row_.key_size);
    CopyPadded(key_.data() + prefix_size, suffix, suffix_size);
    row_.variable = DecodeXorDelta(suffix + suffix_size, fixed_.data(), static_cast<int>(fixed_.size()));
    position_ = row_.variable + row_.variable_size;
    if (row_.variable_size > 0 && row_.variable_size <= Run::kMaxShortVariableBytes) {
      const uint32_t variable_prefix_size = *row_.variable;
      assert(variable_prefix_size <= row_.variable_size && row_.variable_size <= variable_.capacity());
      CopyPadded(variable_.data() + variable_prefix_size, row_.variable + 1,
                 row_.variable_size - variable_prefix_size);
      position_ = row_.variable + 1 + (row_.variable_size - variable_prefix_size);
      row_.variable = variable_.data();
    }
    assert(position_ <= end_);
    // The hardware prefetcher cannot track this many sequential streams.
    __builtin_prefetch(position_ + 128);
    __builtin_prefetch(position_ + 192);
    if (in_last_block_) [[unlikely]] {
      is_done_ = AsStringView(row_.key, row_.key_size) >= range_->end_key;
    }
  }

 private:
  [[gnu::noinline]] bool LoadBlocks();

  Row row_{};
  const uint8_t* position_ = nullptr;
  const uint8_t* end_ = nullptr;
  Bytes key_;
  Bytes fixed_;
  Bytes variable_;
  bool in_last_block_ = false;
  bool is_done_ = false;
  const Run* run_;
  const KeyRange* range_;
  int64_t read_ahead_bytes_;
  int64_t next_block_;
  int64_t end_block_;
  int64_t preceding_row_count_;
  Bytes read_buffer_;
};

// Merges the rows of several runs that lie in a key range.
//
// This is a loser tree with offset-value codes (Do and Graefe, arXiv 2209.08420). Each entry's code holds the
// offset and value of the first word in which its key differs from the key that it lost to. The codes decide
// most comparisons without reading the keys, and no common prefix is compared twice.
class RunMerger {
 public:
  // Allocates from `pool` about `memory_bytes`, and at least the sum of EstimateMergeMemory over `runs`.
  RunMerger(std::span<const Run> runs, const KeyRange& range, int64_t memory_bytes, arrow::MemoryPool& pool);

  static int64_t EstimateMergeMemory(const Run& run);

  // The number of rows, in all runs, that precede the range.
  int64_t preceding_row_count() const { return preceding_row_count_; }

  // Calls `visit(row)` for each row in key order. `row.common_prefix_size` is a lower bound.
  template <class Visit>
  void ForEachRow(Visit visit) {
    uint64_t runner_up_code = 0;  // 0 if unknown.
    while (winner_.code != kEndCode) {
      RunCursor& cursor = cursors_[winner_.cursor_index];
      cursor.set_common_prefix_size(GetCodeOffset(winner_.code));
      visit(cursor.row());
      cursor.Advance();
      TreeEntry next = {cursor.is_done() ? kEndCode : MakeCode(cursor.row(), cursor.row().common_prefix_size),
                        winner_.cursor_index};
      if (next.code >= runner_up_code) {
        const size_t first_node = (cursors_.size() + next.cursor_index) / 2;
        for (size_t node = first_node; node > 0; node /= 2) CompareAndSwap(next, losers_[node]);
        // A run that wins twice tends to keep winning, and then needs only a comparison with the runner-up.
        runner_up_code = 0;
        if (next.cursor_index == winner_.cursor_index) {
          runner_up_code = kEndCode;
          for (size_t node = first_node; node > 0; node /= 2)
            runner_up_code = std::min(runner_up_code, losers_[node].code);
        }
      }
      winner_ = next;
    }
  }

 private:
  struct TreeEntry {
    uint64_t code;
    uint64_t cursor_index;
  };
  static constexpr uint64_t kEndCode = UINT64_MAX;
  static constexpr uint32_t kMaxOffset = UINT32_MAX - 1;

  // Lower codes sort first: the key with the longer common prefix, and then the key with the lower word.
  static uint64_t MakeCode(const Row& row, uint32_t prefix_size) {
    assert(prefix_size <= row.key_size);  // The word may extend into the padding.
    const uint32_t offset = prefix_size & ~3U;
    return uint64_t{kMaxOffset - offset} << 32 | ToBigEndian(LoadUnaligned<uint32_t>(row.key + offset));
  }
  static uint32_t GetCodeOffset(uint64_t code) { return kMaxOffset - (code >> 32); }

  // Leaves the winner in `a` and the loser in `b`.
  void CompareAndSwap(TreeEntry& a, TreeEntry& b) const {
    if (a.code == b.code) [[unlikely]] {
      if (a.code != kEndCode) BreakTie(a, b);
      return;
    }
    // The outcome is unpredictable, so the swap is branchless.
    const uint64_t swap_mask = -static_cast<uint64_t>(b.code < a.code);
    const uint64_t code_difference = (a.code ^ b.code) & swap_mask;
    const uint64_t index_difference = (a.cursor_index ^ b.cursor_index) & swap_mask;
    a = {a.code ^ code_difference, a.cursor_index ^ index_difference};
    b = {b.code ^ code_difference, b.cursor_index ^ index_difference};
  }

  // Compares the keys after their equal codes, and recomputes the loser's code relative to the winner.
  void BreakTie(TreeEntry& a, TreeEntry& b) const {
    const Row& first = cursors_[a.cursor_index].row();
    const Row& second = cursors_[b.cursor_index].row();
    uint32_t prefix_size = GetCodeOffset(a.code) + sizeof(uint32_t);
    // Keys are distinct and prefix-free, so they differ before either ends.
    prefix_size += CountCommonPrefix(first.key + prefix_size, second.key + prefix_size, UINT32_MAX);
    assert(prefix_size < std::min(first.key_size, second.key_size));
    const bool should_swap = second.key[prefix_size] < first.key[prefix_size];
    if (should_swap) std::swap(a.cursor_index, b.cursor_index);
    b.code = MakeCode(should_swap ? first : second, prefix_size);
  }

  TreeEntry BuildLoserTree(size_t node);

  std::vector<RunCursor> cursors_;
  std::vector<TreeEntry> losers_;
  TreeEntry winner_ = {kEndCode, 0};
  int64_t preceding_row_count_ = 0;
};

}  // namespace hivize
