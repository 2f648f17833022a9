#pragma once

#include <arrow/type_fwd.h>

#include "hivize/report.h"

namespace hivize {

// Returns the schema of a churn table with one row per tld or, with `lists_files`, per changed file.
std::shared_ptr<arrow::Schema> MakeChurnSchema(bool lists_files);

// Runs Churn, and passes the rows of that table to `sink` in batches.
ChurnResult StreamChurnRows(const ChurnRequest& request, bool lists_files,
                            const std::function<void(const arrow::RecordBatch&)>& sink);

}  // namespace hivize
