#include "jobs/runner/trigger.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <deque>
#include <iterator>
#include <sstream>

#include "core/base/error.h"
#include "core/base/string_util.h"
#include "jobs/stage/stage.h"

namespace hivize {
namespace {

using namespace std::chrono;

struct TriggerUnit {
  std::string_view singular;
  std::string_view plural;
  Trigger::Kind kind;
  int max_number;
};

constexpr std::array kTriggerUnits = {
    TriggerUnit{"hour", "hours", Trigger::Kind::kHours, 100'000},
    TriggerUnit{"day", "days", Trigger::Kind::kDays, 10'000},
    TriggerUnit{"day_of_month", "days_of_month", Trigger::Kind::kDayOfMonth, 31},
    TriggerUnit{"day_of_week", "days_of_week", Trigger::Kind::kDayOfWeek, 7},
};

[[noreturn]] void FailForTriggerSyntax() {
  Fail(
      "expected `once`, `after JOB`, or a schedule such as `every 2 hours`, `every 1 day after 04:30`, "
      "`every 1 day_of_month` or `every 2 day_of_week`");
}

std::deque<std::string> SplitTriggerWords(std::string_view text) {
  std::string spaced = ToLowercase(text);
  std::ranges::replace(spaced, '.', ' ');
  std::istringstream stream(spaced);
  return {std::istream_iterator<std::string>(stream), {}};
}

minutes ParseTriggerOffset(std::string_view text, Trigger::Kind kind) {
  const size_t colon = text.find(':');
  const std::optional<int> minute = ParseDigits(text.substr(colon + 1));
  const std::string_view hour_text = colon == text.npos ? "" : text.substr(0, colon);
  const std::optional<int> hour = ParseDigits(hour_text);
  const bool is_minute_valid = minute && *minute <= 59;
  if (kind == Trigger::Kind::kHours) {
    if (is_minute_valid && (hour_text.empty() || hour == 0)) return minutes(*minute);
    Fail("an hourly trigger requires a minute, from `after 00` to `after 59`");
  }
  if (is_minute_valid && hour && *hour <= 23) return hours(*hour) + minutes(*minute);
  Fail("a daily trigger requires a time, from `after 00:00` to `after 23:59`");
}

// Returns the first time after `time` that is `offset` past the start of a Period.
template <class Period>
UtcTime GetNextOffsetTime(UtcTime time, minutes offset) {
  return floor<Period>(time - offset) + Period(1) + offset;
}

template <class Period>
UtcTime GetIntervalEnd(const Trigger& trigger, UtcTime last_success) {
  if (!trigger.offset) return last_success + Period(trigger.number) - kClockTolerance;
  return GetNextOffsetTime<Period>(last_success + Period(trigger.number - 1), *trigger.offset);
}

// Returns whether `day` matches `trigger`. In a shorter month, the last day matches.
bool IsTriggerDay(const Trigger& trigger, sys_days day) {
  if (trigger.kind == Trigger::Kind::kDayOfWeek) return weekday(day) == Sunday + days(trigger.number - 1);
  const year_month_day date(day);
  return date.day() == std::min(std::chrono::day(trigger.number), (date.year() / date.month() / last).day());
}

}  // namespace

Trigger ParseTrigger(std::string_view text) {
  using enum Trigger::Kind;
  text = TrimWhitespace(text);
  std::deque<std::string> words = SplitTriggerWords(text);
  const auto accept = [&](std::string_view word) {
    const bool is_next = !words.empty() && words.front() == word;
    if (is_next) words.pop_front();
    return is_next;
  };
  if (words.size() == 1 && accept("once")) return {};
  if (words.size() > 1 && accept("after")) {
    // Preserve dots within the job name.
    return {kAfterJob,
            std::string(text.substr(text.find_first_not_of(". \t\r\n", text.find_first_of("rR") + 1)))};
  }
  accept("every");
  const std::optional<int> number = words.empty() ? std::nullopt : ParseDigits(words.front());
  if (number) words.pop_front();
  const auto* unit = std::ranges::find_if(kTriggerUnits, [&](const TriggerUnit& candidate) {
    return accept(candidate.singular) || accept(candidate.plural) ||
           accept(std::string(candidate.singular) + "s");
  });
  if (unit == kTriggerUnits.end()) FailForTriggerSyntax();
  Trigger trigger{.kind = unit->kind, .number = number.value_or(1)};
  const bool is_calendar_day = trigger.kind == kDayOfMonth || trigger.kind == kDayOfWeek;
  if (trigger.number < 1 || trigger.number > unit->max_number || (is_calendar_day && !number)) {
    Fail("{} must be preceded by a number from 1 to {}", unit->singular, FormatCount(unit->max_number));
  }
  if (words.empty()) return trigger;
  if (words.size() != 2 || !accept("after")) FailForTriggerSyntax();
  trigger.offset = ParseTriggerOffset(words.front(), trigger.kind);
  return trigger;
}

UtcTime ComputeDueTime(const Trigger& trigger, std::optional<UtcTime> last_success, UtcTime now) {
  using enum Trigger::Kind;
  assert(trigger.kind != kOnce && trigger.kind != kAfterJob);
  // Ignore a success in the future, so that a clock that was once set too far ahead does not block the job.
  const bool has_run = last_success && *last_success <= now + kClockTolerance;
  if (trigger.kind == kHours) return has_run ? GetIntervalEnd<hours>(trigger, *last_success) : now;
  if (trigger.kind == kDays) return has_run ? GetIntervalEnd<days>(trigger, *last_success) : now;
  UtcTime due_time =
      GetNextOffsetTime<days>(has_run ? *last_success : floor<days>(now) - 1s, trigger.offset.value_or(0min));
  while (!IsTriggerDay(trigger, floor<days>(due_time))) due_time += days(1);
  return due_time;
}

}  // namespace hivize
