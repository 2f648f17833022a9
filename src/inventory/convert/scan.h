#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/convert/plan_conversion.h"
#include "core/dataset/input/input_files.h"
#include "hivize/inventory.h"
#include "inventory/gpfs/policy_log.h"

namespace hivize {

// The files of one scan, their metadata, and the options for reading them.
struct Scan {
  std::vector<InputFile> files;
  bool is_log = false;
  std::string acq;
  std::string root;  // Empty if it was not given and the input has a tld column.
  LogOptions log;
  bool allow_schema_change = false;
  bool drop_new_columns = false;
};

// Returns the keys `tld` and `acq`. Their names have the letter case of the keys of `dataset`.
std::vector<PartitionKeyField> GetInventoryKeys(const std::optional<DatasetMetadata>& dataset = std::nullopt);

// Finds the Parquet files or logs of `request`. Pipes are spooled into `spool_directory`.
InputFiles FindInventoryFiles(const InventoryRequest& request, const fs::path& spool_directory);

// Determines the format, date and root of `inputs`. Throws if the date or a required root is unknown.
Scan DescribeScan(const InventoryRequest& request, const InputFiles& inputs,
                  const std::optional<DatasetMetadata>& metadata);

// Opens the rows of `scan`, with a `tld` column. `dataset` is the destination, whose column names a log
// follows. If `only_tld` is set, Parquet batches may lack all other columns.
std::unique_ptr<Source> OpenScan(const Scan& scan,
                                 const std::optional<DatasetMetadata>& dataset = std::nullopt,
                                 bool only_tld = false);

// Throws for a scan without rows, so that a failed scan is not reported as converted.
[[noreturn]] void RejectEmptyScan(const Scan& scan);

// Throws for `tld_count` tlds of `scan` that already have data, the first of them in `first_directory`.
[[noreturn]] void RejectExistingTlds(const Scan& scan, int64_t tld_count, const fs::path& first_directory);

// Returns the options that convert `scan`, with IfExists::kError and without a `request_id`.
ConversionOptions MakeScanOptions(const Scan& scan, const fs::path& dataset_root, const WriteOptions& write);

}  // namespace hivize
