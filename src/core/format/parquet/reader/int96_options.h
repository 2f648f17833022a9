#pragma once

#include <map>
#include <set>
#include <string>

#include "core/format/parquet/reader/parquet_reader.h"

namespace hivize {

// Specifies how to read legacy INT96 timestamps without changing any value. Arrow's default, nanoseconds,
// silently overflows outside the years 1677 to 2262, and Spark tables often contain 9999-12-31.
struct Int96ReadOptions {
  bool as_microseconds = false;
  // Columns that no timestamp unit can represent, such as those that overflowed in their writer. Their values
  // are passed through as 12 opaque bytes.
  std::set<std::string> opaque_columns;
  // Maps each column with sub-microsecond digits to whether it is flat. PreserveNanoseconds clears the map.
  std::map<std::string, bool> nanosecond_columns;

  bool operator==(const Int96ReadOptions&) const = default;

  // Scans the INT96 columns of `file`, and updates these options so that they also preserve its values.
  void UpdateFromFile(const ParquetReader& file);
  void UpdateFromChunk(const ColumnChunkRef& chunk);

  // Adds the columns that `as_microseconds` would truncate to `opaque_columns`, and throws if one is nested.
  // Call it after the last UpdateFromFile.
  void PreserveNanoseconds();

  // Changes the type of `opaque_columns` in `schema` to FIXED_LEN_BYTE_ARRAY, which has the same page layout.
  void RetypeOpaqueColumns(parquet::SchemaDescriptor& schema) const;
};

}  // namespace hivize
