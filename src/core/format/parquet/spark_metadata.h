#pragma once

#include <arrow/type_fwd.h>

#include <string>

// Spark's footer entries. Its schema defines types that Parquet does not record, such as intervals and ML
// vectors, and its version selects the calendar of dates and timestamps.
namespace hivize {

inline constexpr const char* kSparkSchemaKey = "org.apache.spark.sql.parquet.row.metadata";
inline constexpr const char* kSparkVersionKey = "org.apache.spark.version";

// From this version on, Spark reads all dates and timestamps of a file in the proleptic Gregorian calendar.
inline constexpr std::string_view kSparkGregorianVersion = "3.1.0";

// Annotates `fields` with the entries kSparkSchemaKey and kSparkVersionKey. Either may be empty.
void ReadSparkMetadata(const std::string& schema_entry, const std::string& version,
                       arrow::FieldVector& fields);

// Returns the value of kSparkVersionKey that a date or timestamp column from Spark needs, so that Spark 3
// reads its old values without an error. Returns an empty string for any other column.
std::string GetSparkVersion(const arrow::Field& field);

// Returns the schema entry for a file with `fields`, or an empty string if the Parquet schema implies it.
// Throws if a column needs the entry and another has a type that Spark lacks.
std::string BuildSparkSchema(const arrow::FieldVector& fields);

}  // namespace hivize
