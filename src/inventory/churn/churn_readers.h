#pragma once

#include "core/io/read_access.h"
#include "hivize/report.h"

namespace hivize {

// Returns ScanCatalog::FindReaders for the scans that `request` reads. Throws if `request` is invalid.
Readers FindScanReaders(const ChurnRequest& request, const fs::path& output);

}  // namespace hivize
