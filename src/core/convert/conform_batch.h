#pragma once

#include <arrow/type_fwd.h>

#include "core/convert/plan_conversion.h"

// These functions convert a source's batch to the types of `plan`, in the layouts that CoerceColumn returns.
// They throw if a value would change.
namespace hivize {

arrow::ArrayVector ComputeKeyColumns(const ConversionPlan& plan, const arrow::RecordBatch& batch,
                                     arrow::MemoryPool& pool);

// `keys` is the result of ComputeKeyColumns for `batch`.
arrow::ArrayVector ComputeFileColumns(const ConversionPlan& plan, const arrow::RecordBatch& batch,
                                      const arrow::ArrayVector& keys, arrow::MemoryPool& pool);

// Returns the file columns for a `batch` from a file of the existing dataset.
arrow::ArrayVector ConformExistingRows(const ConversionPlan& plan, const arrow::RecordBatch& batch,
                                       arrow::MemoryPool& pool);

}  // namespace hivize
