#pragma once

#include <string>

#include "core/base/error.h"

namespace hivize {

// A file to read, and its name in messages. `path` and `name` differ for a spooled pipe.
struct InputFile {
  fs::path path;
  std::string name;
};

}  // namespace hivize
