#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/types/type_coercion.h"
#include "hivize/options.h"

namespace hivize {

// The name and type of a partition key.
struct PartitionKeyField {
  std::string name;
  TypePtr type;  // Null if unknown, in a dataset from another tool.
};

// The metadata that hivize stores in each file's footer, as JSON under kHivizeMetadataKey.
struct HivizeMetadata {
  std::vector<PartitionKeyField> keys;
  std::vector<SortColumn> sort_by;
  std::map<std::string, std::string> labels;  // Must be equal in all partitions of a dataset.
};

inline constexpr const char* kHivizeMetadataKey = "hivize";

std::string SerializeHivizeMetadata(const HivizeMetadata& metadata);

// Throws if `text` is malformed or has a newer format version.
HivizeMetadata ParseHivizeMetadata(const std::string& text);

}  // namespace hivize
