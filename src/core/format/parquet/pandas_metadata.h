#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <optional>
#include <string>

#include "core/types/field_annotations.h"

// The footer entry `pandas`, which defines nullable dtypes, fastparquet's time zones and range indexes.
namespace hivize {

inline constexpr const char* kPandasKey = "pandas";

// A named pandas RangeIndex: a column whose values, `start + step * row_index`, exist only in the footer.
struct RangeIndex {
  FieldPtr field;
  int64_t start = 0;
  int64_t step = 1;
};

// Whether `field` is the field of a RangeIndex.
bool IsRangeIndex(const arrow::Field& field);

// Whether `field` is a timedelta that fastparquet has stored as a TIME.
bool IsFastparquetTimedelta(const arrow::Field& field);

// Annotates `fields` with the dtypes of `entry`, and returns the file's named range index, if it has one.
// Time zones and ordered categories change the fields' types, unless `has_arrow_schema` says that the file's
// Arrow schema is authoritative. Throws if a time zone is unknown.
std::optional<RangeIndex> ReadPandasMetadata(const std::string& entry, int64_t row_count,
                                             bool has_arrow_schema, arrow::FieldVector& fields);

// Returns the entry for a file with `fields`, or an empty string if their Arrow types imply all dtypes.
std::string BuildPandasMetadata(const arrow::FieldVector& fields);

// Returns `field` with UTC in place of a fixed offset that came from a pandas entry. Polars cannot open an
// Arrow schema with an offset such as +05:30, so only the pandas entry records it.
FieldPtr RemovePandasOffset(const FieldPtr& field);

}  // namespace hivize
