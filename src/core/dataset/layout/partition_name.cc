#include "core/dataset/layout/partition_name.h"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/scalar.h>
#include <arrow/util/utf8.h>

#include <climits>

#include "core/base/percent_encoding.h"
#include "core/base/string_util.h"
#include "core/types/text_column.h"

namespace hivize {
namespace {

using arrow::Type;

// Escapes the same characters as Hive. Spaces and non-ASCII characters stay, because Spark decodes an escaped
// UTF-8 sequence byte by byte.
std::string EscapeAsHive(std::string_view text) {
  constexpr std::string_view kSpecial = "\"#%'*/:=?\\{[]^\x7F";
  std::string escaped;
  for (const char character : text) {
    const auto byte = static_cast<uint8_t>(character);
    if (byte < ' ' || kSpecial.contains(character)) {
      escaped += fmt::format("%{:02X}", byte);
    } else {
      escaped += character;
    }
  }
  return escaped;
}

// DuckDB reads k=NULL as NULL.
std::string EscapeKeyText(std::string_view text) {
  if (!EqualsIgnoringCase(text, "null")) return EscapeAsHive(text);
  return fmt::format("%{:02X}{}", static_cast<uint8_t>(text[0]), text.substr(1));
}

std::string JoinKeyAndValue(const std::string& key, const KeyValue& value) {
  return EscapeKeyText(key) + "=" + (value ? EscapeKeyText(*value) : std::string(kNullKeyValue));
}

// Arrow would write a small decimal with an exponent.
std::string FormatDecimalKey(const arrow::Array& column, int64_t row) {
  const auto& type = static_cast<const arrow::DecimalType&>(*column.type());
  const auto unscaled = UnwrapResult(arrow::DecimalType::Make(type.id(), type.precision(), 0));
  std::string digits = UnwrapResult(UnwrapResult(column.View(unscaled))->GetScalar(row))->ToString();
  if (type.scale() <= 0) return digits + std::string(-type.scale(), '0');
  const size_t sign = digits[0] == '-' ? 1 : 0;
  digits.insert(sign, std::max<int64_t>(0, type.scale() + 1 - (std::ssize(digits) - sign)), '0');
  return digits.insert(digits.size() - type.scale(), ".");
}

// Formats in UTC if the column has a time zone. Omits trailing zeros, so that the unit does not matter.
std::string FormatTimestampKey(const arrow::Array& column, int64_t row) {
  const auto unit = static_cast<const arrow::TimestampType&>(*column.type()).unit();
  std::string text = arrow::TimestampScalar(column.data()->GetValues<int64_t>(1)[row], unit).ToString();
  if (unit != arrow::TimeUnit::SECOND) text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

[[noreturn]] void RejectKeyValue(const KeyDirectory& directory, std::string_view reason) {
  Fail("cannot partition by {}: its value {} {}", QuoteValue(directory.key),
       QuoteValue(directory.value.value_or("NULL")), reason);
}

}  // namespace

bool IsKeyType(const arrow::DataType& type) {
  const Type::type id = type.id();
  return arrow::is_binary_like(id) || arrow::is_integer(id) || arrow::is_decimal(id) || arrow::is_date(id) ||
         id == Type::BOOL || id == Type::TIMESTAMP;
}

void CheckKeyName(const std::string& key) {
  if (key.empty()) Fail<UsageError>("a partition key needs a name");
  if (key[0] == '_' || key[0] == '.') {
    Fail("cannot partition by {}: readers skip directories whose names start with '{}'; rename the column",
         QuoteValue(key), key[0]);
  }
}

KeyValue FormatKeyValue(const arrow::Array& column, int64_t row) {
  if (column.IsNull(row)) return std::nullopt;
  if (IsTextType(column.type())) return std::string(TextColumn(*column.data())[row]);
  if (arrow::is_decimal(column.type_id())) return FormatDecimalKey(column, row);
  std::string text = column.type_id() == Type::TIMESTAMP ? FormatTimestampKey(column, row)
                                                         : UnwrapResult(column.GetScalar(row))->ToString();
  if (arrow::is_temporal(column.type_id()) && text.find_first_not_of("0123456789") != 4) {
    Fail("cannot partition by the value {}: readers support only the years 0 to 9999", text);
  }
  return text;
}

std::shared_ptr<arrow::Scalar> ParseKeyValue(const KeyValue& value, const TypePtr& type) {
  if (!value || (!IsTextType(type) && EqualsIgnoringCase(*value, "null"))) return arrow::MakeNullScalar(type);
  if (type->id() == Type::TIMESTAMP) {
    // Other tools pad the fraction to their own unit.
    std::string text = *value;
    if (text.ends_with('Z')) text.pop_back();
    if (text.contains('.') && !text.contains('+')) text.erase(text.find_last_not_of('0') + 1);
    if (text.ends_with('.')) text.pop_back();
    return arrow::Scalar::Parse(type, text).ValueOr(nullptr);
  }
  if (!arrow::is_decimal(type->id())) return arrow::Scalar::Parse(type, *value).ValueOr(nullptr);
  const auto cast = arrow::compute::Cast(arrow::Datum(*value), type);
  return cast.ok() ? cast->scalar() : nullptr;
}

TypePtr InferKeyType(const std::string& value) {
  for (const TypePtr& type : {arrow::int64(), arrow::date32(), arrow::boolean()}) {
    const auto parsed = arrow::Scalar::Parse(type, value);
    if (parsed.ok() && (*parsed)->ToString() == value) return type;
  }
  return arrow::utf8();
}

std::string FormatDirectoryName(const std::string& key, const KeyValue& value) {
  if (value == kNullKeyValue) RejectKeyValue({key, value}, "is reserved for NULL");
  return JoinKeyAndValue(key, value);
}

std::string FormatHiveDirectoryName(const std::string& key, const KeyValue& value) {
  return EscapeAsHive(key) + "=" + (value ? EscapeAsHive(*value) : std::string(kNullKeyValue));
}

void CheckPartitionName(const std::string& partition) {
  arrow::util::InitializeUTF8();
  for (const fs::path& component : fs::path(partition)) {
    const std::string& name = component.native();
    if (!arrow::util::ValidateUTF8(name)) RejectKeyValue(*ParseDirectoryName(name), "is not UTF-8 text");
    if (name.size() <= NAME_MAX) continue;
    RejectKeyValue(
        *ParseDirectoryName(name),
        fmt::format("makes a directory name of {} bytes, and the limit is {}", name.size(), NAME_MAX));
  }
}

std::optional<KeyDirectory> ParseDirectoryName(std::string_view name) {
  const size_t equals = name.find('=');
  if (equals == 0 || equals == std::string_view::npos || name[0] == '.') return std::nullopt;
  const std::string_view value = name.substr(equals + 1);
  return KeyDirectory{DecodePercent(name.substr(0, equals)),
                      value == kNullKeyValue ? KeyValue() : DecodePercent(value)};
}

std::vector<KeyDirectory> ParsePartitionPath(const fs::path& directory) {
  std::vector<KeyDirectory> keys;
  for (const fs::path& component : directory) {
    if (auto key = ParseDirectoryName(component.native())) keys.push_back(*std::move(key));
  }
  return keys;
}

std::string FormatDataFileName(int64_t index, int64_t count) {
  return fmt::format("part-{:0{}}.parquet", index, std::max<size_t>(5, std::to_string(count - 1).size()));
}

std::optional<std::string> CanonicalizeDirectoryName(std::string_view name, const PartitionKeyField& key) {
  const auto directory = ParseDirectoryName(name);
  if (!directory || !EqualsIgnoringCase(directory->key, key.name)) return std::nullopt;
  KeyValue value = directory->value;
  if (!IsTextType(key.type)) {
    const auto scalar = ParseKeyValue(value, key.type);
    if (!scalar) return std::nullopt;
    value = FormatKeyValue(*UnwrapResult(arrow::MakeArrayFromScalar(*scalar, 1)), 0);
  }
  return JoinKeyAndValue(key.name, value);
}

}  // namespace hivize
