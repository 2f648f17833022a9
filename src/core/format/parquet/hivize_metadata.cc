#include "core/format/parquet/hivize_metadata.h"

#include <arrow/type.h>

#include <nlohmann/json.hpp>

#include "core/base/error.h"

namespace hivize {
namespace {

constexpr int kFormatVersion = 1;

// Parses the output of DataType::ToString, for the types that partition keys may have.
TypePtr ParseKeyType(const std::string& name) {
  for (const TypePtr& type : arrow::PrimitiveTypes()) {
    if (type->ToString() == name) return type;
  }
  for (const auto unit : arrow::TimeUnit::values()) {
    const std::string naive_name = arrow::timestamp(unit)->ToString();
    const std::string zoned_prefix = naive_name.substr(0, naive_name.size() - 1) + ", tz=";
    if (name == naive_name) return arrow::timestamp(unit);
    if (name.starts_with(zoned_prefix)) {
      return arrow::timestamp(unit, name.substr(zoned_prefix.size(), name.size() - zoned_prefix.size() - 1));
    }
  }
  if (!name.starts_with("decimal")) Fail("unknown partition key type '{}' in the footer", name);
  const int precision = std::stoi(name.substr(name.find('(') + 1));
  const int scale = std::stoi(name.substr(name.find(',') + 1));
  return UnwrapResult(arrow::DecimalType::Make(
      precision <= 38 ? arrow::Type::DECIMAL128 : arrow::Type::DECIMAL256, precision, scale));
}

}  // namespace

std::string SerializeHivizeMetadata(const HivizeMetadata& metadata) {
  using nlohmann::json;
  json document = {{"format", kFormatVersion}, {"keys", json::array()}, {"sort_by", json::array()}};
  for (const PartitionKeyField& key : metadata.keys) {
    document["keys"].push_back(
        {{"name", key.name}, {"type", key.type ? json(key.type->ToString()) : json()}});
  }
  for (const SortColumn& column : metadata.sort_by) {
    document["sort_by"].push_back({{"name", column.name}, {"descending", column.descending}});
  }
  if (!metadata.labels.empty()) document["labels"] = metadata.labels;
  return document.dump();
}

HivizeMetadata ParseHivizeMetadata(const std::string& text) {
  const auto document = nlohmann::json::parse(text);
  CheckFormatVersion("the footer", document.at("format"), kFormatVersion);
  HivizeMetadata metadata;
  for (const auto& key : document.at("keys"))
    metadata.keys.push_back(
        {key.at("name"), key.at("type").is_null() ? nullptr : ParseKeyType(key.at("type"))});
  for (const auto& column : document.at("sort_by")) {
    metadata.sort_by.push_back({column.at("name"), column.at("descending")});
  }
  if (document.contains("labels")) metadata.labels = document["labels"];
  return metadata;
}

}  // namespace hivize
