#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "hivize/runner.h"

namespace hivize {

// Keeps a daily cron job that starts slightly earlier than the day before from skipping a day.
inline constexpr std::chrono::minutes kClockTolerance{2};

struct Trigger {
  enum class Kind { kOnce, kAfterJob, kHours, kDays, kDayOfMonth, kDayOfWeek };

  Kind kind = Kind::kOnce;
  std::string job;  // For kAfterJob.
  int number = 1;   // The interval in hours or days, or the day of the month or week.
  std::optional<std::chrono::minutes> offset;  // From the start of the hour or day.
};

Trigger ParseTrigger(std::string_view text);

// Returns the time from which the time-based `trigger` is due, which may be in the past. `last_success`
// is the start of the last successful run.
UtcTime ComputeDueTime(const Trigger& trigger, std::optional<UtcTime> last_success, UtcTime now);

}  // namespace hivize
