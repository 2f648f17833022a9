#pragma once

#include <span>
#include <string>
#include <unordered_set>

#include "core/base/error.h"

// Detects Delta, Iceberg, Hudi, Hive ACID, Spark streaming and Databricks output. Their metadata selects the
// valid data files, so a directory listing returns wrong rows, and added files are not part of the table.
namespace hivize {

// Throws if `entry`, from a directory listing, is a table format's marker. Does no I/O for other names.
void RejectTableMarker(const fs::path& entry);

// Throws if the Databricks commit markers among `names`, the entries of `directory`, show that it contains
// uncommitted or removed data files.
void RejectUncommittedFiles(const fs::path& directory, std::span<const std::string> names);

// Checks paths and their ancestors for table markers, each directory once.
class TableFormatDetector {
 public:
  // Throws if `real_directory` is a table's root or is below one. It need not exist.
  void RejectTable(const fs::path& real_directory);

 private:
  std::unordered_set<std::string> checked_directories_;
};

// Throws if `path` is a URL, a table's root, or a file or directory below one. Ignores an empty `path`.
void RequirePlainLocation(const fs::path& path);

}  // namespace hivize
