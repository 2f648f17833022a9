#pragma once

#include <cstdint>
#include <string>

#include "core/base/error.h"

namespace hivize {

// Runs task `task_index` of the array `array_name` in the plan, and records its result. Idempotent.
void RunTask(const fs::path& plan_directory, const std::string& array_name, int64_t task_index);

}  // namespace hivize
