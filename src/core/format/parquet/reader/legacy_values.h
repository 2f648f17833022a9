#pragma once

#include <optional>
#include <string>

#include "core/format/parquet/reader/parquet_reader.h"

namespace hivize {

// Returns the name of a column of `file` with a date or timestamp that LegacyCalendar changes, and that a
// reader without rebasing therefore misreads. Reads pages only if `file` is in the legacy calendar, and then
// calls SetInt96Options on it.
std::optional<std::string> FindRebasedColumn(ParquetReader& file);

}  // namespace hivize
