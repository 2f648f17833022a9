#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <string_view>

namespace hivize {

// Formats the values of `column` as Hive does: ISO dates, "2020-01-31 10:00:00.5", "true", "1.0", and JSON
// for nested types. A timestamp with a zone is in UTC, and a byte that is not UTF-8 is %XX. NULL stays NULL.
std::shared_ptr<arrow::StringArray> ToText(const std::shared_ptr<arrow::Array>& column);

// Formats each value of `column` as JSON, and NULL as "null". A value without a JSON type, such as a date or
// NaN, becomes a string.
std::shared_ptr<arrow::StringArray> ToJsonText(const std::shared_ptr<arrow::Array>& column);

// Returns `text` as a JSON string literal.
std::string QuoteJsonString(std::string_view text);

}  // namespace hivize
