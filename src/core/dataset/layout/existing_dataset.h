#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/base/error.h"
#include "core/format/parquet/hivize_metadata.h"

namespace hivize {

// The partition keys and schema of a dataset, read from its first readable file.
struct DatasetMetadata {
  fs::path file;
  HivizeMetadata footer;  // For a file of another writer, has only the key names.
  SchemaPtr schema;       // Null if no file is readable.
};

// Returns nothing if the dataset has no data files. Throws if `root` contains something other than a dataset.
// The ancestors of `root` are not checked; see RequirePlainLocation.
std::optional<DatasetMetadata> ReadDatasetMetadata(const fs::path& root);

// Throws if `directory`, the value of the option `option_name`, is inside `dataset`, or if either of them
// fails RequirePlainLocation. `directory` may be empty.
void CheckOutsideDataset(std::string_view option_name, const fs::path& directory, const fs::path& dataset);

// The location of an existing or new partition. Paths are relative to the dataset's root.
struct PartitionLocation {
  std::string directory;                       // Uses the existing name of each component that exists.
  std::vector<std::string> files;              // The existing data files.
  std::vector<std::string> alias_directories;  // Other directories whose names encode the same key values.
  int missing_component_count = 0;  // The number of trailing components of `directory` that do not exist.
  bool has_markers = false;
  bool has_foreign_files = false;
};

// Finds partitions by their key values, however a writer encoded the directory names. Lists each directory
// once, so it does not see names that other writers add later. Not thread-safe.
class PartitionFinder {
 public:
  PartitionFinder(fs::path root, std::vector<PartitionKeyField> keys)
      : root_(std::move(root)), keys_(std::move(keys)) {}

  // `name` is the partition's canonical path.
  PartitionLocation FindPartition(const std::string& name);

 private:
  // Returns the directories in `parent` whose canonical name is `name`.
  std::vector<fs::path> FindEquivalentDirectories(const fs::path& parent, const std::string& name,
                                                  const PartitionKeyField& key);

  fs::path root_;
  std::vector<PartitionKeyField> keys_;
  // Directory names by parent and then by canonical name. Only non-canonical ones, to keep the map small.
  std::unordered_map<std::string, std::unordered_multimap<std::string, std::string>> aliases_;
};

}  // namespace hivize
