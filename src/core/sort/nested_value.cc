#include "core/sort/nested_value.h"

#include <arrow/extension_type.h>
#include <arrow/type.h>
#include <arrow/util/binary_view_util.h>

#include "core/base/bytes.h"

namespace hivize {
namespace {

using arrow::ArraySpan;
using arrow::Type;

void SerializeSize(int64_t size, Bytes& out) {
  StoreUnaligned(out.Extend(sizeof(uint32_t)), static_cast<uint32_t>(size));
}

void SerializeBytes(std::string_view text, Bytes& out) {
  SerializeSize(std::ssize(text), out);
  out.Append(text.data(), std::ssize(text));
}

template <class Offset>
void SerializeText(const ArraySpan& column, int64_t row, Bytes& out) {
  const Offset* const offsets = column.GetValues<Offset>(1) + row;
  SerializeBytes(AsStringView(column.buffers[2].data + offsets[0], offsets[1] - offsets[0]), out);
}

void SerializeItems(const ArraySpan& list, int64_t first, int64_t count, Bytes& out) {
  SerializeSize(count, out);
  for (int64_t i = 0; i < count; ++i) SerializeValue(list.child_data[0], first + i, out);
}

template <class Offset>
void SerializeList(const ArraySpan& list, int64_t row, bool is_view, Bytes& out) {
  const Offset* const offsets = list.GetValues<Offset>(1) + row;
  SerializeItems(list, offsets[0], is_view ? list.GetValues<Offset>(2)[row] : offsets[1] - offsets[0], out);
}

// Indices are never negative, so zero extension gives their value.
int64_t LoadDictionaryIndex(const ArraySpan& column, const arrow::DataType& type, int64_t row) {
  const int width = type.byte_width();
  int64_t index = 0;
  std::memcpy(&index, column.buffers[1].data + (column.offset + row) * width, width);
  return index;
}

void AppendBit(Bytes& bits, int64_t position, bool value) {
  if (position % 8 == 0) bits.PushBack(0);
  bits[position / 8] |= static_cast<int>(value) << (position % 8);
}

}  // namespace

void SerializeValue(const ArraySpan& column, int64_t row, Bytes& out) {
  const arrow::DataType* type = column.type;
  if (type->id() == Type::EXTENSION) {
    type = static_cast<const arrow::ExtensionType*>(type)->storage_type().get();
  }
  const Type::type id = type->id();
  const int64_t position = column.offset + row;
  const uint8_t* const validity = column.buffers[0].data;
  if (id == Type::NA || (validity != nullptr && !arrow::bit_util::GetBit(validity, position))) {
    return out.PushBack(0);
  }
  if (id == Type::DICTIONARY) {
    return SerializeValue(column.dictionary(), LoadDictionaryIndex(column, *type, row), out);
  }

  out.PushBack(1);
  switch (id) {
    case Type::BOOL:
      return out.PushBack(arrow::bit_util::GetBit(column.buffers[1].data, position) ? 1 : 0);
    case Type::STRING:
    case Type::BINARY:
      return SerializeText<int32_t>(column, row, out);
    case Type::LARGE_STRING:
    case Type::LARGE_BINARY:
      return SerializeText<int64_t>(column, row, out);
    case Type::STRING_VIEW:
    case Type::BINARY_VIEW:
      return SerializeBytes(
          arrow::util::FromBinaryView(column.GetValues<arrow::BinaryViewType::c_type>(1)[row],
                                      column.GetVariadicBuffers().data()),
          out);
    case Type::LIST:
    case Type::MAP:
    case Type::LIST_VIEW:
      return SerializeList<int32_t>(column, row, id == Type::LIST_VIEW, out);
    case Type::LARGE_LIST:
    case Type::LARGE_LIST_VIEW:
      return SerializeList<int64_t>(column, row, id == Type::LARGE_LIST_VIEW, out);
    case Type::FIXED_SIZE_LIST: {
      const int64_t size = static_cast<const arrow::FixedSizeListType*>(type)->list_size();
      return SerializeItems(column, position * size, size, out);
    }
    case Type::STRUCT:
      for (const ArraySpan& field : column.child_data) SerializeValue(field, position, out);
      return;
    default:
      return out.Append(column.buffers[1].data + position * type->byte_width(), type->byte_width());
  }
}

NestedArrayBuilder::NestedArrayBuilder(const TypePtr& type, arrow::MemoryPool& pool)
    : type_(type), validity_(pool), data_(pool), offsets_(pool) {
  for (const auto& field : type->fields()) children_.emplace_back(field->type(), pool);
  Clear();
}

void NestedArrayBuilder::Clear() {
  length_ = null_count_ = 0;
  validity_.Resize(0);
  data_.Resize(0);
  *offsets_.Resize(1) = 0;
  for (NestedArrayBuilder& child : children_) child.Clear();
}

void NestedArrayBuilder::AppendValidity(bool is_valid) {
  AppendBit(validity_, length_++, is_valid);
  null_count_ += is_valid ? 0 : 1;
}

void NestedArrayBuilder::AppendEmpty(bool is_valid) {
  if (type_id_ == Type::BOOL) {
    AppendBit(data_, length_, false);
  } else if (type_id_ == Type::STRUCT) {
    // The fields of a NULL struct still occupy a slot each, and may not be nullable.
    for (NestedArrayBuilder& field : children_) field.AppendEmpty(/*is_valid=*/field.type_id_ != Type::NA);
  } else if (width_ >= 0) {
    std::fill_n(data_.Extend(width_), width_, 0);
  } else {
    offsets_.PushBack(int32_t{offsets_.end()[-1]});
  }
  AppendValidity(is_valid);
}

const uint8_t* NestedArrayBuilder::AppendValue(const uint8_t* value) {
  if (*value++ == 0) {
    AppendEmpty(/*is_valid=*/false);
    return value;
  }
  if (type_id_ == Type::BOOL) {
    AppendBit(data_, length_, *value++ != 0);
  } else if (type_id_ == Type::STRUCT) {
    for (NestedArrayBuilder& field : children_) value = field.AppendValue(value);
  } else if (width_ >= 0) {
    data_.Append(value, width_);
    value += width_;
  } else {
    const auto size = LoadUnaligned<uint32_t>(value);
    value += sizeof(size);
    if (children_.empty()) {
      data_.Append(value, size);
      value += size;
    } else {
      for (uint32_t i = 0; i < size; ++i) value = children_[0].AppendValue(value);
    }
    offsets_.PushBack(static_cast<int32_t>(offsets_.end()[-1] + size));
  }
  AppendValidity(true);
  return value;
}

std::shared_ptr<arrow::ArrayData> NestedArrayBuilder::Finish() {
  const bool has_bitmap = null_count_ > 0 && type_id_ != Type::NA;
  arrow::BufferVector buffers = {has_bitmap ? validity_.WrapInArrowBuffer() : nullptr};
  if (arrow::is_binary_like(type_id_) || arrow::is_list_like(type_id_))
    buffers.push_back(offsets_.WrapInArrowBuffer());
  if (children_.empty() && type_id_ != Type::NA) buffers.push_back(data_.WrapInArrowBuffer());
  arrow::ArrayDataVector children;
  for (NestedArrayBuilder& child : children_) children.push_back(child.Finish());
  return arrow::ArrayData::Make(type_, length_, std::move(buffers), std::move(children), null_count_);
}

}  // namespace hivize
