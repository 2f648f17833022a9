#pragma once

#include <arrow/type_fwd.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"
#include "core/format/parquet/hivize_metadata.h"

// Formats and parses KEY=VALUE directory names. The canonical encoding gives the same value in Spark, DuckDB,
// Polars and pyarrow.
namespace hivize {

// The text form of a partition key's value, or nothing for NULL.
using KeyValue = std::optional<std::string>;

inline constexpr std::string_view kNullKeyValue = "__HIVE_DEFAULT_PARTITION__";

struct KeyDirectory {
  std::string key;
  KeyValue value;
};

// Accepts strings, integers, booleans, dates, timestamps and decimals. `type` must be a storage type.
bool IsKeyType(const arrow::DataType& type);

// Throws if `key` is empty, or if readers would skip its directories as hidden.
void CheckKeyName(const std::string& key);

// Returns the canonical text of `column[row]`. `column` has a layout that CoerceColumn returns.
KeyValue FormatKeyValue(const arrow::Array& column, int64_t row);

// Parses `value` as any supported writer formats it. Returns null if it is not a value of `type`.
std::shared_ptr<arrow::Scalar> ParseKeyValue(const KeyValue& value, const TypePtr& type);

// Returns an integer, date or boolean type if `value` is the canonical text of one, and otherwise the string
// type. For example, `01` is a string.
TypePtr InferKeyType(const std::string& value);

// Returns the canonical directory name. Throws if `value` is the string kNullKeyValue.
std::string FormatDirectoryName(const std::string& key, const KeyValue& value);
// Returns the name as Hive lists it, without escaping the string NULL.
std::string FormatHiveDirectoryName(const std::string& key, const KeyValue& value);

// Throws if a component of the path `partition` is too long or is not UTF-8.
void CheckPartitionName(const std::string& partition);

// Returns nothing if `name` is not of the form KEY=VALUE.
std::optional<KeyDirectory> ParseDirectoryName(std::string_view name);

// Returns the KEY=VALUE components of the relative path `directory`.
std::vector<KeyDirectory> ParsePartitionPath(const fs::path& directory);

// Returns "part-00000.parquet" for `index` 0, with more digits if `count` files need them to sort by name.
std::string FormatDataFileName(int64_t index, int64_t count);

// Returns the canonical form of the directory name `name`, or nothing if it does not encode a value of `key`.
std::optional<std::string> CanonicalizeDirectoryName(std::string_view name, const PartitionKeyField& key);

}  // namespace hivize
