#include "core/convert/dataset_column.h"

#include <arrow/type.h>
#include <arrow/util/key_value_metadata.h>

#include "core/base/string_util.h"
#include "core/format/parquet/geo_metadata.h"
#include "core/format/parquet/pandas_metadata.h"
#include "core/format/parquet/spark_metadata.h"
#include "core/types/field_union.h"
#include "core/types/leaf_types.h"
#include "core/types/type_coercion.h"
#include "core/types/variant_column.h"

namespace hivize {
namespace {

std::string GetPolarsEnumValues(const arrow::Field& field) {
  for (int64_t i = 0; field.metadata() && i < field.metadata()->size(); ++i) {
    if (field.metadata()->key(i).starts_with("_PL_ENUM_VALUES")) return field.metadata()->value(i);
  }
  return "";
}

// INT96 has no unit on disk. It is read as nanoseconds, which end at the years 1677 and 2262, so this returns
// `dataset_field` in microseconds where the input needs their range or where only Spark's precision occurs.
FieldPtr ChooseInt96Unit(const FieldPtr& dataset_field, const FieldPtr& input_field) {
  const auto find_timestamp = [](const FieldPtr& field) {
    return std::static_pointer_cast<arrow::TimestampType>(
        field ? FindLeafType(field->type(), arrow::Type::TIMESTAMP) : nullptr);
  };
  const auto dataset_type = find_timestamp(dataset_field);
  if (!dataset_type || GetStoredAs(*dataset_field) != kInt96) return dataset_field;
  const auto input_type = find_timestamp(input_field);
  const bool is_input_coarser = input_type && input_type->unit() != arrow::TimeUnit::NANO;
  const bool uses_microseconds =
      GetSparkVersion(*dataset_field).empty()
          ? is_input_coarser && GetStoredAs(*input_field) == kInt96
          : is_input_coarser || !input_type || !GetSparkVersion(*input_field).empty();
  if (!uses_microseconds) return dataset_field;
  return dataset_field->WithType(ReplaceTimestampTypes(
      dataset_field->type(), arrow::timestamp(arrow::TimeUnit::MICRO, dataset_type->timezone())));
}

// Returns `field` with its Parquet type, and the annotations that hold for the rows of `input_field` too.
FieldPtr MergeAnnotations(const FieldPtr& field, const arrow::Field& input_field) {
  const FieldPtr merged = field->WithMetadata(MergeMetadata(field->metadata(), input_field.metadata()));
  return CopyAnnotations(CopyAnnotations(RemoveAnnotations(field), *merged, kAnnotationPrefix), *field,
                         kStoredAsKey);
}

// Whether `field` is `input_field` without its `geo` or `pandas` entry, as version 0.1.0 stored it. Files
// with and without the entry have the same Parquet schema, so they can share a dataset.
bool LacksOnlyFooterEntry(const arrow::Field& field, const arrow::Field& input_field) {
  return GetSemanticType(field).empty() && HaveSameStorageType(field.type(), input_field.type()) &&
         (IsGeoParquetColumn(input_field) ||
          (IsFastparquetTimedelta(input_field) && GetStoredAs(field) == GetStoredAs(input_field)));
}

// The part of ResolveDatasetColumn for an input column that has values.
FieldPtr CombineWithInput(FieldPtr field, const FieldPtr& input_field, const ConvertRequest& request,
                          const fs::path& dataset_file) {
  // Polars reads a value that is not in an Enum's list as NULL.
  const std::string enum_values = GetPolarsEnumValues(*field);
  if (!enum_values.empty() && enum_values != GetPolarsEnumValues(*input_field)) {
    if (!request.allow_schema_change) {
      Fail("column {} is an Enum in {}, but not an Enum with the same values in the input. {}",
           QuoteValue(field->name()), dataset_file.string(), FormatSchemaAdvice());
    }
    field = field->RemoveMetadata();
  }
  if (request.allow_schema_change) {
    const FieldPtr united = UnifyFields(field, input_field);
    if (!united || IsAllNull(*field)) return input_field->WithName(field->name());
    field = field->WithType(united->type());
  } else if (GetSemanticType(*field) != GetSemanticType(*input_field) &&
             !LacksOnlyFooterEntry(*field, *input_field)) {
    Fail("column {} is {} in {}, but {} in the input. {}", QuoteValue(field->name()),
         DescribeFieldType(*field), dataset_file.string(), DescribeFieldType(*input_field),
         FormatSchemaAdvice());
  }
  // Otherwise the dataset's type stands, and the first value that does not fit it is rejected.
  if (!field->type()->Equals(input_field->type())) field = UnshredVariantTypes(field);
  return MergeAnnotations(field, *input_field);
}

}  // namespace

std::string FormatSchemaAdvice() {
  return FormatMessage(
      "Readers fail on a dataset whose files have different schemas; write anyway with "
      "[[allow_schema_change]], or have `hivize convert` cast the input with [[schema]] or replace the "
      "dataset with [[drop]]");
}

FieldPtr ResolveDatasetColumn(const FieldPtr& dataset_field, const FieldPtr& input_field,
                              const ConvertRequest& request, const fs::path& dataset_file) {
  FieldPtr field = ChooseInt96Unit(dataset_field, input_field);
  if (input_field && !IsAllNull(*input_field))
    field = CombineWithInput(field, input_field, request, dataset_file);
  // A merge rewrites files other than `dataset_file`, whose rows and VARIANT layout may differ from it.
  if (request.if_exists == IfExists::kMerge)
    field = UnshredVariantTypes(RemoveAnnotations(field, kRowFactPrefix));
  return request.allow_schema_change ? field->WithNullable(true) : field;
}

}  // namespace hivize
