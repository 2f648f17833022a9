#include "core/convert/conform_batch.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <algorithm>

#include "core/base/string_util.h"
#include "core/convert/dataset_column.h"
#include "core/dataset/layout/partition_name.h"
#include "core/types/leaf_types.h"
#include "core/types/text_parser.h"
#include "core/types/uuid_text.h"
#include "core/types/variant_column.h"

namespace hivize {
namespace {

// Returns the column `name` with its type in the input schema, or NULLs if `batch` lacks it. UUIDs become
// their canonical text if `output_type` is a string type.
ArrayPtr ConformInputColumn(const ConversionPlan& plan, const arrow::RecordBatch& batch,
                            const std::string& name, const TypePtr& output_type, arrow::MemoryPool& pool) {
  const int index = FindMatchingColumn(*batch.schema(), name, *plan.input_schema);
  const auto field = plan.input_schema->GetFieldByName(name);
  if (index < 0 || !field) return std::make_shared<arrow::NullArray>(batch.num_rows());
  const ArrayPtr column = CoerceVariants(batch.column(index), *field, pool);
  const auto spec = std::ranges::find_if(plan.options.declared_columns, [&](const ColumnSpec& declared) {
    return EqualsIgnoringCase(declared.name, name);
  });
  if (spec != plan.options.declared_columns.end() && IsTextType(column->type()) && !IsTextType(spec->type)) {
    return ParseStringArray(*UnwrapResult(arrow::compute::Cast(*column, arrow::utf8())), *spec, pool);
  }
  const bool formats_uuids =
      IsUuid(*field->type()) && GetStorageType(output_type)->id() == arrow::Type::STRING;
  ArrayPtr conformed = CoerceColumn(column, formats_uuids ? arrow::utf8() : field->type(), pool);
  if (conformed) return conformed;
  Fail(
      "column {} is {} in this file, and has values that {} cannot hold; declare another type with "
      "[[schema]]",
      QuoteValue(name), column->type()->ToString(), field->type()->ToString());
}

// `is_int96` says that `source_column` was read from INT96 timestamps.
ArrayPtr ConformToDatasetField(const ArrayPtr& source_column, const arrow::Field& field,
                               arrow::MemoryPool& pool, bool is_int96 = false) {
  const ArrayPtr column = CoerceVariants(source_column, field, pool);
  const bool is_all_null = column->null_count() == column->length();
  const bool is_same_kind =
      column->type()->Equals(field.type()) || UnifyTypes(column->type(), field.type()) != nullptr;
  // INT96 has no zone, but Spark's holds instants.
  const auto is_instant = [&] {
    const TypePtr timestamp_type = FindLeafType(field.type(), arrow::Type::TIMESTAMP);
    return timestamp_type && (is_int96 || GetStoredAs(field) == kInt96) &&
           UnifyTypes(ReplaceTimestampTypes(column->type(), timestamp_type), field.type()) != nullptr;
  };
  ArrayPtr conformed =
      is_all_null || is_same_kind || is_instant() ? CoerceColumn(column, field.type(), pool) : nullptr;
  if (!conformed) {
    Fail("column {} is {} in the dataset, which cannot hold these {} values. {}", QuoteValue(field.name()),
         field.type()->ToString(), GetStorageType(column->type())->ToString(), FormatSchemaAdvice());
  }
  if (!field.nullable() && conformed->null_count() > 0) {
    Fail("column {} is missing or NULL, but is required in the dataset. {}", QuoteValue(field.name()),
         FormatSchemaAdvice());
  }
  return conformed;
}

// Whether the key values in `column` must be formatted to become values of `type`.
bool NeedsKeyFormatting(const arrow::Array& column, const TypePtr& type) {
  return IsTextType(type) && !IsTextType(column.type()) && column.type_id() != arrow::Type::NA;
}

ArrayPtr FormatKeyColumn(const ArrayPtr& key, arrow::MemoryPool& pool) {
  arrow::compute::ExecContext context(&pool);
  const arrow::DictionaryArray encoded(
      UnwrapResult(arrow::compute::CallFunction("dictionary_encode", {key}, &context)).array());
  arrow::StringBuilder texts(&pool);
  for (int64_t index = 0; index < encoded.dictionary()->length(); ++index) {
    CheckStatus(texts.Append(FormatKeyValue(*encoded.dictionary(), index).value_or("")));
  }
  return UnwrapResult(arrow::DictionaryArray::FromArrays(encoded.indices(), UnwrapResult(texts.Finish())));
}

}  // namespace

arrow::ArrayVector ComputeKeyColumns(const ConversionPlan& plan, const arrow::RecordBatch& batch,
                                     arrow::MemoryPool& pool) {
  arrow::ArrayVector keys;
  for (const PartitionKeyRule& rule : plan.key_rules) {
    if (rule.kind == PartitionKeyRule::Kind::kConstant) {
      keys.push_back(RepeatValue(*ParseKeyValue(rule.argument, rule.key.type), batch.num_rows(), pool));
      continue;
    }
    ArrayPtr column = ConformInputColumn(plan, batch, rule.argument, rule.key.type, pool);
    if (rule.kind != PartitionKeyRule::Kind::kColumn) column = DeriveFromTime(rule.kind, column, pool);
    // A value of any key type has a text form, which FormatKeyValue produces later.
    if (!NeedsKeyFormatting(*column, rule.key.type))
      column = ConformToDatasetField(column, arrow::Field(rule.key.name, rule.key.type), pool);
    keys.push_back(column);
  }
  return keys;
}

arrow::ArrayVector ComputeFileColumns(const ConversionPlan& plan, const arrow::RecordBatch& batch,
                                      const arrow::ArrayVector& keys, arrow::MemoryPool& pool) {
  arrow::ArrayVector columns;
  for (int i = 0; i < plan.file_schema->num_fields(); ++i) {
    const arrow::Field& field = *plan.file_schema->field(i);
    // Some tools store the keys in the files too.
    const auto key = std::ranges::find(plan.footer.keys, field.name(), &PartitionKeyField::name);
    const FieldPtr input_field = plan.input_schema->GetFieldByName(plan.input_names[i]);
    const bool is_key = key != plan.footer.keys.end() && !(input_field && IsUuid(*input_field->type()));
    ArrayPtr column = is_key ? keys[key - plan.footer.keys.begin()]
                             : ConformInputColumn(plan, batch, plan.input_names[i], field.type(), pool);
    if (is_key && NeedsKeyFormatting(*column, field.type())) column = FormatKeyColumn(column, pool);
    columns.push_back(
        ConformToDatasetField(column, field, pool, input_field && GetStoredAs(*input_field) == kInt96));
  }
  return columns;
}

arrow::ArrayVector ConformExistingRows(const ConversionPlan& plan, const arrow::RecordBatch& batch,
                                       arrow::MemoryPool& pool) {
  for (const auto& field : batch.schema()->fields()) {
    if (plan.file_schema->GetFieldIndex(field->name()) >= 0) continue;
    if (std::ranges::contains(plan.footer.keys, field->name(), &PartitionKeyField::name)) continue;
    Fail("merging would lose column {}, which neither the input nor the dataset's first file has",
         QuoteValue(field->name()));
  }
  arrow::ArrayVector columns;
  for (const auto& field : plan.file_schema->fields()) {
    const int index = batch.schema()->GetFieldIndex(field->name());
    if (index < 0) {
      columns.push_back(
          ConformToDatasetField(std::make_shared<arrow::NullArray>(batch.num_rows()), *field, pool));
      continue;
    }
    const arrow::Field& existing_field = *batch.schema()->field(index);
    const ArrayPtr column = batch.column(index);
    // ResolveDatasetColumn decides whether a column that had no semantic type gets one.
    if (const std::string semantic_type = GetSemanticType(existing_field);
        !semantic_type.empty() && semantic_type != GetSemanticType(*field) &&
        column->null_count() < column->length()) {
      Fail("merging would change column {} from {} to {}", QuoteValue(field->name()), semantic_type,
           DescribeFieldType(*field));
    }
    columns.push_back(ConformToDatasetField(column, *field, pool, GetStoredAs(existing_field) == kInt96));
  }
  return columns;
}

}  // namespace hivize
