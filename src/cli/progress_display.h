#pragma once

#include <chrono>
#include <memory>

#include "hivize/convert.h"

namespace indicators {
class ProgressBar;
}

namespace hivize {

// Shows progress on standard error: as a bar on a terminal, and otherwise as periodic log lines.
class ProgressDisplay {
 public:
  ProgressDisplay();
  // Erases the bar.
  ~ProgressDisplay();

  void Update(const Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;

  std::unique_ptr<indicators::ProgressBar> bar_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point step_start_ = start_;
  Clock::time_point next_update_;
  Progress::Step step_ = Progress::Step::kReading;
};

// Calls `run(request)` with a progress display, which is erased before this function returns.
template <class Request, class Run>
auto RunWithProgressDisplay(Request request, Run run) {
  ProgressDisplay display;
  request.on_progress = [&](const Progress& progress) { display.Update(progress); };
  return run(request);
}

}  // namespace hivize
