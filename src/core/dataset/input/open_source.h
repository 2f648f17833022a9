#pragma once

#include <memory>
#include <vector>

#include "core/format/csv/csv_source.h"

namespace hivize {

// Opens any mix of Parquet and text files as one table. KEY=VALUE directories above a file become columns. A
// column in `options.declared` may have incompatible types in different files; the caller casts it.
std::unique_ptr<Source> OpenSource(const std::vector<InputFile>& files, const CsvOptions& options);

}  // namespace hivize
