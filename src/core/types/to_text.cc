#include "core/types/to_text.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/compute/cast.h>
#include <arrow/extension_type.h>
#include <arrow/scalar.h>

#include <cctype>
#include <charconv>
#include <cmath>

#include "core/base/error.h"
#include "core/base/percent_encoding.h"
#include "core/types/type_coercion.h"

namespace hivize {
namespace {

using arrow::Type;
using StringArrayPtr = std::shared_ptr<arrow::StringArray>;

template <class Array>
std::shared_ptr<Array> CastArrayTo(const arrow::Array& column, const TypePtr& type) {
  return std::static_pointer_cast<Array>(UnwrapResult(arrow::compute::Cast(column, type)));
}

// Returns `formatter(row)` for each non-NULL row of `column`.
template <class Formatter>
StringArrayPtr FormatEachRow(const arrow::Array& column, Formatter formatter) {
  arrow::StringBuilder texts;
  for (int64_t row = 0; row < column.length(); ++row) {
    CheckStatus(column.IsNull(row) ? texts.AppendNull() : texts.Append(formatter(row)));
  }
  return std::static_pointer_cast<arrow::StringArray>(UnwrapResult(texts.Finish()));
}

ArrayPtr CastToStorageType(const ArrayPtr& column) {
  if (column->type_id() == Type::EXTENSION) {
    return CastToStorageType(static_cast<const arrow::ExtensionArray&>(*column).storage());
  }
  const TypePtr type = GetStorageType(column->type());
  return column->type()->Equals(type) ? column : CastArrayTo<arrow::Array>(*column, type);
}

// Formats `value` as Java does: the shortest digits, always a point, and an exponent outside 0.001 to 10^7.
template <class Float>
std::string FormatJavaFloat(Float value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  const bool is_plain = value == 0 || (std::abs(value) >= Float(1e-3) && std::abs(value) < Float(1e7));
  const auto notation = is_plain ? std::chars_format::fixed : std::chars_format::scientific;
  char buffer[40];
  const std::string text(buffer, std::to_chars(buffer, std::end(buffer), value, notation).ptr);
  std::string digits = text.substr(0, text.find('e'));
  const int exponent = is_plain ? 0 : std::stoi(text.substr(digits.size() + 1));
  if (!digits.contains('.')) digits += ".0";
  return is_plain ? digits : fmt::format("{}E{}", digits, exponent);
}

template <class Array>
StringArrayPtr FormatFloatArray(const ArrayPtr& column, const TypePtr& type) {
  const auto values = CastArrayTo<Array>(*column, type);
  return FormatEachRow(*values, [&](int64_t row) { return FormatJavaFloat(values->Value(row)); });
}

// Arrow writes a small decimal as 1.5E-7.
std::string ExpandDecimalExponent(std::string_view decimal) {
  const size_t mark = decimal.find("E-");
  if (mark == std::string_view::npos) return std::string(decimal);
  std::string digits(decimal.substr(0, mark));
  std::erase_if(digits, [](char c) { return c == '-' || c == '.'; });
  const std::string zeros(std::stoi(std::string(decimal.substr(mark + 2))) - 1, '0');
  return fmt::format("{}0.{}{}", decimal[0] == '-' ? "-" : "", zeros, digits);
}

std::string_view TrimFractionZeros(std::string_view time) {
  if (!time.contains('.')) return time;
  time = time.substr(0, time.find_last_not_of('0') + 1);
  return time.substr(0, time.size() - time.ends_with('.'));
}

// Casts `column` to `type`, which is utf8 or binary, and returns `rewriter(value)` for each value.
template <class Rewriter>
StringArrayPtr RewriteAsText(const arrow::Array& column, Rewriter rewriter,
                             const TypePtr& type = arrow::utf8()) {
  const auto values = CastArrayTo<arrow::BinaryArray>(column, type);
  return FormatEachRow(*values, [&](int64_t row) { return rewriter(values->GetView(row)); });
}

// Formats lists as JSON arrays, and maps as JSON objects.
StringArrayPtr FormatListArray(const arrow::ListArray& lists) {
  // A sliced list array still has the items of all lists.
  const int64_t first_item = lists.value_offset(0);
  const int64_t item_count = lists.value_offset(lists.length()) - first_item;
  const auto* maps = dynamic_cast<const arrow::MapArray*>(&lists);
  const StringArrayPtr keys = maps ? ToText(maps->keys()->Slice(first_item, item_count)) : nullptr;
  const StringArrayPtr values =
      ToJsonText((maps ? maps->items() : lists.values())->Slice(first_item, item_count));
  return FormatEachRow(lists, [&](int64_t row) {
    std::string text(1, maps ? '{' : '[');
    for (int64_t item = lists.value_offset(row); item < lists.value_offset(row + 1); ++item) {
      if (item > lists.value_offset(row)) text += ',';
      if (maps) text += QuoteJsonString(keys->GetView(item - first_item)) + ':';
      text += values->GetView(item - first_item);
    }
    return text + (maps ? '}' : ']');
  });
}

StringArrayPtr FormatStructArray(const arrow::StructArray& structs) {
  std::vector<StringArrayPtr> fields;
  for (const ArrayPtr& field : structs.fields()) fields.push_back(ToJsonText(field));
  return FormatEachRow(structs, [&](int64_t row) {
    std::string text = "{";
    for (int i = 0; i < structs.num_fields(); ++i) {
      text += fmt::format("{}{}:{}", i > 0 ? "," : "", QuoteJsonString(structs.type()->field(i)->name()),
                          fields[i]->GetView(row));
    }
    return text + '}';
  });
}

}  // namespace

StringArrayPtr ToText(const ArrayPtr& any_column) {
  if (any_column->length() == 0) return FormatEachRow(*any_column, [](int64_t) { return ""; });
  const ArrayPtr column = CastToStorageType(any_column);
  const Type::type type = column->type_id();
  if (type == Type::STRING) return std::static_pointer_cast<arrow::StringArray>(column);
  if (type == Type::BINARY || type == Type::FIXED_SIZE_BINARY)
    return RewriteAsText(*column, EncodeInvalidUtf8, arrow::binary());
  if (type == Type::DOUBLE) return FormatFloatArray<arrow::DoubleArray>(column, arrow::float64());
  if (arrow::is_floating(type)) return FormatFloatArray<arrow::FloatArray>(column, arrow::float32());
  if (arrow::is_decimal(type)) return RewriteAsText(*column, ExpandDecimalExponent);
  if (arrow::is_time(type)) return RewriteAsText(*column, TrimFractionZeros);
  if (type == Type::TIMESTAMP) {
    const auto unit = static_cast<const arrow::TimestampType&>(*column->type()).unit();
    return RewriteAsText(*UnwrapResult(column->View(arrow::timestamp(unit))), TrimFractionZeros);
  }
  if (type == Type::LIST || type == Type::MAP)
    return FormatListArray(static_cast<const arrow::ListArray&>(*column));
  if (type == Type::STRUCT) return FormatStructArray(static_cast<const arrow::StructArray&>(*column));
  if (arrow::compute::CanCast(*column->type(), *arrow::utf8()))
    return CastArrayTo<arrow::StringArray>(*column, arrow::utf8());
  return FormatEachRow(*column,
                       [&](int64_t row) { return UnwrapResult(column->GetScalar(row))->ToString(); });
}

StringArrayPtr ToJsonText(const ArrayPtr& column) {
  const Type::type type = GetStorageType(column->type())->id();
  const bool is_number = arrow::is_numeric(type) || arrow::is_decimal(type);
  const bool is_json = type == Type::BOOL || type == Type::LIST || type == Type::MAP || type == Type::STRUCT;
  const StringArrayPtr texts = ToText(column);
  arrow::StringBuilder values;
  for (int64_t row = 0; row < texts->length(); ++row) {
    const std::string_view text = texts->IsNull(row) ? "null" : texts->GetView(row);
    const bool is_unquoted = texts->IsNull(row) || is_json || (is_number && std::isdigit(text.back()) != 0);
    CheckStatus(is_unquoted ? values.Append(text) : values.Append(QuoteJsonString(text)));
  }
  return std::static_pointer_cast<arrow::StringArray>(UnwrapResult(values.Finish()));
}

std::string QuoteJsonString(std::string_view text) {
  std::string json = "\"";
  for (const char c : EncodeInvalidUtf8(text)) {
    if (c == '"' || c == '\\') json += '\\';
    if (static_cast<uint8_t>(c) < ' ') {
      json += c == '\n' ? "\\n" : c == '\t' ? "\\t" : fmt::format("\\u{:04x}", c + 0);
    } else {
      json += c;
    }
  }
  return json + '"';
}

}  // namespace hivize
