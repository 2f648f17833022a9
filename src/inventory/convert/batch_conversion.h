#pragma once

#include "inventory/convert/scan.h"

namespace hivize {

// Plans `request`. Unless it is a dry run, submits the jobs, and waits for them if `request.wait` is set.
InventoryResult RunBatchConversion(const InventoryRequest& request);

}  // namespace hivize
