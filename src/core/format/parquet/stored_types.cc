#include "core/format/parquet/stored_types.h"

#include <arrow/extension_type.h>
#include <fmt/ranges.h>
#include <parquet/arrow/schema.h>

#include <algorithm>
#include <vector>

#include "core/base/error.h"
#include "core/base/string_util.h"
#include "core/types/leaf_types.h"
#include "core/types/uuid_text.h"

namespace hivize {
namespace {

using parquet::LogicalType;
using parquet::arrow::SchemaField;
using parquet::schema::GroupNode;
using parquet::schema::NodePtr;
using parquet::schema::PrimitiveNode;
using LogicalTypePtr = std::shared_ptr<const LogicalType>;

constexpr std::string_view kCrsKey = "hivize.stored_as_crs";
constexpr std::string_view kUnknownTypeKey = "hivize.type.unknown";

// Returns the logical types whose physical layout equals that of the type that Arrow reads them as. `crs` is
// the coordinate reference system of the geospatial ones.
std::vector<LogicalTypePtr> ListPreservedTypes(const std::string& crs) {
  using enum LogicalType::EdgeInterpolationAlgorithm;
  std::vector types = {LogicalType::Interval(), LogicalType::Enum(), LogicalType::BSON(),
                       LogicalType::Variant(), LogicalType::Geometry(crs)};
  for (const auto unit :
       {LogicalType::TimeUnit::MILLIS, LogicalType::TimeUnit::MICROS, LogicalType::TimeUnit::NANOS}) {
    types.push_back(LogicalType::Time(/*is_adjusted_to_utc=*/true, unit));
  }
  for (const auto edges : {SPHERICAL, VINCENTY, THOMAS, ANDOYER, KARNEY}) {
    types.push_back(LogicalType::Geography(crs, edges));
  }
  return types;
}

// Returns the preserved logical type of the nested field at `path`, or null.
LogicalTypePtr FindPreservedType(const arrow::Field& field, std::string_view path) {
  const std::string name = GetStoredAs(field, path);
  if (name.empty() || name == kInt96) return nullptr;
  const auto types = ListPreservedTypes(GetAnnotation(field, fmt::format("{}{}", kCrsKey, path)));
  const auto found = std::ranges::find(types, name, &LogicalType::ToString);
  return found == types.end() ? nullptr : *found;
}

std::string GetCrs(const LogicalType& type) {
  if (type.is_geometry()) return static_cast<const parquet::GeometryLogicalType&>(type).crs();
  return type.is_geography() ? static_cast<const parquet::GeographyLogicalType&>(type).crs() : "";
}

// Returns the node of a primitive field or of a VARIANT, and null for any other field.
const parquet::schema::Node* FindTypedNode(const SchemaField& field,
                                           const parquet::SchemaDescriptor& stored_schema) {
  if (field.is_leaf()) return stored_schema.Column(field.column_index)->schema_node().get();
  for (const SchemaField& child : field.children) {
    if (!child.is_leaf() || child.field->name() != "metadata") continue;
    const parquet::schema::Node* const parent = FindTypedNode(child, stored_schema)->parent();
    if (parent->logical_type()->is_variant()) return parent;
  }
  return nullptr;
}

// Collects the annotations of one top-level column.
struct StoredTypeCollector {
  void Visit(const SchemaField& nested, const std::string& path) {
    if (const parquet::schema::Node* const node = FindTypedNode(nested, stored_schema)) {
      AddLogicalType(*node->logical_type(), path);
      if (node->is_group()) field = field->WithType(GetStorageType(field->type()));
    }
    if (nested.is_leaf()) {
      const parquet::ColumnDescriptor& column = *stored_schema.Column(nested.column_index);
      is_int96.push_back(column.physical_type() == parquet::Type::INT96);
      has_int64_timestamp |= column.logical_type()->is_timestamp();
      return;
    }
    const TypePtr type = GetStorageType(nested.field->type());
    for (int i = 0; i < std::ssize(nested.children); ++i)
      Visit(nested.children[i], GetChildPath(path, *type, i));
  }

  void AddLogicalType(const LogicalType& type, const std::string& path) {
    const bool is_geospatial = type.is_geometry() || type.is_geography();
    const bool is_semantic = is_geospatial || type.is_interval() || type.is_BSON() || type.is_variant();
    const bool is_preserved = is_semantic || type.is_enum() || type.is_time();
    if (is_preserved) field = AddAnnotation(field, fmt::format("{}{}", kStoredAsKey, path), type.ToString());
    if (is_geospatial) field = AddAnnotation(field, fmt::format("{}{}", kCrsKey, path), GetCrs(type));
    if (type.is_invalid() || (is_semantic && !FindPreservedType(*field, path))) {
      field = AddAnnotation(field, kUnknownTypeKey, "true");
      semantic_types.emplace_back("an unknown logical type");
    } else if (is_semantic) {
      semantic_types.push_back(path.empty() ? type.ToString()
                                            : fmt::format("{} at {}", type.ToString(), path));
    }
  }

