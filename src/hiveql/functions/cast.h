#pragma once

#include "hiveql/functions/value.h"

namespace hivize::hiveql {

// Applies Hive's CAST. Throws if Hive has no cast from the value's type to `type`.
Value Cast(const Value& value, const Type& type);
Values CastAll(Values values, const Type& type);

// Applies Cast to the DuckDB expression `sql` of type `from`.
std::string MakeCastSql(const std::string& sql, const Type& from, const Type& to);

// Casts the string literal `text` to a date or timestamp. Invalid text fails the query, and is not NULL.
Value CastTimeLiteral(const Value& text, const Type& type);

// Returns the result type of a CASE or UNION of `values`. A string takes precedence over numbers and dates.
Type GetCommonType(const Values& values);
// Returns the type in which two values are compared. A string is coerced to double or to the date's type.
Type GetComparisonType(const Value& left, const Value& right);
// Casts `value` to the comparison type `type`. An invalid date literal fails the query.
Value CastForComparison(const Value& value, const Type& type);

// Returns SQL that DuckDB sorts as Hive sorts `value`: NULL comes first inside an array or a struct.
std::string MakeSortKey(const Value& value);

}  // namespace hivize::hiveql
