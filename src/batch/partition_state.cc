#include "batch/partition_state.h"

#include <algorithm>

#include "core/base/string_util.h"
#include "core/format/parquet/reader/parquet_reader.h"
#include "core/io/file.h"

namespace hivize {

bool IsPartitionComplete(const fs::path& root, const PartitionLocation& location) {
  return !location.files.empty() && std::ranges::all_of(location.files, [&](const std::string& file) {
    try {
      const ParquetReader reader(root / file);
      return true;
    } catch (const CorruptFileError&) {
      return false;
    }
  });
}

uint64_t ComputePartitionVersion(const fs::path& root, const PartitionLocation& location) {
  uint64_t version = 0;
  for (const std::string& file : location.files) {
    const auto status = StatIfExists(root / file);
    if (!status) continue;
    version = ComputeStableHash(
        fmt::format("{} {} {} {}", file, status->st_ino, status->st_size, status->st_mtim.tv_sec), version);
  }
  return version;
}

}  // namespace hivize
