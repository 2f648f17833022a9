#pragma once

#include <memory>
#include <vector>

#include "core/io/input_file.h"
#include "core/source/source.h"
#include "core/types/column_spec.h"

namespace hivize {

// Opens `files` as one table, with one or more splits for each row group. Reads all footers immediately, and
// afterwards keeps only the files open that are being read. The schema has the types of `declared_columns`,
// but the batches have the files' own types.
std::unique_ptr<Source> OpenParquetSource(std::vector<InputFile> files,
                                          std::vector<ColumnSpec> declared_columns = {});

}  // namespace hivize
