#pragma once

#include "core/convert/partition_decisions.h"
#include "core/dataset/commit/staging_directory.h"
#include "core/dataset/input/file_version.h"
#include "inventory/convert/scan.h"

namespace hivize {

// Converts `tlds` of `scan`, or all tlds if `tlds` is empty, in this process. `options` come from
// MakeScanOptions, and with `should_keep` determine how existing partitions are handled. Commits nothing if
// the files of `scan` differ from `versions` once they are read.
InventoryResult ConvertScan(const Scan& scan, const InputVersions& versions,
                            const std::vector<std::string>& tlds, const ConversionOptions& options,
                            const KeepPredicate& should_keep, StagingDirectory& staging);

}  // namespace hivize
