#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/types/text_parser.h"

// Interprets points and commas in a numeric column that has no format. Their meaning depends on the delimiter
// of the file.
namespace hivize {

struct AmbiguousNumber {
  int64_t row;
  std::string message;
};

// Returns the first of `cells` whose point may be a thousands separator, such as 1.234 in a
// semicolon-delimited file. Returns nullopt if another cell, such as 1.5, has a decimal point.
std::optional<AmbiguousNumber> FindAmbiguousNumber(Cells cells, char delimiter, const ColumnSpec& target);

// Returns `target`, with a decimal-comma format if one of `cells`, such as 2,40, is unambiguous.
ColumnSpec InferDecimalComma(Cells cells, char delimiter, ColumnSpec target);

// Records `delimiter` on a text `field`, for the code that later parses it. 0 stands for none or a comma.
std::shared_ptr<arrow::Field> AnnotateDelimiter(const std::shared_ptr<arrow::Field>& field, char delimiter);
char GetAnnotatedDelimiter(const arrow::Field& field);

}  // namespace hivize
