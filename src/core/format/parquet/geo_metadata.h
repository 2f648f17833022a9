#pragma once

#include <arrow/type_fwd.h>

#include <string>

// The footer entry `geo` of GeoParquet: the encoding and coordinate reference system of geometry columns.
namespace hivize {

inline constexpr const char* kGeoKey = "geo";

// Whether a `geo` entry lists `field`.
bool IsGeoParquetColumn(const arrow::Field& field);

// Annotates the geometry columns that `entry` lists. Returns false if `entry` is not GeoParquet metadata.
bool ReadGeoMetadata(const std::string& entry, arrow::FieldVector& fields);

// Returns the entry for a file with `fields`, or an empty string if none is a geometry column. It has no
// `bbox`, since the extent of the input is not that of a partition.
std::string BuildGeoMetadata(const arrow::FieldVector& fields);

}  // namespace hivize
