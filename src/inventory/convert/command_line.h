#pragma once

#include <string>
#include <vector>

#include "inventory/convert/scan.h"

namespace hivize {

// Returns the convert-to-hive command that resubmits `request` from any working directory, without --tld,
// --replace and --no-clobber.
std::vector<std::string> BuildCommandLine(const InventoryRequest& request, const Scan& scan);

}  // namespace hivize
