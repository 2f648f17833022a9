#pragma once

#include "batch/batch_plan.h"
#include "inventory/convert/scan.h"

namespace hivize {

// The batch plan for one scan. On disk, it identifies each partition by its tld.
struct InventoryPlan : BatchPlan {
  Scan scan;
  std::vector<std::string> command;  // The command line, without --tld, --replace and --no-clobber.
  bool was_replace = false;
  bool was_selective = false;

  // Returns the path of the partition of `tld`, exactly as the conversion names it.
  std::string FormatPartition(const std::string& tld) const;
};

InventoryPlan LoadInventoryPlan(const fs::path& directory);
void SaveInventoryPlan(const InventoryPlan& plan);

// The stored form of TaskResult::summary.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ConvertResult, rows, rows_skipped, leaves_written, leaves_replaced,
                                   leaves_skipped, files, bytes, spilled_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InventoryResult, converted, missing_tlds, bad_lines, bad_lines_file)

}  // namespace hivize
