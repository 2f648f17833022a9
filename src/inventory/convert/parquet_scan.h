#pragma once

#include "inventory/convert/scan.h"

namespace hivize {

// Opens the Parquet files of `scan`. Derives the `tld` column if they lack it, and removes an `acq` column
// that only repeats the partition key. `dataset_schema` is that of the destination, or null. If `only_tld` is
// set, batches may lack all other columns.
std::unique_ptr<Source> OpenParquetScan(const Scan& scan, const arrow::Schema* dataset_schema, bool only_tld);

// Returns paths from the start of a few of `files`, for SuggestRoot.
std::vector<std::string> SampleParquetPaths(const std::vector<InputFile>& files);

}  // namespace hivize
