#include "core/types/time_zone.h"

#include <charconv>
#include <cstdint>
#include <memory>
#include <stdexcept>

namespace hivize {

std::optional<TimeZone> TimeZone::Find(std::string_view name) {
  TimeZone zone;
  if (name == "UTC" || name == "Z") return zone;
  const std::string_view offset = name.substr(name.starts_with("UTC") || name.starts_with("GMT") ? 3 : 0);
  if (offset.starts_with('+') || offset.starts_with('-')) {
    uint8_t hours = 0;
    uint8_t minutes = 0;
    const char* const end = std::to_address(offset.end());
    std::from_chars_result parsed = std::from_chars(std::to_address(offset.begin() + 1), end, hours);
    if (parsed.ptr != end && *parsed.ptr == ':') parsed = std::from_chars(parsed.ptr + 1, end, minutes);
    if (parsed.ec != std::errc() || parsed.ptr != end || hours > 23 || minutes > 59) return std::nullopt;
    zone.fixed_offset_ = std::chrono::minutes((hours * 60 + minutes) * (offset[0] == '-' ? -1 : 1));
    return zone;
  }
  try {
    zone.zone_ = std::chrono::locate_zone(name);
    return zone;
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

std::chrono::seconds TimeZone::GetOffset(std::chrono::sys_seconds time) const {
  return zone_ != nullptr ? zone_->get_info(time).offset : fixed_offset_;
}

std::chrono::seconds TimeZone::GetOffset(std::chrono::local_seconds time) const {
  if (zone_ == nullptr) return fixed_offset_;
  const std::chrono::local_info info = zone_->get_info(time);
  return (info.result == std::chrono::local_info::ambiguous ? info.second : info.first).offset;
}

}  // namespace hivize
