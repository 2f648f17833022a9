#include "core/format/csv/decimal_mark.h"

#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>

#include "core/base/string_util.h"
#include "core/types/number_parser.h"

namespace hivize {
namespace {

constexpr const char* kDelimiterKey = "hivize.delimiter";

bool IsNumberWithoutFormat(const ColumnSpec& spec) {
  return spec.format.empty() && (arrow::is_numeric(*spec.type) || arrow::is_decimal(*spec.type));
}

// Whether one of `cells` contains `mark` at a position where it cannot be a thousands separator.
bool HasUnambiguousDecimalMark(Cells cells, char mark) {
  return std::ranges::any_of(cells, [&](std::string_view cell) {
    cell = TrimWhitespace(cell);
    if (!cell.contains(mark)) return false;
    return cell.starts_with('0') || cell.starts_with("-0") ||
           !ParseFloat<double>(cell, {.decimal_mark = mark == '.' ? ',' : '.', .group_mark = mark});
  });
}

}  // namespace

std::optional<AmbiguousNumber> FindAmbiguousNumber(Cells cells, char delimiter, const ColumnSpec& target) {
  if (delimiter != ';' || !IsNumberWithoutFormat(target) || HasUnambiguousDecimalMark(cells, '.'))
    return std::nullopt;
  const auto cell = std::ranges::find_if(cells, [](auto text) { return text.contains('.'); });
  if (cell == cells.end()) return std::nullopt;
  return AmbiguousNumber{
      cell - cells.begin(),
      fmt::format("{} in column {} may be a thousand or a fraction; in a schema, give it the format "
                  "#.##0,00 or 0.00",
                  QuoteValue(*cell), QuoteValue(target.name))};
}

ColumnSpec InferDecimalComma(Cells cells, char delimiter, ColumnSpec target) {
  if (delimiter != 0 && delimiter != ',' && IsNumberWithoutFormat(target) &&
      HasUnambiguousDecimalMark(cells, ',')) {
    target.format = "0,00";
  }
  return target;
}

std::shared_ptr<arrow::Field> AnnotateDelimiter(const std::shared_ptr<arrow::Field>& field, char delimiter) {
  if (delimiter == 0 || delimiter == ',') return field;
  return field->WithMetadata(arrow::key_value_metadata({kDelimiterKey}, {std::string(1, delimiter)}));
}

char GetAnnotatedDelimiter(const arrow::Field& field) {
  return field.metadata() ? field.metadata()->Get(kDelimiterKey).ValueOr("")[0] : '\0';
}

}  // namespace hivize
