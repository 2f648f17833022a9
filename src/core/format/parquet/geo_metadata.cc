#include "core/format/parquet/geo_metadata.h"

#include <arrow/type.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/string_util.h"
#include "core/format/parquet/footer_json.h"
#include "core/types/field_annotations.h"

namespace hivize {
namespace {

using nlohmann::json;

constexpr std::string_view kGeoColumnKey = "hivize.type.geo_column";
constexpr std::string_view kGeoVersionKey = "hivize.type.geo_version";
constexpr std::string_view kGeoPrimaryKey = "hivize.type.geo_primary";

// Members of a column's metadata that are kept only if all inputs agree on them, and their annotations.
constexpr std::array<std::pair<const char*, std::string_view>, 3> kAgreedGeoMembers = {{
    {"geometry_types", "hivize.rows.geo_types"},
    {"orientation", "hivize.rows.geo_orientation"},
    {"covering", "hivize.geo_covering"},
}};

// Writers format one CRS differently, so it is identified by its authority code where it has one.
std::string IdentifyCrs(const json& column) {
  if (!column.contains("crs")) return "OGC:CRS84";
  const json& crs = column["crs"];
  if (crs.is_null()) return "no CRS";
  const json& id = GetJsonMember(crs, "id");
  if (!id.is_object()) return fmt::format("the custom CRS {:016x}", ComputeStableHash(crs.dump()));
  const json& code = GetJsonMember(id, "code");
  const std::string name =
      GetJsonString(id, "authority") + ":" + (code.is_string() ? code.get<std::string>() : code.dump());
  // The two differ only in axis order, which GeoParquet overrides.
  return name == "EPSG:4326" ? "OGC:CRS84" : name;
}

std::string DescribeGeometryColumn(const json& column) {
  std::string name =
      fmt::format("GeoParquet {} with {}", GetJsonString(column, "encoding"), IdentifyCrs(column));
  if (const std::string edges = GetJsonString(column, "edges"); !edges.empty() && edges != "planar") {
    name += fmt::format(", {} edges", edges);
  }
  if (const json& epoch = GetJsonMember(column, "epoch"); !epoch.is_null()) name += ", epoch " + epoch.dump();
  return name;
}

// Whether `fields` has every column that the bounding box paths of `covering` start with.
bool HasCoveringColumns(const json& covering, const arrow::FieldVector& fields) {
  return std::ranges::all_of(GetJsonMember(covering, "bbox"), [&](const json& path) {
    return path.is_array() && !path.empty() &&
           std::ranges::any_of(fields, [&](const FieldPtr& field) { return path[0] == field->name(); });
  });
}

}  // namespace

bool IsGeoParquetColumn(const arrow::Field& field) { return !GetAnnotation(field, kGeoColumnKey).empty(); }

bool ReadGeoMetadata(const std::string& entry, arrow::FieldVector& fields) {
  const json geo = ParseFooterJson(entry);
  const json& columns = GetJsonMember(geo, "columns");
  if (!columns.is_object()) return false;
  for (FieldPtr& field : fields) {
    json column = GetJsonMember(columns, field->name());
    if (!column.is_object()) continue;
    column.erase("bbox");
    for (const auto& [member, key] : kAgreedGeoMembers) {
      if (column.contains(member)) field = AddAnnotation(field, key, column[member].dump());
      column.erase(member);
    }
    field = SetSemanticType(field, DescribeGeometryColumn(column));
    field = AddAnnotation(field, kGeoColumnKey, column.dump());
    field = AddAnnotation(field, kGeoVersionKey, GetJsonString(geo, "version"));
    if (GetJsonString(geo, "primary_column") == field->name())
      field = AddAnnotation(field, kGeoPrimaryKey, "true");
  }
  return true;
}

std::string BuildGeoMetadata(const arrow::FieldVector& fields) {
  json columns;
  std::string version;
  FieldPtr primary_field;
  const auto is_primary = [](const FieldPtr& field) {
    return !GetAnnotation(*field, kGeoPrimaryKey).empty();
  };
  for (const FieldPtr& field : fields) {
    const std::string definition = GetAnnotation(*field, kGeoColumnKey);
    if (definition.empty()) continue;
    json& column = columns[field->name()] = json::parse(definition);
    column["geometry_types"] = json::array();  // Required; the empty list allows any type.
    for (const auto& [member, key] : kAgreedGeoMembers) {
      if (const std::string value = GetAnnotation(*field, key); !value.empty())
        column[member] = json::parse(value);
    }
    if (!HasCoveringColumns(GetJsonMember(column, "covering"), fields)) column.erase("covering");
    version = std::max(version, GetAnnotation(*field, kGeoVersionKey));
    if (!primary_field || (is_primary(field) && !is_primary(primary_field))) primary_field = field;
  }
  if (!primary_field) return "";
  return json{{"version", version}, {"primary_column", primary_field->name()}, {"columns", columns}}.dump();
}

}  // namespace hivize
