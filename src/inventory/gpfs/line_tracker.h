#pragma once

#include <algorithm>
#include <atomic>
#include <deque>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "inventory/gpfs/log_file.h"

namespace hivize {

// Tracks the lines of one pass over a log, whose splits finish in any order. Numbers the bad lines, enforces
// their limit, and validates the counts in "# end rows=N" comments. Thread-safe.
class LineTracker {
 public:
  // A bad line or an end comment.
  struct Diagnostic {
    int64_t line = 0;                 // Within the split, from 1.
    int64_t preceding_row_count = 0;  // Within the split.
    std::string text;
    std::string problem;  // Empty for an end comment.
    int64_t declared_row_count = 0;
  };

  // The counters of one split. Only its reader thread writes them, so they have their own cache line.
  struct alignas(64) SplitState {
    size_t file_index = 0;
    int64_t line_count = 0;
    int64_t row_count = 0;
    std::vector<Diagnostic> diagnostics;
    bool has_ambiguous_cr = false;  // A path ends in a CR that might be part of the line ending.

    // Records the last counted line, `text`, as an end comment.
    void AddEndComment(std::string_view text, int64_t declared_row_count);
  };

  // `files` must outlive the tracker.
  LineTracker(std::span<const LogFile> files, int64_t max_bad_lines)
      : files_(files), max_bad_lines_(max_bad_lines) {}

  // Returns the state for the next split in input order.
  SplitState& OpenSplit(size_t file_index);
  // Records the last counted line of `split`, at `offset` in its file, as bad. Throws if that exceeds
  // `max_bad_lines`.
  void SkipBadLine(SplitState& split, int64_t offset, std::string_view text, std::string problem);
  // Marks one split as read. The call to CloseSplit or MarkAllSplitsOpened that completes the pass validates
  // the row counts.
  void CloseSplit();
  void MarkAllSplitsOpened();

  // See PolicyLogSource::GetBadLines. Valid once the pass is complete.
  const std::vector<std::string>& bad_lines() const { return bad_lines_; }
  bool has_ambiguous_cr() const { return std::ranges::any_of(splits_, &SplitState::has_ambiguous_cr); }

 private:
  void ValidateRowCounts();
  [[noreturn]] void FailOnBadLine(std::string_view location, std::string_view problem) const;

  std::span<const LogFile> files_;
  int64_t max_bad_lines_;
  std::mutex mutex_;
  std::deque<SplitState> splits_;
  int64_t open_split_count_ = 0;
  bool has_all_splits_ = false;
  std::atomic<int64_t> bad_line_count_ = 0;
  std::vector<std::string> bad_lines_;
};

}  // namespace hivize
