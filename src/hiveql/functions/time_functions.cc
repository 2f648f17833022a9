// Date and time functions. The session time zone is always UTC.

#include <algorithm>
#include <cctype>

#include "core/base/error.h"
#include "core/base/string_util.h"
#include "hiveql/functions/cast.h"
#include "hiveql/functions/function.h"

namespace hivize::hiveql {
namespace {

constexpr std::string_view kDefaultTimePattern = "yyyy-MM-dd HH:mm:ss";

struct PatternField {
  std::string_view java;
  std::string_view strftime;
  std::string_view regex;  // Matches the field's text. Empty if strptime parses it differently from Java.
};

// One row for each letter, with a column for each supported width.
// clang-format off
constexpr PatternField kPatternFields[] = {
    {"y", "%Y"},               {"yy", "%y"},            {"yyyy", "%Y", R"(\d{4})"},
    {"M", "%-m", R"(\d\d?)"},  {"MM", "%m", R"(\d\d)"}, {"MMM", "%b", "[A-Za-z]{3}"}, {"MMMM", "%B", "[A-Za-z]+"},
    {"d", "%-d", R"(\d\d?)"},  {"dd", "%d", R"(\d\d)"},
    {"D", "%-j"},              {"DDD", "%j"},
    {"E", "%a"},               {"EE", "%a"},            {"EEE", "%a"},                {"EEEE", "%A"},
    {"H", "%-H", R"(\d\d?)"},  {"HH", "%H", R"(\d\d)"},
    {"h", "%-I", R"(\d\d?)"},  {"hh", "%I", R"(\d\d)"},
    {"m", "%-M", R"(\d\d?)"},  {"mm", "%M", R"(\d\d)"},
    {"s", "%-S", R"(\d\d?)"},  {"ss", "%S", R"(\d\d)"},
    {"SSS", "%g", R"(\d{3})"},
    {"a", "%p", "[AaPp][Mm]"}};
// clang-format on

// A Java date pattern, translated to a strftime format.
struct TimePattern {
  std::string format;
  std::string regex;        // Matches text in exactly this pattern.
  std::string loose_regex;  // Matches a prefix in this pattern, with numbers of any width.
  bool is_parsable = true;

  explicit TimePattern(std::string_view java) {
    bool in_quotes = false;
    for (size_t i = 0; i < java.size(); ++i) {
      const char c = java[i];
      if (c == '\'' && !java.substr(i).starts_with("''")) {
        in_quotes = !in_quotes;
      } else if (in_quotes || std::isalpha(static_cast<unsigned char>(c)) == 0) {
        AddText(c);
        if (c == '\'') ++i;
      } else {
        const std::string_view letters = java.substr(i, java.find_first_not_of(c, i) - i);
        AddField(letters, java);
        i += letters.size() - 1;
      }
    }
  }

  void AddText(char c) {
    format.append(c == '%' ? 2 : 1, c);
    const std::string literal =
        std::ispunct(static_cast<unsigned char>(c)) != 0 ? std::string{'\\', c} : std::string{c};
    regex += literal;
    loose_regex += literal;
  }

