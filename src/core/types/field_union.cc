#include "core/types/field_union.h"

#include <algorithm>

#include "core/types/leaf_types.h"
#include "core/types/variant_column.h"

namespace hivize {
namespace {

using arrow::Type;

// Returns the type with which `field` joins `other`. INT96 has neither a unit nor a time zone, so it takes
// those of INT64 timestamps: Spark cannot open the INT64 nanoseconds that Arrow reads INT96 as.
TypePtr GetTypeForUnion(const arrow::Field& field, const arrow::Field& other) {
  if (GetStoredAs(field) != kInt96) return field.type();
  const bool is_other_int96 = GetStoredAs(other) == kInt96;
  const TypePtr found = FindLeafType(other.type(), Type::TIMESTAMP);
  if (is_other_int96 && (!found || !HasTimeZone(*found) || HasTimeZone(*field.type()))) return field.type();
  if (!found) return ReplaceTimestampTypes(field.type(), arrow::timestamp(arrow::TimeUnit::MICRO, "UTC"));
  const auto& timestamp = static_cast<const arrow::TimestampType&>(*found);
  return ReplaceTimestampTypes(
      field.type(),
      arrow::timestamp(std::max(timestamp.unit(), arrow::TimeUnit::MICRO), timestamp.timezone()));
}

}  // namespace

FieldPtr UnifyFields(const FieldPtr& first, const FieldPtr& second) {
  const bool is_nullable = first->nullable() || second->nullable();
  const bool are_typed = first->type()->id() != Type::NA && second->type()->id() != Type::NA;
  if (are_typed && GetSemanticType(*first) == GetSemanticType(*second)) {
    const bool is_same_layout = HaveSameStorageType(first->type(), second->type());
    const FieldPtr a = is_same_layout ? first : UnshredVariantTypes(first);
    const FieldPtr b = is_same_layout ? second : UnshredVariantTypes(second);
    if (const TypePtr type = UnifyTypes(GetTypeForUnion(*a, *b), GetTypeForUnion(*b, *a))) {
      return arrow::field(first->name(), type, is_nullable,
                          MergeMetadata(first->metadata(), second->metadata()));
    }
  }
  if (IsAllNull(*second) && first->type()->id() != Type::NA) return first->WithNullable(is_nullable);
  return IsAllNull(*first) ? second->WithName(first->name())->WithNullable(is_nullable) : nullptr;
}

}  // namespace hivize
