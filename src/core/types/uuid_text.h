#pragma once

#include <arrow/type_fwd.h>

#include <memory>

namespace hivize {

bool IsUuid(const arrow::DataType& type);

// Returns the canonical text of each UUID, such as 123e4567-e89b-12d3-a456-426614174000.
// Requires: `uuids` has the type fixed_size_binary(16).
std::shared_ptr<arrow::Array> FormatUuids(const arrow::Array& uuids, arrow::MemoryPool& pool);

}  // namespace hivize
