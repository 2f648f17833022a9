#include "core/format/parquet/spark_metadata.h"

#include <arrow/type.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <vector>

#include "core/base/error.h"
#include "core/base/string_util.h"
#include "core/format/parquet/footer_json.h"
#include "core/format/parquet/stored_types.h"
#include "core/types/leaf_types.h"
#include "core/types/variant_column.h"

namespace hivize {
namespace {

using nlohmann::json;

constexpr std::string_view kSparkTypeKey = "hivize.type.spark_type";
// Comments, collations, varchar lengths and ML attributes.
constexpr std::string_view kSparkFieldMetadataKey = "hivize.type.spark_metadata";
constexpr std::string_view kSparkWriterKey = "hivize.hint.spark_version";

// Appends the names of the types in `type` that Spark does not derive from a plain Parquet column.
void CollectSparkOnlyTypes(const json& type, const std::string& path, std::vector<std::string>& names) {
  const std::string suffix = path.empty() ? "" : " at " + path;
  if (type.is_string()) {
    const std::string name = type;
    if (name.starts_with("interval") || name == "variant" || name.starts_with("geo"))
      names.push_back(name + suffix);
  } else if (GetJsonString(type, "type") == "udt") {
    names.push_back(GetJsonString(type, type.contains("class") ? "class" : "pyClass") + suffix);
  } else if (type.is_object()) {
    for (const char* member : {"elementType", "keyType", "valueType"}) {
      CollectSparkOnlyTypes(GetJsonMember(type, member), path + "." + member, names);
    }
    for (const json& field : GetJsonMember(type, "fields")) {
      CollectSparkOnlyTypes(GetJsonMember(field, "type"), path + "." + GetJsonString(field, "name"), names);
    }
  }
}

FieldPtr AnnotateSparkColumn(FieldPtr field, const json& column) {
  if (const json& metadata = GetJsonMember(column, "metadata"); !metadata.empty()) {
    field = AddAnnotation(field, kSparkFieldMetadataKey, metadata.dump());
  }
  const json& type = GetJsonMember(column, "type");
  std::vector<std::string> names;
  CollectSparkOnlyTypes(type, "", names);
  if (names.empty()) return field;
  field = AddAnnotation(field, kSparkTypeKey, type.dump());
  std::string semantic_type = GetSemanticType(*field);
  if (!semantic_type.empty()) {
    // Parquet's logical types name these in the same way for every writer.
    std::erase_if(names, [](const std::string& name) {
      return name.starts_with("variant") || name.starts_with("geo");
    });
    if (names.empty()) return field;
    semantic_type += ", ";
  }
  return SetSemanticType(field, fmt::format("{}Spark's {}", semantic_type, fmt::join(names, ", ")));
}

// Returns the name of the type as which Spark reads a primitive column, or an empty string if it has none.
std::string GetSparkPrimitiveType(const arrow::DataType& type, const arrow::Field& column,
                                  const std::string& path) {
  using arrow::Type;
  static const std::map<Type::type, std::string> names = {{Type::NA, "void"},
                                                          {Type::BOOL, "boolean"},
                                                          {Type::INT8, "byte"},
                                                          {Type::INT16, "short"},
                                                          {Type::INT32, "integer"},
                                                          {Type::INT64, "long"},
                                                          {Type::UINT8, "short"},
                                                          {Type::UINT16, "integer"},
                                                          {Type::UINT32, "long"},
                                                          {Type::UINT64, "decimal(20,0)"},
                                                          {Type::FLOAT, "float"},
                                                          {Type::DOUBLE, "double"},
                                                          {Type::STRING, "string"},
                                                          {Type::BINARY, "binary"},
                                                          {Type::FIXED_SIZE_BINARY, "binary"},
                                                          {Type::DATE32, "date"},
                                                          {Type::DATE64, "date"},
                                                          {Type::DURATION, "long"}};
  if (GetStoredAs(column) == kInt96 && (type.id() == Type::TIMESTAMP || IsOpaqueInt96(column)))
    return "timestamp";
  if (GetStoredAs(column, path) == parquet::LogicalType::Enum()->ToString()) return "string";
  if (type.id() == Type::TIMESTAMP) {
    const auto& timestamp = static_cast<const arrow::TimestampType&>(type);
    if (timestamp.unit() == arrow::TimeUnit::NANO) return "";
    return timestamp.timezone().empty() ? "timestamp_ntz" : "timestamp";
  }
  if (arrow::is_decimal(type.id())) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(type);
    if (decimal.precision() > arrow::Decimal128Type::kMaxPrecision) return "";
    return fmt::format("decimal({},{})", decimal.precision(), decimal.scale());
  }
  const auto name = names.find(type.id());
  return name == names.end() ? "" : name->second;
}

json BuildSparkField(const std::string& name, json type, json metadata = json::object()) {
  return {{"name", name}, {"type", std::move(type)}, {"nullable", true}, {"metadata", std::move(metadata)}};
}

// Returns Spark's type for the storage type `type` at `path` in `column`, or clears `is_supported`.
json BuildSparkType(const arrow::DataType& type, const arrow::Field& column, const std::string& path,
                    bool& is_supported) {
  const auto build_child = [&](const arrow::DataType& parent, const std::string& parent_path, int index) {
    return BuildSparkType(*parent.field(index)->type(), column, GetChildPath(parent_path, parent, index),
                          is_supported);
  };
  if (GetStoredAs(column, path) == kVariant) return "variant";
  if (type.id() == arrow::Type::LIST) {
    return {{"type", "array"}, {"elementType", build_child(type, path, 0)}, {"containsNull", true}};
  }
  if (type.id() == arrow::Type::MAP) {
    const arrow::DataType& entry = *type.field(0)->type();
    const std::string entry_path = GetChildPath(path, type, 0);
    return {{"type", "map"},
            {"keyType", build_child(entry, entry_path, 0)},
            {"valueType", build_child(entry, entry_path, 1)},
            {"valueContainsNull", true}};
  }
  if (type.id() == arrow::Type::STRUCT) {
    json fields = json::array();
    for (int i = 0; i < type.num_fields(); ++i) {
      fields.push_back(BuildSparkField(type.field(i)->name(), build_child(type, path, i)));
    }
    return {{"type", "struct"}, {"fields", fields}};
  }
  std::string name = GetSparkPrimitiveType(type, column, path);
  is_supported &= !name.empty();
  return name;
}

}  // namespace

