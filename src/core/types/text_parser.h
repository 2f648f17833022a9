#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/types/column_spec.h"

namespace hivize {

// The values of one column, as UTF-8. A view with a null data pointer is NULL.
using Cells = std::span<const std::string_view>;

struct ParsedCells {
  std::shared_ptr<arrow::Array> values;  // Null if a cell does not fit.
  int64_t error_index = 0;               // The index of the first such cell.
};

// Parses text as one type, and never truncates, rounds or overflows. Except in text types, spaces around a
// value are ignored and a blank cell is NULL. Thread-safe.
class TextParser {
 public:
  enum class Strictness {
    kLenient,    // For a declared type: 007 is 7.
    kCanonical,  // For an inferred type: text whose form may be significant, such as 007, does not fit.
  };

  // Throws Error if `spec.type` is unsupported, or `spec.format` is invalid for it.
  TextParser(ColumnSpec spec, Strictness strictness);

  static bool SupportsType(const arrow::DataType& type);

  const std::shared_ptr<arrow::DataType>& type() const { return spec_.type; }
  ParsedCells Parse(Cells cells, arrow::MemoryPool& pool) const { return parse_(cells, pool); }
  // Returns an error message that names `value`, the column and the remedy.
  std::string DescribeParseError(std::string_view value) const;

 private:
  ColumnSpec spec_;
  std::function<ParsedCells(Cells, arrow::MemoryPool&)> parse_;
};

// Parses the utf8 array `text` as `spec.type`. Throws Error, naming the value and the column, if a value does
// not fit exactly.
std::shared_ptr<arrow::Array> ParseStringArray(const arrow::Array& text, const ColumnSpec& spec,
                                               arrow::MemoryPool& pool);

}  // namespace hivize
