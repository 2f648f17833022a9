#pragma once

#include <chrono>
#include <optional>
#include <string_view>

namespace hivize {

// A zone of the IANA database, or a fixed offset from UTC.
class TimeZone {
 public:
  // Accepts an IANA name, Z, or an offset such as +05:30, UTC+8 or GMT-03:00. Otherwise returns nullopt.
  static std::optional<TimeZone> Find(std::string_view name);

  std::chrono::seconds GetOffset(std::chrono::sys_seconds time) const;

  // A repeated local time has the later offset, and a skipped one the earlier offset.
  std::chrono::seconds GetOffset(std::chrono::local_seconds time) const;

 private:
  const std::chrono::time_zone* zone_ = nullptr;  // Null for a fixed offset.
  std::chrono::seconds fixed_offset_{0};
};

}  // namespace hivize
