#pragma once

#include "inventory/convert/scan.h"

namespace hivize {

// Wraps `source` so that schema() throws for a column that the dataset of `metadata` lacks. Such columns are
// omitted if `scan.drop_new_columns` is set, and otherwise kept if `scan.allow_schema_change` is set.
std::unique_ptr<Source> CheckNewColumns(std::unique_ptr<Source> source, const Scan& scan,
                                        const std::optional<DatasetMetadata>& metadata);

}  // namespace hivize