void ReadSparkMetadata(const std::string& schema_entry, const std::string& version,
                       arrow::FieldVector& fields) {
  const json schema = ParseFooterJson(schema_entry);
  std::map<std::string, const json*> columns;
  for (const json& column : GetJsonMember(schema, "fields")) columns[GetJsonString(column, "name")] = &column;
  for (FieldPtr& field : fields) {
    if (const auto column = columns.find(field->name()); column != columns.end()) {
      field = AnnotateSparkColumn(field, *column->second);
    }
    if (!version.empty() && HasDateOrTimestamp(field->type())) {
      field =
          AddAnnotation(field, kSparkWriterKey, std::max<std::string_view>(version, kSparkGregorianVersion));
    }
  }
}

std::string GetSparkVersion(const arrow::Field& field) { return GetAnnotation(field, kSparkWriterKey); }

std::string BuildSparkSchema(const arrow::FieldVector& fields) {
  const auto find_annotated = [&](std::string_view key) {
    return std::ranges::find_if(fields,
                                [&](const FieldPtr& field) { return !GetAnnotation(*field, key).empty(); });
  };
  const auto spark_only_field = find_annotated(kSparkTypeKey);
  if (spark_only_field == fields.end() && find_annotated(kSparkFieldMetadataKey) == fields.end()) return "";
  json columns;
  for (const FieldPtr& field : fields) {
    const std::string type = GetAnnotation(*field, kSparkTypeKey);
    const std::string metadata = GetAnnotation(*field, kSparkFieldMetadataKey);
    bool is_supported = true;
    columns.push_back(BuildSparkField(
        field->name(),
        type.empty() ? BuildSparkType(*GetStorageType(field->type()), *field, "", is_supported)
                     : json::parse(type),
        metadata.empty() ? json::object() : json::parse(metadata)));
    if (is_supported) continue;
    if (spark_only_field == fields.end()) return "";
    Fail(
        "column {} is {}, which needs a Spark schema, but Spark has no type for column {}, which is {}; "
        "give one of them another type with [[schema]]",
        QuoteValue((*spark_only_field)->name()), DescribeFieldType(**spark_only_field),
        QuoteValue(field->name()), field->type()->ToString());
  }
  return json{{"type", "struct"}, {"fields", columns}}.dump();
}

}  // namespace hivize
