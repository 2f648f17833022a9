#pragma once

#include <functional>

#include "core/types/type_coercion.h"

namespace hivize {

// Returns GetStorageType(type) with each leaf type replaced by `transform(leaf)`. The leaves are visited in
// the order of their Parquet columns.
TypePtr TransformLeafTypes(const TypePtr& type, const std::function<TypePtr(const TypePtr&)>& transform);

// Returns the first leaf of GetStorageType(type) with the type `id`, or null.
TypePtr FindLeafType(const TypePtr& type, arrow::Type::type id);

// Whether `type` is or contains a date32 or a timestamp.
bool HasDateOrTimestamp(const TypePtr& type);

// Returns GetStorageType(type) with each timestamp type replaced by `timestamp_type`.
TypePtr ReplaceTimestampTypes(const TypePtr& type, const TypePtr& timestamp_type);

// Whether `type` is a timestamp with a time zone.
bool HasTimeZone(const arrow::DataType& type);

// Whether the storage types of `a` and `b` are equal. Ignores the names of the inner fields of lists and
// maps, on which Parquet writers disagree.
bool HaveSameStorageType(const TypePtr& a, const TypePtr& b);

}  // namespace hivize
