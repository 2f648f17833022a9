#include "core/types/type_coercion.h"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/extension_type.h>
#include <arrow/scalar.h>

#include "core/base/error.h"
#include "core/base/string_util.h"
#include "core/types/field_union.h"
#include "core/types/leaf_types.h"
#include "core/types/uuid_text.h"
#include "core/types/variant_column.h"

namespace hivize {
namespace {

using arrow::Type;

ArrayPtr TryCastArray(const arrow::Array& column, const TypePtr& type, arrow::MemoryPool& pool) {
  arrow::compute::ExecContext context(&pool);
  auto cast = arrow::compute::Cast(column, type, arrow::compute::CastOptions::Safe(), &context);
  if (cast.status().IsOutOfMemory()) CheckStatus(cast.status());
  return cast.ok() ? *cast : nullptr;
}

// Converts a flat `column` to the engine's layout without changing a value.
ArrayPtr ToEngineLayout(const ArrayPtr& column, arrow::MemoryPool& pool) {
  if (column->type_id() == Type::EXTENSION) {
    return ToEngineLayout(static_cast<const arrow::ExtensionArray&>(*column).storage(), pool);
  }
  TypePtr type = GetStorageType(column->type());
  if (arrow::is_nested(type->id())) return column;
  if (column->type_id() == Type::DICTIONARY && IsTextType(type)) {
    type = arrow::dictionary(arrow::int32(), type,
                             static_cast<const arrow::DictionaryType&>(*column->type()).ordered());
  }
  if (column->type()->Equals(type)) return column;
  arrow::compute::ExecContext context(&pool);
  return UnwrapResult(arrow::compute::Cast(*column, type, arrow::compute::CastOptions::Safe(), &context));
}

// Spark and Polars cannot open a file with more than 38 digits. CoerceColumn rejects values that need more.
TypePtr LimitDecimalPrecision(const TypePtr& type) {
  return TransformLeafTypes(type, [](const TypePtr& leaf) {
    if (leaf->id() != Type::DECIMAL256) return leaf;
    return arrow::decimal128(arrow::Decimal128Type::kMaxPrecision,
                             static_cast<const arrow::DecimalType&>(*leaf).scale());
  });
}

// Like UnifyTypes, but with the decimal precision that all values of both types need.
TypePtr PromoteTypes(const TypePtr& a, const TypePtr& b) {
  if (a->Equals(b) || b->id() == Type::NA) return a;
  if (a->id() == Type::NA) return b;
  if (HasTimeZone(*a) && HasTimeZone(*b)) {
    const auto& a_timestamp = static_cast<const arrow::TimestampType&>(*a);
    const auto& b_timestamp = static_cast<const arrow::TimestampType&>(*b);
    return arrow::timestamp(std::max(a_timestamp.unit(), b_timestamp.unit()), a_timestamp.timezone());
  }
  if (IsUuid(*a) && GetStorageType(b)->id() == Type::STRING) return arrow::utf8();
  if (IsUuid(*b) && GetStorageType(a)->id() == Type::STRING) return arrow::utf8();
  auto options = arrow::Field::MergeOptions::Permissive();
  options.promote_decimal_to_float = false;
  const auto merged =
      arrow::field("", GetStorageType(a))->MergeWith(arrow::field("", GetStorageType(b)), options);
  return merged.ok() ? (*merged)->type() : nullptr;
}

}  // namespace

TypePtr GetStorageType(const TypePtr& type) { return TransformLeafTypes(type, std::identity()); }

bool IsTextType(const TypePtr& type) { return arrow::is_binary_like(GetStorageType(type)->id()); }

TypePtr UnifyTypes(const TypePtr& a, const TypePtr& b) {
  const TypePtr promoted = PromoteTypes(a, b);
  const bool exceeds_limit = promoted && FindLeafType(promoted, Type::DECIMAL256) &&
                             !FindLeafType(a, Type::DECIMAL256) && !FindLeafType(b, Type::DECIMAL256);
  return exceeds_limit ? LimitDecimalPrecision(promoted) : promoted;
}

void SchemaUnion::Add(const arrow::Schema& schema, const std::string& origin) {
  const arrow::Schema previous_schema(fields_);
  std::vector<bool> is_present(fields_.size());
  for (const auto& field : schema.fields()) {
    if (schema.GetFieldIndex(field->name()) < 0) {
      Fail("{}: more than one column is named {}", origin, QuoteValue(field->name()));
    }
    const int index = FindMatchingColumn(previous_schema, field->name(), schema);
    if (index < 0) {
      fields_.push_back(is_empty_ ? field : field->WithNullable(true));
      origins_.push_back(origin);
      continue;
    }
    is_present[index] = true;
    auto& existing = fields_[index];
    const FieldPtr unified = UnifyFields(existing, field);
    if (!unified) {
      Fail<ColumnTypeConflict>("column {} is {} in {} but {} in {}; give it one type with [[schema]]",
                               QuoteValue(field->name()), DescribeFieldType(*existing), origins_[index],
                               DescribeFieldType(*field), origin);
    }
    if (!unified->type()->Equals(existing->type()) || IsAllNull(*existing)) origins_[index] = origin;
    existing = unified;
  }
  for (size_t i = 0; i < is_present.size(); ++i) {
    if (!is_present[i]) fields_[i] = fields_[i]->WithNullable(true);
  }
  metadata_ =
      std::exchange(is_empty_, false) ? schema.metadata() : MergeMetadata(metadata_, schema.metadata());
}

SchemaPtr SchemaUnion::schema() const { return arrow::schema(fields_, metadata_); }

ArrayPtr CoerceColumn(const ArrayPtr& column, const TypePtr& type, arrow::MemoryPool& pool) {
  if (HaveSameStorageType(column->type(), type)) return ToEngineLayout(column, pool);
  const TypePtr storage = GetStorageType(type);
  if (column->null_count() == column->length()) {
    return UnwrapResult(arrow::MakeArrayOfNull(storage, column->length(), &pool));
  }
  if (IsUuid(*column->type()) && storage->id() == Type::STRING) {
    return FormatUuids(*ToEngineLayout(column, pool), pool);
  }
  const ArrayPtr original = TryCastArray(*column, GetStorageType(column->type()), pool);
  ArrayPtr converted = original ? TryCastArray(*original, storage, pool) : nullptr;
  if (!converted) return nullptr;
  if (const TypePtr promoted = PromoteTypes(original->type(), storage); promoted && promoted->Equals(storage))
    return converted;
  // A safe cast still rounds floats and drops struct fields, so a narrowing cast must round-trip.
  const ArrayPtr round_trip = TryCastArray(*converted, original->type(), pool);
  return round_trip && round_trip->Equals(*original, arrow::EqualOptions().nans_equal(true)) ? converted
                                                                                             : nullptr;
}

ArrayPtr RepeatValue(const arrow::Scalar& value, int64_t row_count, arrow::MemoryPool& pool) {
  if (!IsTextType(value.type) || !value.is_valid)
    return UnwrapResult(arrow::MakeArrayFromScalar(value, row_count, &pool));
  return std::make_shared<arrow::DictionaryArray>(arrow::dictionary(arrow::int32(), value.type),
                                                  RepeatValue(arrow::Int32Scalar(0), row_count, pool),
                                                  UnwrapResult(arrow::MakeArrayFromScalar(value, 1, &pool)));
}

SchemaPtr ApplyDeclaredTypes(const arrow::Schema& schema, const std::vector<ColumnSpec>& declared) {
  arrow::FieldVector fields = schema.fields();
  for (const ColumnSpec& spec : declared) {
    if (const int i = FindColumn(schema, spec.name); i >= 0) {
      fields[i] = CopyAnnotations(arrow::field(fields[i]->name(), spec.type, fields[i]->nullable()),
                                  *fields[i], kReaderHintPrefix);
    }
  }
  return arrow::schema(fields, schema.metadata());
}

SchemaPtr WidenDictionaryIndices(const arrow::Schema& schema) {
  arrow::FieldVector fields = schema.fields();
  for (auto& field : fields) {
    if (field->type()->id() != arrow::Type::DICTIONARY) continue;
    const auto& type = static_cast<const arrow::DictionaryType&>(*field->type());
    field = field->WithType(arrow::dictionary(arrow::int32(), type.value_type(), type.ordered()));
  }
  return arrow::schema(fields, schema.metadata());
}

int FindColumn(const arrow::Schema& schema, const std::string& name) {
  if (const int exact = schema.GetFieldIndex(name); exact >= 0) return exact;
  int found = -1;
  for (int i = 0; i < schema.num_fields(); ++i) {
    if (!EqualsIgnoringCase(schema.field(i)->name(), name)) continue;
    if (found >= 0) return -1;
    found = i;
  }
  return found;
}

int FindMatchingColumn(const arrow::Schema& schema, const std::string& name,
                       const arrow::Schema& source_schema) {
  const int found = FindColumn(schema, name);
  if (found < 0 || schema.field(found)->name() == name) return found;
  return source_schema.GetFieldIndex(schema.field(found)->name()) < 0 ? found : -1;
}

std::string DescribeSchemaDifference(const arrow::Schema& a, const arrow::Schema& b) {
  for (const auto& field : a.fields()) {
    const auto other = b.GetFieldByName(field->name());
    if (!other) return fmt::format("only the first has the column {}", QuoteValue(field->name()));
    if (!HaveSameStorageType(UnshredVariantTypes(field)->type(), UnshredVariantTypes(other)->type())) {
      return fmt::format("column {} is {} in the first and {} in the second", QuoteValue(field->name()),
                         field->type()->ToString(), other->type()->ToString());
    }
  }
  for (const auto& field : b.fields()) {
    if (!a.GetFieldByName(field->name())) {
      return fmt::format("only the second has the column {}", QuoteValue(field->name()));
    }
  }
  return a.field_names() == b.field_names() ? "" : "their columns are in different orders";
}

}  // namespace hivize
