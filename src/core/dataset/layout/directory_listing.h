#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"

namespace hivize {

// The entries of one directory of a dataset. Each list has names in byte order.
struct DirectoryContents {
  std::vector<std::string> key_directories;
  std::vector<std::string> data_files;     // Parquet by extension or magic number; possibly corrupt.
  std::vector<std::string> markers;        // Auxiliary files of other writers; see IsMarker.
  std::vector<std::string> foreign_files;  // All other entries. They are never deleted.
};

// The name prefix of the temporary empty directories that hivize creates in a dataset.
inline constexpr std::string_view kProbePrefix = ".hivize-probe-";

// Markers that describe the data files, and become stale when the data files change.
inline constexpr std::array kSummaryFiles = {"_metadata", "_common_metadata", "._metadata.crc",
                                             "._common_metadata.crc"};

// Returns whether `name` is that of an auxiliary file, such as _SUCCESS or a checksum.
bool IsMarker(std::string_view name);
// Returns whether `path` has Parquet's extension or magic number.
bool IsParquetFile(const fs::path& path);

// Returns empty lists if `directory` does not exist. Throws if it contains a marker of table_format.h.
DirectoryContents ListDirectory(const fs::path& directory);

using DirectoryVisitor = std::function<bool(const fs::path&, const DirectoryContents&)>;

// Visits `root` and its KEY=VALUE directories, depth first in byte order. Returns false once `visit` does.
bool WalkDataset(const fs::path& root, const DirectoryVisitor& visit);

// Throws if the directory tree `root` contains a foreign file, and otherwise returns its partition count.
int64_t CheckDatasetIsRemovable(const fs::path& root);

}  // namespace hivize