  void AddField(std::string_view letters, std::string_view java) {
    const auto* field = std::ranges::find(kPatternFields, letters, &PatternField::java);
    if (field == std::end(kPatternFields)) {
      Fail("unsupported field {} in date pattern {}; the default pattern is '{}'", QuoteValue(letters),
           QuoteValue(java), kDefaultTimePattern);
    }
    format += field->strftime;
    regex += field->regex;
    loose_regex += field->regex.starts_with('\\') ? R"(\s*\d+)" : field->regex;
    is_parsable &= !field->regex.empty();
  }
};

std::string GetTimePattern(const Call& call) {
  return call.size() > 1 ? *call[1].literal : std::string(kDefaultTimePattern);
}

// Implements date_format() and from_unixtime().
Value BuildDateFormat(const Call& call) {
  const Value time =
      call[0].IsTime() ? call[0] : MakeValue(GetTimestampType(), "make_timestamp($0 * 1000000)", {call[0]});
  const TimePattern pattern(GetTimePattern(call));
  return MakeValue(arrow::utf8(), "strftime($0, $1)", {time, MakeStringLiteral(pattern.format)});
}

Value BuildToUnixTime(const Call& call) {
  if (call[0].IsTime())
    return MakeValue(arrow::int64(), "epoch_us($0) // 1000000", {Cast(call[0], GetTimestampType())});
  const std::string java = GetTimePattern(call);
  const TimePattern pattern(java);
  const auto has = [&](std::string_view field) { return pattern.format.contains(field); };
  if (!pattern.is_parsable || !has("%Y") || (has("%I") || has("%-I")) != has("%p")) {
    Fail("unsupported parsing pattern {}; use yyyy, no E or D, and both or neither of h and a",
         QuoteValue(java));
  }
  // Hive versions disagree on such text.
  const std::string message =
      "a time that only partly matches " + java + " is unsupported; use its exact pattern";
  const Value time = MakeValue(
      GetTimestampType(),
      "CASE WHEN regexp_full_match($0, $1) THEN try_strptime($0, $2) WHEN regexp_matches($0, $3) THEN $4 END",
      {Cast(call[0], arrow::utf8()), MakeStringLiteral(pattern.regex), MakeStringLiteral(pattern.format),
       MakeStringLiteral("^" + pattern.loose_regex), MakeError(message, GetTimestampType())});
  return Cast(time, arrow::int64());
}

// Returns a constant, so that a condition on the current time can prune partitions.
Value BuildCurrentTime(const Call& call) {
  const auto since_epoch =
      std::chrono::floor<std::chrono::milliseconds>(call.context->now.time_since_epoch());
  Value now = MakeValue(GetTimestampType(), fmt::format("make_timestamp({}000)", since_epoch.count()));
  if (call.name == "current_timestamp") return now;
  return Cast(now, call.name == "current_date" ? arrow::date32() : arrow::int64());
}

// hour(), minute() and second() also accept a time of day without a date.
Value BuildTimeOfDayField(const Call& call) {
  const auto* add_date = "CASE WHEN $0 LIKE '__:__:__' THEN '1970-01-01 ' || $0 ELSE $0 END";
  const Value time = call[0].IsString() ? MakeValue(arrow::utf8(), add_date, {call[0]}) : call[0];
  return FormatCall(call, arrow::int32(), "$N($0)", Values{Cast(time, GetTimestampType())});
}

Value BuildTrunc(const Call& call) {
  const std::string unit = ToLowercase(*call[1].literal);
  std::string_view part;
  if (unit == "month" || unit == "mon" || unit == "mm") part = "month";
  if (unit == "year" || unit == "yyyy" || unit == "yy") part = "year";
  if (unit == "quarter" || unit == "q") part = "quarter";
  if (part.empty()) Fail("unsupported trunc() unit {}; use 'MM', 'Q' or 'YY'", call[1].sql);
  return MakeValue(arrow::utf8(), fmt::format("CAST(date_trunc('{}', $0) AS DATE)", part), {call[0]});
}

Value BuildNextDay(const Call& call) {
  const std::string name = ToLowercase(*call[1].literal);
  constexpr std::string_view kDays[] = {"sunday",   "monday", "tuesday", "wednesday",
                                        "thursday", "friday", "saturday"};
  const auto* day = std::ranges::find_if(kDays, [&](std::string_view full_name) {
    return name == full_name || name == full_name.substr(0, 2) || name == full_name.substr(0, 3);
  });
  if (day == std::end(kDays)) Fail("invalid day of the week {} in next_day()", call[1].sql);
  return FormatCall(call, arrow::utf8(),
                    fmt::format("$0 + CAST(({} - dayofweek($0)) % 7 + 1 AS INTEGER)", day - kDays + 6));
}

Value BuildMonthsBetween(const Call& call) {
  constexpr std::string_view kMonthsSql = R"(
    (year($0) - year($1)) * 12 + month($0) - month($1) +
    CASE WHEN day($0) = day($1) OR (day($0) = day(last_day($0)) AND day($1) = day(last_day($1))) THEN 0
    ELSE (date_diff('second', date_trunc('month', $0), $0) - date_diff('second', date_trunc('month', $1), $1))
      / (31 * 86400) END)";
  const Type& type = arrow::float64();
  return MakeValue(type, "round($0, 8)", {MakeValue(type, kMonthsSql, call.arguments)});
}

Value BuildTimeZoneConversion(const Call& call) {
  const std::string& zone = *call[1].literal;
  if (!zone.contains('/') && zone != "UTC" && zone != "GMT") {
    Fail("unsupported time zone {}; use a region name, such as 'America/Los_Angeles'", QuoteValue(zone));
  }
  if (call.name == "from_utc_timestamp")
    return MakeValue(GetTimestampType(), "timezone($1, timezone('UTC', $0))", call.arguments);
  // In an ambiguous hour Java uses the earlier instant, which has the previous day's offset.
  const Value first = {FormatSql("(timezone($1, $0 - to_hours(24)) + to_hours(24))", call.arguments)};
  return MakeValue(GetTimestampType(),
                   "timezone('UTC', CASE WHEN timezone($1, $2) = $0 THEN $2 ELSE timezone($1, $0) END)",
                   {call[0], call[1], first});
}

}  // namespace

constinit const OverloadTable kTimeFunctions = {
    {"current_date,current_timestamp,unix_timestamp", "", BuildCurrentTime},
    {"to_date", "D", 'D', "$0"},
    {"year,quarter,month,weekofyear", "D", 'i', "$N($0)"},
    {"day,dayofmonth", "D", 'i', "day($0)"},
    {"dayofweek", "D", 'i', "dayofweek($0) + 1"},
    {"hour,minute,second", "?", BuildTimeOfDayField},
    {"datediff", "DD", 'i', "$0 - $1"},
    {"date_add", "Di", 'D', "$0 + $1"},
    {"date_sub", "Di", 'D', "$0 - $1"},
    {"add_months", "Di", 's',
     "CAST(CASE WHEN $0 = last_day($0) THEN last_day($0 + to_months($1)) ELSE $0 + to_months($1) END AS "
     "DATE)"},
    {"last_day", "D", 's', "last_day($0)"},
    {"next_day", "Dk", BuildNextDay},
    {"trunc", "Dk", BuildTrunc},
    {"months_between", "TT", BuildMonthsBetween},
    {"date_format", "Tk", BuildDateFormat},
    {"from_unixtime", "l,lk", BuildDateFormat},
    {"unix_timestamp,to_unix_timestamp", "?,?k", BuildToUnixTime},
    {"from_utc_timestamp,to_utc_timestamp", "Tk", BuildTimeZoneConversion},
};

}  // namespace hivize::hiveql
