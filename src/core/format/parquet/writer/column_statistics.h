#pragma once

#include <parquet/schema.h>

#include <cstdint>
#include <optional>
#include <string>

namespace hivize {

struct EncodedColumnChunk;

// The statistics of one Parquet leaf column over all row groups of a file.
struct ColumnStatistics {
  // PLAIN-encoded values, as in a Parquet footer.
  struct Bounds {
    std::string min;
    std::string max;
  };

  // Adds a `chunk` of the leaf column `column`.
  void AddChunk(const parquet::ColumnDescriptor& column, const EncodedColumnChunk& chunk);

  int64_t value_count = 0;  // Includes NULLs.
  std::optional<int64_t> null_count = 0;
  // Exact. Empty if all values are NULL, or if the footer omits the bounds of a chunk that has values.
  std::optional<Bounds> bounds;
};

}  // namespace hivize
