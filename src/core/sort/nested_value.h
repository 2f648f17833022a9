#pragma once

#include <arrow/array/data.h>

#include <cstdint>
#include <memory>
#include <vector>

#include "core/base/buffer.h"
#include "core/types/type_coercion.h"

// Serializes lists, maps and structs within a row. Each value is a validity byte followed by its content.
namespace hivize {

// Appends the value at index `row` of `column` to `out`. Supports every Arrow layout.
void SerializeValue(const arrow::ArraySpan& column, int64_t row, Bytes& out);

// Builds an array of a storage type from serialized values.
class NestedArrayBuilder {
 public:
  NestedArrayBuilder(const TypePtr& type, arrow::MemoryPool& pool);

  // Appends the serialized `value`, and returns a pointer past its end.
  const uint8_t* AppendValue(const uint8_t* value);
  // The result is valid until Clear.
  std::shared_ptr<arrow::ArrayData> Finish();
  void Clear();

 private:
  void AppendEmpty(bool is_valid);
  void AppendValidity(bool is_valid);

  TypePtr type_;
  arrow::Type::type type_id_ = type_->id();
  int width_ = type_->byte_width();  // Negative unless the type has a fixed width.
  int64_t length_ = 0;
  int64_t null_count_ = 0;
  Bytes validity_;
  Bytes data_;
  Buffer<int32_t> offsets_;
  std::vector<NestedArrayBuilder> children_;
};

}  // namespace hivize
