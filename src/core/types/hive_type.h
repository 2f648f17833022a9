#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <string_view>

#include "core/types/column_spec.h"

// Converts between Hive's type names and Arrow types.
namespace hivize {

struct HiveType {
  std::shared_ptr<arrow::DataType> type;
  int max_length = 0;  // The n of varchar(n) and char(n), or 0.
};

// Parses the `name` of a primitive type, such as "BIGINT" or "decimal(10, 2)". Throws Error for other names.
HiveType ParseHiveType(std::string_view name);

// Like ParseHiveType, but also accepts array<>, map<> and struct<>.
HiveType ParseColumnType(std::string_view name);

// Returns Hive's name for `type`, at any nesting depth. Uses Arrow's name for a type that Hive lacks.
std::string GetHiveTypeName(const arrow::DataType& type);

// Like GetHiveTypeName, for the closest type that a table column can have and that holds all values of
// `type`: unsigned integers widen, the null type becomes string, and nanosecond timestamps are
// "timestamp(9)". Struct field names are lowercase, and quoted where ParseColumnType needs it.
std::string FormatColumnType(const std::shared_ptr<arrow::DataType>& type);
std::string FormatColumnType(const ColumnSpec& spec);

// Returns `type` as queries see it: Hive timestamps have no time zone, and stored values are in UTC.
std::shared_ptr<arrow::DataType> RemoveTimeZones(const std::shared_ptr<arrow::DataType>& type);

}  // namespace hivize