  const parquet::SchemaDescriptor& stored_schema;
  FieldPtr field;
  std::vector<std::string> semantic_types;
  std::vector<bool> is_int96;  // By leaf.
  bool has_int64_timestamp = false;
};

// Returns the name of the extension type of `field` if its storage type does not imply the values' meaning.
std::string DescribeExtensionType(const arrow::Field& field) {
  if (field.type()->id() == arrow::Type::EXTENSION) {
    const auto& type = static_cast<const arrow::ExtensionType&>(*field.type());
    return IsUuid(type) || type.extension_name() == "arrow.json" ? "" : type.ToString();
  }
  // Arrow leaves a type that is not registered, such as a pandas period, in the metadata.
  return GetAnnotation(field, "ARROW:extension:name") + GetAnnotation(field, "ARROW:extension:metadata");
}

// Returns `node`, which is at `path` in `field`, with the preserved logical types of itself and its children.
NodePtr RestoreLogicalTypes(const NodePtr& node, const arrow::Field& field, const std::string& path) {
  const LogicalTypePtr type = FindPreservedType(field, path);
  if (node->is_primitive()) {
    const auto& primitive = static_cast<const PrimitiveNode&>(*node);
    if (!type || !type->is_applicable(primitive.physical_type(), primitive.type_length())) return node;
    return PrimitiveNode::Make(primitive.name(), primitive.repetition(), type, primitive.physical_type(),
                               primitive.type_length(), primitive.field_id());
  }
  const auto& group = static_cast<const GroupNode&>(*node);
  parquet::schema::NodeVector children;
  for (int i = 0; i < group.field_count(); ++i) {
    children.push_back(RestoreLogicalTypes(group.field(i), field, path + "." + group.field(i)->name()));
  }
  LogicalTypePtr group_type = type && type->is_variant() ? type : group.logical_type();
  if (group_type->is_none()) group_type = nullptr;
  return GroupNode::Make(group.name(), group.repetition(), children, group_type, group.field_id());
}

}  // namespace

bool IsOpaqueInt96(const arrow::Field& field) {
  return field.type()->id() == arrow::Type::FIXED_SIZE_BINARY && GetStoredAs(field) == kInt96;
}

FieldPtr AnnotateStoredTypes(const SchemaField& column, const parquet::SchemaDescriptor& stored_schema) {
  StoredTypeCollector collector{.stored_schema = stored_schema, .field = RemoveAnnotations(column.field)};
  collector.Visit(column, "");
  FieldPtr field = collector.field;
  if (std::ranges::contains(collector.is_int96, true)) {
    // Arrow's writer cannot mix both kinds of timestamp in a column, so INT96 gets Spark's meaning.
    size_t leaf_index = 0;
    const auto replace_int96 = [&](const TypePtr& leaf) {
      return collector.is_int96[leaf_index++] ? arrow::timestamp(arrow::TimeUnit::MICRO, "UTC") : leaf;
    };
    field = collector.has_int64_timestamp ? field->WithType(TransformLeafTypes(field->type(), replace_int96))
                                          : AddAnnotation(field, kStoredAsKey, kInt96);
  }
  const std::string semantic_type = collector.semantic_types.empty()
                                        ? DescribeExtensionType(*field)
                                        : fmt::to_string(fmt::join(collector.semantic_types, ", "));
  return semantic_type.empty() ? field : SetSemanticType(field, semantic_type);
}

NodePtr ToParquetNode(const FieldPtr& field, const parquet::WriterProperties& properties) {
  if (!GetAnnotation(*field, kUnknownTypeKey).empty()) {
    Fail("column {} has an unknown Parquet logical type; declare its type ({}) with [[schema]]",
         QuoteValue(field->name()), field->type()->ToString());
  }
  NodePtr node;
  CheckStatus(parquet::arrow::FieldToNode(
                  IsOpaqueInt96(*field) ? field->WithType(arrow::timestamp(arrow::TimeUnit::NANO)) : field,
                  properties, *MakeArrowWriterProperties(GetStoredAs(*field) == kInt96), &node),
              fmt::format("Parquet cannot represent the type of column '{}'", field->name()));
  return RestoreLogicalTypes(node, *field, "");
}

std::shared_ptr<parquet::ArrowWriterProperties> MakeArrowWriterProperties(bool use_int96) {
  parquet::ArrowWriterProperties::Builder builder;
  return (use_int96 ? builder.enable_deprecated_int96_timestamps() : &builder)->build();
}

}  // namespace hivize
