#pragma once

#include "core/format/parquet/reader/parquet_reader.h"

namespace hivize {

// Returns the schema of `file` with MarkAllNull applied to each column that has only NULL values. A column
// without conclusive statistics stays unmarked, unless `reads_pages` allows reading it up to its first value.
SchemaPtr MarkAllNullColumns(const ParquetReader& file, bool reads_pages);

}  // namespace hivize
