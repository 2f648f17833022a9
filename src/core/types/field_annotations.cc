#include "core/types/field_annotations.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>
#include <fmt/format.h>

namespace hivize {
namespace {

constexpr std::string_view kSemanticTypeKey = "hivize.type.name";
constexpr std::string_view kAllNullKey = "hivize.rows.all_null";

// Returns the entries for which `predicate(key, value)` is true.
template <class Predicate>
std::shared_ptr<arrow::KeyValueMetadata> FilterMetadata(const MetadataPtr& metadata, Predicate predicate) {
  const auto filtered = std::make_shared<arrow::KeyValueMetadata>();
  for (int64_t i = 0; metadata && i < metadata->size(); ++i) {
    if (predicate(metadata->key(i), metadata->value(i)))
      filtered->Append(metadata->key(i), metadata->value(i));
  }
  return filtered;
}

}  // namespace

std::string GetMetadataValue(const MetadataPtr& metadata, std::string_view key) {
  const int index = metadata ? metadata->FindKey(key) : -1;
  return index < 0 ? "" : metadata->value(index);
}

std::string GetAnnotation(const arrow::Field& field, std::string_view key) {
  return GetMetadataValue(field.metadata(), key);
}

FieldPtr AddAnnotation(const FieldPtr& field, std::string_view key, std::string_view value) {
  return field->WithMergedMetadata(arrow::key_value_metadata({std::string(key)}, {std::string(value)}));
}

FieldPtr RemoveAnnotations(const FieldPtr& field, std::string_view prefix) {
  if (!field->metadata()) return field;
  const auto kept = FilterMetadata(field->metadata(), [&](const std::string& key, const std::string&) {
    return !key.starts_with(prefix);
  });
  return field->WithMetadata(kept->size() > 0 ? kept : nullptr);
}

FieldPtr CopyAnnotations(const FieldPtr& field, const arrow::Field& source, std::string_view prefix) {
  const auto copied = FilterMetadata(
      source.metadata(), [&](const std::string& key, const std::string&) { return key.starts_with(prefix); });
  return copied->size() > 0 ? field->WithMergedMetadata(copied) : field;
}

std::string GetStoredAs(const arrow::Field& field, std::string_view path) {
  return field.metadata() ? GetAnnotation(field, std::string(kStoredAsKey).append(path)) : "";
}

std::string GetChildPath(std::string_view path, const arrow::DataType& type, int child_index) {
  if (type.id() == arrow::Type::MAP) return fmt::format("{}.key_value", path);
  if (type.id() != arrow::Type::STRUCT) return fmt::format("{}.list.element", path);
  if (path.ends_with(".key_value")) return fmt::format("{}.{}", path, child_index == 0 ? "key" : "value");
  return fmt::format("{}.{}", path, type.field(child_index)->name());
}

std::string GetSemanticType(const arrow::Field& field) { return GetAnnotation(field, kSemanticTypeKey); }

FieldPtr SetSemanticType(const FieldPtr& field, std::string_view name) {
  return AddAnnotation(field, kSemanticTypeKey, name);
}

std::string DescribeFieldType(const arrow::Field& field) {
  const std::string semantic_type = GetSemanticType(field);
  return semantic_type.empty() ? field.type()->ToString() : semantic_type;
}

bool IsAllNull(const arrow::Field& field) {
  return field.type()->id() == arrow::Type::NA || !GetAnnotation(field, kAllNullKey).empty();
}

FieldPtr MarkAllNull(const FieldPtr& field) { return AddAnnotation(field, kAllNullKey, "true"); }

MetadataPtr MergeMetadata(const MetadataPtr& first, const MetadataPtr& second) {
  if (!first && !second) return nullptr;
  const auto needs_no_agreement = [](const std::string& key, const std::string& /*value*/) {
    return key.starts_with(kTypeDetailPrefix) || key.starts_with(kReaderHintPrefix);
  };
  const auto merged = FilterMetadata(first, [&](const std::string& key, const std::string& value) {
    return needs_no_agreement(key, value) ||
           (second && second->Contains(key) && GetMetadataValue(second, key) == value);
  });
  return FilterMetadata(second, needs_no_agreement)->Merge(*merged);
}

}  // namespace hivize
