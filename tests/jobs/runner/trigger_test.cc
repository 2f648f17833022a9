#include "jobs/runner/trigger.h"

#include "core/types/time_parser.h"
#include "jobs/runner/forecast.h"
#include "support.h"

namespace hivize {
namespace {

using namespace std::chrono;

UtcTime ParseUtcTime(const std::string& text) {
  return UtcTime(seconds(TimeFormat("").Parse(text).value().seconds));
}

std::string FormatDueTime(const std::string& trigger, const std::string& last, const std::string& now) {
  const UtcTime due =
      ComputeDueTime(ParseTrigger(trigger), last.empty() ? std::nullopt : std::optional(ParseUtcTime(last)),
                     ParseUtcTime(now));
  return due <= ParseUtcTime(now) ? "now" : FormatTime(due).substr(0, 16);
}

TEST(Trigger, ComputesTheNextDueTime) {
  const std::vector<std::array<std::string, 4>> cases = {
      {"every 1 day", "", "2024-03-04 05:00", "now"},
      {"every 1 day", "2024-03-04 05:00", "2024-03-05 04:57", "2024-03-05 04:58"},
      {"every 1 day", "2024-03-04 05:00", "2024-03-05 04:58", "now"},
      {"every 1 day", "2099-01-01", "2024-03-05", "now"},
      {"EVERY.3.Hours", "2024-03-04 05:00", "2024-03-04 06:00", "2024-03-04 07:58"},
      {"hour after :15", "2024-03-04 05:15", "2024-03-04 05:16", "2024-03-04 06:15"},
      {"2 hours after 15", "2024-03-04 05:14", "2024-03-04 05:16", "2024-03-04 06:15"},
      {"2 days after 4:30", "2024-03-04 04:31", "2024-03-05 12:00", "2024-03-06 04:30"},
      {"1 day after 23:00", "", "2024-03-04 01:00", "now"},
      {"1 day_of_week", "", "2024-03-04 01:00", "2024-03-10 00:00"},
      {"2 day_of_week after 06:00", "", "2024-03-04 05:59", "2024-03-04 06:00"},
      {"2 day_of_week after 06:00", "", "2024-03-04 23:59", "now"},
      {"7 days_of_week", "2024-02-01", "2024-03-04", "now"},
      {"31 day_of_month", "2024-01-31 00:05", "2024-02-02", "2024-02-29 00:00"},
      {"1 day_of_month", "2024-12-01", "2024-12-31 23:59", "2025-01-01 00:00"},
  };
  for (const auto& [trigger, last, now, due] : cases)
    EXPECT_EQ(FormatDueTime(trigger, last, now), due) << trigger;
}

TEST(Trigger, RejectsInvalidAndAmbiguousText) {
  for (const char* text : {"", "every", "after", "once more", "every 0 days", "every 1.5 hours",
                           "every -1 day", "every 5 minutes", "every 32 day_of_month", "every 8 day_of_week",
                           "day_of_week", "1 day after 24:00", "1 day after 4", "1 day after 4:30 pm",
                           "1 hour after 60", "1 hour after 04:30", "1 day at 04:30", "99999999999 days"}) {
    EXPECT_THROW(ParseTrigger(text), Error) << text;
  }
  EXPECT_EQ(ParseTrigger(" After. Load.v2 ").job, "Load.v2");
}

// Checks the manual's rules with a brute-force search backwards for the latest occurrence.
RC_GTEST_PROP(Trigger, MatchesABruteForceSearch, ()) {
  const auto generate_below = [](int end) { return *rc::gen::resize(100, rc::gen::inRange(0, end)); };
  const UtcTime now = ParseUtcTime("2023-01-01") + minutes(generate_below(2 * 365 * 1440));
  const UtcTime last = now - minutes(generate_below(*rc::gen::element(300, 5000, 60'000)));
  const std::string unit = *rc::gen::element<std::string>("hour", "day", "day_of_week", "day_of_month");
  const int number = 1 + generate_below(unit == "day_of_month" ? 28 : 7);
  const minutes period(unit == "hour" ? 60 : 1440);
  const int offset = generate_below(static_cast<int>(period.count()));
  const auto is_occurrence = [&](UtcTime time) {
    const sys_days date = floor<days>(time);
    return time.time_since_epoch() % period == minutes(offset) &&
           (unit != "day_of_week" || weekday(date).c_encoding() + 1 == number) &&
           (unit != "day_of_month" || year_month_day(date).day() == day(number));
  };
  UtcTime latest = now;
  while (!is_occurrence(latest)) latest -= 1min;
  if (!unit.starts_with("day_of")) latest -= (number - 1) * period;
  const Trigger trigger =
      ParseTrigger(fmt::format("every {} {} after {:02}:{:02}", number, unit, offset / 60, offset % 60));
  RC_ASSERT((ComputeDueTime(trigger, last, now) <= now) == (last < latest));
}

TEST(Forecast, BackoffDoublesUpToFourHours) {
  const Job job{.is_active = true, .trigger = ParseTrigger("every 1 day_of_month")};
  const UtcTime now = ParseUtcTime("2024-03-04");
  std::vector<int64_t> backoffs;
  for (const int failure_count : {1, 2, 3, 6, 7, 1000}) {
    const UtcTime due = *ForecastJob(job, {.failure_count = failure_count, .failure_time = now}, {}, now).due;
    backoffs.push_back(floor<minutes>(due + kClockTolerance - now).count());
  }
  EXPECT_THAT(backoffs, testing::ElementsAre(5, 10, 20, 160, 240, 240));
}

}  // namespace
}  // namespace hivize
