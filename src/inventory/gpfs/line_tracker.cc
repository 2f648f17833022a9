#include "inventory/gpfs/line_tracker.h"

#include "core/base/string_util.h"

namespace hivize {
namespace {

struct LineCounts {
  int64_t row_count = 0;
  int64_t bad_line_count = 0;

  // A bad line may or may not have been a row.
  bool IsConsistentWith(__int128 declared_row_count) const {
    return declared_row_count >= row_count && declared_row_count <= row_count + bad_line_count;
  }
};

// Chunks may be given in any order, in which case only the totals can match.
bool AreTotalsConsistent(const std::deque<LineTracker::SplitState>& splits) {
  LineCounts total;
  __int128 declared_row_count = 0;
  for (const LineTracker::SplitState& split : splits) {
    total.row_count += split.row_count;
    for (const LineTracker::Diagnostic& diagnostic : split.diagnostics) {
      declared_row_count += diagnostic.declared_row_count;
      total.bad_line_count += diagnostic.problem.empty() ? 0 : 1;
    }
  }
  return total.IsConsistentWith(declared_row_count);
}

}  // namespace

void LineTracker::SplitState::AddEndComment(std::string_view text, int64_t declared_row_count) {
  diagnostics.push_back({line_count, row_count, std::string(text), "", declared_row_count});
}

LineTracker::SplitState& LineTracker::OpenSplit(size_t file_index) {
  const std::lock_guard lock(mutex_);
  ++open_split_count_;
  return splits_.emplace_back(SplitState{file_index});
}

void LineTracker::SkipBadLine(SplitState& split, int64_t offset, std::string_view text, std::string problem) {
  if (++bad_line_count_ > max_bad_lines_) {
    FailOnBadLine(files_[split.file_index].FormatLocation(offset), problem + ": " + QuoteValue(text));
  }
  split.diagnostics.push_back({split.line_count, split.row_count, std::string(text), std::move(problem)});
}

void LineTracker::CloseSplit() {
  const std::lock_guard lock(mutex_);
  if (--open_split_count_ == 0 && has_all_splits_) ValidateRowCounts();
}

void LineTracker::MarkAllSplitsOpened() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(has_all_splits_, true) && open_split_count_ == 0) ValidateRowCounts();
}

void LineTracker::ValidateRowCounts() {
  const bool are_totals_consistent = AreTotalsConsistent(splits_);
  std::vector<int64_t> preceding_line_counts(files_.size());
  LineCounts since_end_comment;
  for (SplitState& split : splits_) {
    int64_t counted_row_count = 0;
    for (Diagnostic& diagnostic : std::exchange(split.diagnostics, {})) {
      since_end_comment.row_count +=
          diagnostic.preceding_row_count - std::exchange(counted_row_count, diagnostic.preceding_row_count);
      const std::string location = fmt::format("{}, line {}", files_[split.file_index].input.name,
                                               preceding_line_counts[split.file_index] + diagnostic.line);
      if (diagnostic.problem.empty()) {
        const LineCounts count = std::exchange(since_end_comment, {});
        if (are_totals_consistent || count.IsConsistentWith(diagnostic.declared_row_count)) continue;
        diagnostic.problem = fmt::format(
            "the log should have {} but has {}, so it is truncated, modified or missing chunks",
            FormatCount(diagnostic.declared_row_count, "row", "rows"), FormatCount(count.row_count));
        if (++bad_line_count_ > max_bad_lines_) FailOnBadLine(location, diagnostic.problem);
      } else {
        ++since_end_comment.bad_line_count;
      }
      bad_lines_.push_back(fmt::format("{}: {}: {}", location, diagnostic.problem, diagnostic.text));
    }
    since_end_comment.row_count += split.row_count - counted_row_count;
    preceding_line_counts[split.file_index] += split.line_count;
  }
}

void LineTracker::FailOnBadLine(std::string_view location, std::string_view problem) const {
  if (max_bad_lines_ == 0) Fail("{}: {}; [[max_bad_lines]] N skips up to N bad lines", location, problem);
  Fail("{}: {}; the number of bad lines exceeds [[max_bad_lines]] {}", location, problem, max_bad_lines_);
}

}  // namespace hivize
