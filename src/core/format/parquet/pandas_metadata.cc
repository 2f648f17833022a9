#include "core/format/parquet/pandas_metadata.h"

#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/base/error.h"
#include "core/base/string_util.h"
#include "core/format/parquet/footer_json.h"
#include "core/types/time_zone.h"
#include "core/types/type_coercion.h"

namespace hivize {
namespace {

using nlohmann::json;

// The family of the column's dtype. The dtype itself follows from the final Arrow type, which may be wider.
constexpr std::string_view kDtypeFamilyKey = "hivize.hint.pandas_dtype";
constexpr std::string_view kNullableFamily = "nullable";
constexpr std::string_view kArrowFamily = "[pyarrow]";
constexpr std::string_view kPandasZoneKey = "hivize.type.pandas_zone";
constexpr std::string_view kRangeIndexKey = "hivize.hint.pandas_range_index";
// fastparquet stores a timedelta as Parquet's TIME.
constexpr std::string_view kTimedeltaKey = "hivize.type.pandas_timedelta";

// Returns the name of the nullable dtype for `type`, such as Int64, or an empty string if there is none.
std::string GetNullableDtype(const arrow::DataType& type) {
  const arrow::Type::type id = type.id();
  if (arrow::is_integer(id))
    return fmt::format("{}Int{}", arrow::is_signed_integer(id) ? "" : "U", type.bit_width());
  if (id == arrow::Type::FLOAT || id == arrow::Type::DOUBLE) return fmt::format("Float{}", type.bit_width());
  if (id == arrow::Type::BOOL) return "boolean";
  return arrow::is_string(id) ? "string" : "";
}

FieldPtr ApplyPandasZone(const FieldPtr& field, std::string zone) {
  if (zone.starts_with("dateutil/")) zone.erase(0, zone.find('/') + 1);
  const auto& type = static_cast<const arrow::TimestampType&>(*field->type());
  if (zone.empty() || zone == type.timezone()) return field;
  if (!TimeZone::Find(zone)) {
    Fail("the pandas metadata gives column {} the unknown time zone {}", QuoteValue(field->name()),
         QuoteValue(zone));
  }
  return AddAnnotation(field->WithType(arrow::timestamp(type.unit(), zone)), kPandasZoneKey, "true");
}

FieldPtr AnnotatePandasColumn(const FieldPtr& field, const json& column, bool has_arrow_schema) {
  const std::string numpy_type = GetJsonString(column, "numpy_type");
  const std::string pandas_type = GetJsonString(column, "pandas_type");
  const arrow::DataType& type = *field->type();
  if (numpy_type.ends_with(kArrowFamily)) return AddAnnotation(field, kDtypeFamilyKey, kArrowFamily);
  // pyarrow names a nullable dtype in numpy_type, and fastparquet in pandas_type.
  if (const std::string dtype = GetNullableDtype(type);
      !dtype.empty() && (dtype == numpy_type || (dtype == pandas_type && dtype != "string"))) {
    return AddAnnotation(field, kDtypeFamilyKey, kNullableFamily);
  }
  // fastparquet leaves the order of the categories to the dictionary pages.
  if (pandas_type == "categorical" && !has_arrow_schema &&
      GetStorageType(field->type())->id() == arrow::Type::STRING &&
      GetJsonMember(GetJsonMember(column, "metadata"), "ordered") == true) {
    return field->WithType(arrow::dictionary(arrow::int32(), arrow::utf8(), /*ordered=*/true));
  }
  if (arrow::is_time(type.id()) && numpy_type.starts_with("timedelta64")) {
    return AddAnnotation(SetSemanticType(field, "fastparquet's timedelta"), kTimedeltaKey, numpy_type);
  }
  if (type.id() != arrow::Type::TIMESTAMP || pandas_type != "datetimetz") return field;
  const bool is_utc = static_cast<const arrow::TimestampType&>(type).timezone() == "UTC";
  if (GetStoredAs(*field) != kInt96 && (has_arrow_schema || !is_utc)) return field;
  return ApplyPandasZone(field, GetJsonString(GetJsonMember(column, "metadata"), "timezone"));
}

// pandas ignores a range whose length is not the row count, and so does this.
std::optional<RangeIndex> ParseRangeIndex(const json& index, int64_t row_count) {
  const json& name = GetJsonMember(index, "name");
  const auto is_integer = [&](const char* key) { return GetJsonMember(index, key).is_number_integer(); };
  if (GetJsonString(index, "kind") != "range" || name.is_null() ||
      !std::ranges::all_of(std::array{"start", "stop", "step"}, is_integer)) {
    return std::nullopt;
  }
  const FieldPtr field =
      arrow::field(name.is_string() ? name.get<std::string>() : name.dump(), arrow::int64());
  const RangeIndex range = {AddAnnotation(field, kRangeIndexKey, "true"), index["start"], index["step"]};
  if (range.step == 0) return std::nullopt;
  const __int128 distance = __int128{index["stop"].get<int64_t>()} - range.start;
  const __int128 length = (distance + range.step - (range.step > 0 ? 1 : -1)) / range.step;
  return std::max<__int128>(0, length) == row_count ? std::optional(range) : std::nullopt;
}

// Returns the dtype that pandas would not derive from the Arrow type of `field`, or an empty string.
std::string GetExplicitDtype(const arrow::Field& field) {
  const std::string family = GetAnnotation(field, kDtypeFamilyKey);
  const arrow::Type::type id = field.type()->id();
  if (family == kNullableFamily) return GetNullableDtype(*field.type());
  // pandas cannot parse the names of other Arrow types.
  const bool is_parsable =
      arrow::is_numeric(id) || arrow::is_string(id) || arrow::is_temporal(id) || id == arrow::Type::BOOL;
  if (family == kArrowFamily && is_parsable) return field.type()->ToString().append(kArrowFamily);
  return GetAnnotation(field, kTimedeltaKey);
}

json DescribePandasColumn(const arrow::Field& field) {
  json column = {{"name", field.name()},
                 {"field_name", field.name()},
                 {"pandas_type", "object"},
                 {"numpy_type", "object"},
                 {"metadata", nullptr}};
  if (field.type()->id() == arrow::Type::TIMESTAMP) {
    const auto& type = static_cast<const arrow::TimestampType&>(*field.type());
    constexpr std::array kUnitNames = {"s", "ms", "us", "ns"};
    column["numpy_type"] = fmt::format("datetime64[{}]", kUnitNames.at(type.unit()));
    column["pandas_type"] = type.timezone().empty() ? "datetime" : "datetimetz";
    if (!type.timezone().empty()) column["metadata"] = {{"timezone", type.timezone()}};
  }
  if (const std::string dtype = GetExplicitDtype(field); !dtype.empty()) column["numpy_type"] = dtype;
  return column;
}

}  // namespace

bool IsRangeIndex(const arrow::Field& field) { return !GetAnnotation(field, kRangeIndexKey).empty(); }

bool IsFastparquetTimedelta(const arrow::Field& field) {
  return !GetAnnotation(field, kTimedeltaKey).empty();
}

std::optional<RangeIndex> ReadPandasMetadata(const std::string& entry, int64_t row_count,
                                             bool has_arrow_schema, arrow::FieldVector& fields) {
  const json pandas = ParseFooterJson(entry);
  std::map<std::string, const json*> columns;
  for (const json& column : GetJsonMember(pandas, "columns")) {
    columns[GetJsonString(column, column.contains("field_name") ? "field_name" : "name")] = &column;
  }
  for (FieldPtr& field : fields) {
    const auto column = columns.find(field->name());
    if (column != columns.end()) field = AnnotatePandasColumn(field, *column->second, has_arrow_schema);
  }
  for (const json& index : GetJsonMember(pandas, "index_columns")) {
    const std::optional<RangeIndex> range = ParseRangeIndex(index, row_count);
    const auto has_same_name = [&](const FieldPtr& field) {
      return EqualsIgnoringCase(field->name(), range->field->name());
    };
    if (range && std::ranges::none_of(fields, has_same_name)) return range;
  }
  return std::nullopt;
}

std::string BuildPandasMetadata(const arrow::FieldVector& fields) {
  const auto needs_entry = [](const FieldPtr& field) {
    return !GetExplicitDtype(*field).empty() || !GetAnnotation(*field, kPandasZoneKey).empty();
  };
  if (std::ranges::none_of(fields, needs_entry)) return "";
  json columns;
  for (const FieldPtr& field : fields) columns.push_back(DescribePandasColumn(*field));
  return json{{"index_columns", json::array()},
              {"column_indexes", json::array()},
              {"columns", columns},
              {"creator", {{"library", "hivize"}}}}
      .dump();
}

FieldPtr RemovePandasOffset(const FieldPtr& field) {
  if (field->type()->id() != arrow::Type::TIMESTAMP || GetAnnotation(*field, kPandasZoneKey).empty())
    return field;
  const auto& type = static_cast<const arrow::TimestampType&>(*field->type());
  return type.timezone().contains(':') ? field->WithType(arrow::timestamp(type.unit(), "UTC")) : field;
}

}  // namespace hivize
