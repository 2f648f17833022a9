#pragma once

#include <chrono>
#include <map>
#include <string>
#include <string_view>

namespace hivize::hiveql {

// Replaces each whole-word @name outside comments with its value, escaped if it is in quotes or backticks.
// Replaces $utc_date and $utc_time, also within values, with `now` as YYYY-MM-DD and HH:MM. Throws if an
// undefined @name remains outside quotes and comments.
std::string SubstituteParameters(std::string_view script,
                                 const std::map<std::string, std::string>& parameters,
                                 std::chrono::system_clock::time_point now);

}  // namespace hivize::hiveql
