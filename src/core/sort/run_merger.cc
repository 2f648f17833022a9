#include "core/sort/run_merger.h"

#include <algorithm>

#include "core/base/memory_budget.h"

namespace hivize {

RunCursor::RunCursor(const Run& run, const KeyRange& range, int64_t read_ahead_bytes, arrow::MemoryPool& pool)
    : key_(pool),
      fixed_(pool),
      variable_(pool),
      run_(&run),
      range_(&range),
      read_ahead_bytes_(read_ahead_bytes),
      next_block_(std::max<int64_t>(0, run.CountBlocksBefore(range.begin_key) - 1)),
      end_block_(run.CountBlocksBefore(range.end_key)),
      preceding_row_count_(run.blocks[next_block_].first_row_index),
      read_buffer_(pool) {
  key_.Reserve(256);
  variable_.Reserve(Run::kMaxShortVariableBytes);
  row_.fixed = fixed_.Resize(run.fixed_size);
  for (Advance(); !is_done_ && AsStringView(row_.key, row_.key_size) < range.begin_key; Advance())
    ++preceding_row_count_;
}

bool RunCursor::LoadBlocks() {
  if (next_block_ >= end_block_) return false;
  const Buffer<Run::Block>& blocks = run_->blocks;
  const int64_t offset = blocks[next_block_++].offset;
  // The last block is loaded separately, because only its rows must be compared with the range's end key.
  in_last_block_ = next_block_ == end_block_;
  while (next_block_ + 1 < end_block_ && blocks[next_block_ + 1].offset - offset <= read_ahead_bytes_) {
    ++next_block_;
  }
  const int64_t size = blocks[next_block_].offset - offset;
  if (run_->file) {
    read_buffer_.Reserve(size);
    position_ = read_buffer_.Resize(size);
    run_->file->ReadAt(offset, read_buffer_.span());
  } else {
    position_ = run_->memory->data() + offset;
  }
  end_ = position_ + size;
  return true;
}

// Allows for one block, the key of the current row, and the reallocation of either.
int64_t RunMerger::EstimateMergeMemory(const Run& run) {
  return run.max_block_bytes * (run.max_block_bytes > kMiB ? 3 : 2);
}

RunMerger::RunMerger(std::span<const Run> runs, const KeyRange& range, int64_t memory_bytes,
                     arrow::MemoryPool& pool) {
  const int64_t read_ahead_bytes =
      std::min<int64_t>(128 * kKiB, memory_bytes / 2 / std::max<int64_t>(1, std::ssize(runs)));
  cursors_.reserve(runs.size());
  for (const Run& run : runs) {
    preceding_row_count_ += cursors_.emplace_back(run, range, read_ahead_bytes, pool).preceding_row_count();
    if (cursors_.back().is_done()) cursors_.pop_back();
  }
  losers_.resize(cursors_.size());
  if (!cursors_.empty()) winner_ = BuildLoserTree(1);
}

RunMerger::TreeEntry RunMerger::BuildLoserTree(size_t node) {
  if (node >= cursors_.size()) {
    return {MakeCode(cursors_[node - cursors_.size()].row(), 0), node - cursors_.size()};
  }
  TreeEntry winner = BuildLoserTree(2 * node);
  losers_[node] = BuildLoserTree(2 * node + 1);
  CompareAndSwap(winner, losers_[node]);
  return winner;
}

}  // namespace hivize
