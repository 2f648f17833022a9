#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace hivize::hiveql {

// Finds the first construct in `script` that makes a Hive or Spark client run a program, load code, access
// local files or run statements that cannot be inspected. Returns its name, such as "'!'" or "ADD JAR".
std::optional<std::string> FindShellEscape(std::string_view script);

}  // namespace hivize::hiveql
