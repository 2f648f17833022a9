#pragma once

#include <arrow/type_fwd.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace hivize {

// Rebuilds values in Parquet's binary VARIANT encoding from a struct of `value` and `typed_value`.
class ShreddedVariant {
 public:
  // `group` must have a storage type. Throws if it is not a layout of Parquet's shredding specification.
  explicit ShreddedVariant(const arrow::Array& group);

  // Appends the encoded value of `row` to `output`, or a VARIANT null if the value is missing.
  // `metadata` is the row's dictionary of field names. Throws if the value is malformed.
  void AppendValue(int64_t row, std::string_view metadata, std::string& output) const;

 private:
  bool HasValue(int64_t row) const;
  void AppendObject(int64_t row, std::string_view metadata, std::string& output) const;
  void AppendArray(int64_t row, std::string_view metadata, std::string& output) const;

  std::shared_ptr<arrow::Array> group_;
  std::shared_ptr<arrow::BinaryArray> value_;  // Either may be null.
  std::shared_ptr<arrow::Array> typed_value_;
  std::vector<ShreddedVariant> children_;  // An object's fields, or an array's element.
};

}  // namespace hivize
