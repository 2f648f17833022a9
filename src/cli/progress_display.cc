#include "cli/progress_display.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <indicators/progress_bar.hpp>
#include <iostream>

#include "cli/console.h"
#include "core/base/string_util.h"

namespace hivize {
namespace {

constexpr std::chrono::milliseconds kFrameInterval(100);
constexpr std::chrono::seconds kLogInterval(10);
constexpr int kTextWidth = 62;

std::string FormatDuration(double seconds) {
  const auto whole_seconds = static_cast<int64_t>(std::ceil(seconds));
  if (whole_seconds < 3600) return fmt::format("{}:{:02}", whole_seconds / 60, whole_seconds % 60);
  return fmt::format("{}:{:02}:{:02}", whole_seconds / 3600, whole_seconds / 60 % 60, whole_seconds % 60);
}

}  // namespace

ProgressDisplay::ProgressDisplay() {
  winsize terminal{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) != 0) {
    next_update_ = start_ + kLogInterval;
    return;
  }
  namespace option = indicators::option;
  bar_ = std::make_unique<indicators::ProgressBar>(
      option::BarWidth{std::clamp(terminal.ws_col - kTextWidth - 10, 8, 40)}, option::ShowPercentage{true},
      option::Stream{std::cerr});
}

ProgressDisplay::~ProgressDisplay() {
  if (bar_) std::cerr << "\r\033[K" << std::flush;
}

void ProgressDisplay::Update(const Progress& progress) {
  const Clock::time_point now = Clock::now();
  if (std::exchange(step_, progress.step) != progress.step) step_start_ = now;
  if (now < next_update_ || progress.rows == 0) return;
  next_update_ = now + (bar_ ? Clock::duration(kFrameInterval) : kLogInterval);

  const auto seconds_since = [&](Clock::time_point time_point) {
    return std::chrono::duration<double>(now - time_point).count();
  };
  const double rate = static_cast<double>(progress.rows) / std::max(seconds_since(step_start_), 1e-3);
  const std::string text = fmt::format(
      "{} {} rows, {} rows/s, {} left", progress.step == Progress::Step::kReading ? "read" : "wrote",
      FormatCount(progress.rows), FormatCount(static_cast<int64_t>(rate)),
      progress.fraction > 0 ? FormatDuration(seconds_since(start_) * (1 / progress.fraction - 1)) : "-:--");
  // At 100% the bar would end its line, although the commit is still pending.
  const auto percent = std::min<size_t>(99, static_cast<size_t>(100 * progress.fraction));
  if (bar_) {
    bar_->set_option(indicators::option::PostfixText{text + "\033[K"});
    bar_->set_progress(percent);
  } else {
    PrintDiagnostic("{}%: {}\n", percent, text);
  }
}

}  // namespace hivize
