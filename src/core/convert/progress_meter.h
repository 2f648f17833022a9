#pragma once

#include <functional>
#include <mutex>

#include "hivize/convert.h"

namespace hivize {

// Sums the progress of all workers in one step, and passes it to `on_progress` if that is set. Thread-safe.
class ProgressMeter {
 public:
  // `total_work` may have any unit; Advance uses the same.
  ProgressMeter(std::function<void(const Progress&)> on_progress, Progress::Step step, int64_t total_work)
      : on_progress_(std::move(on_progress)), progress_{.step = step}, total_work_(total_work) {
    Advance(0, 0);
  }

  void Advance(int64_t row_count, int64_t work) {
    if (!on_progress_) return;
    const std::lock_guard lock(mutex_);
    progress_.rows += row_count;
    work_ += work;
    // Reading and writing take about equally long.
    const double step_fraction =
        total_work_ > work_ ? static_cast<double>(work_) / static_cast<double>(total_work_) : 1;
    progress_.fraction = (progress_.step == Progress::Step::kWriting ? 0.5 : 0) + step_fraction / 2;
    on_progress_(progress_);
  }

 private:
  std::function<void(const Progress&)> on_progress_;
  std::mutex mutex_;
  Progress progress_;
  int64_t total_work_;
  int64_t work_ = 0;
};

}  // namespace hivize
