#include "core/sort/normalized_key.h"

#include <arrow/array/data.h>
#include <arrow/type.h>

#include <algorithm>

#include "core/base/bytes.h"
#include "core/types/text_column.h"

namespace hivize {
namespace {

using arrow::Type;

// Text is terminated by a zero byte. Its bytes 0 and 1 are escaped as the pairs (1, 1) and (1, 2).
constexpr uint8_t kEscape = 1;

HIVIZE_HOT bool NeedsEscaping(std::string_view text) {
  uint8_t min_byte = UINT8_MAX;
  for (const char byte : text) min_byte = std::min<uint8_t>(min_byte, byte);
  return min_byte <= kEscape;
}

void InvertBytes(uint8_t* begin, uint8_t* end) {
  for (; begin < end; ++begin) *begin = ~*begin;
}

template <class T>
constexpr T kSignBit = T{1} << (8 * sizeof(T) - 1);

template <class T>
auto MakeFloatNormalizer(T infinity) {
  return [infinity](T bits) -> T {
    const T magnitude = bits & ~kSignBit<T>;
    if (magnitude > infinity) return std::numeric_limits<T>::max();
    return (bits & kSignBit<T>) != 0 ? kSignBit<T> - magnitude : kSignBit<T> + magnitude;
  };
}

// Calls `visit` with the XOR mask, of the width of `type`, that makes its integers compare as unsigned.
template <class Visit>
void DispatchOnBias(const arrow::DataType& type, Visit visit) {
  const auto visit_bias = [&]<class T>(T sign_bit) {
    visit(arrow::is_unsigned_integer(type) ? T{0} : sign_bit);
  };
  if (type.byte_width() == 1) return visit_bias(kSignBit<uint8_t>);
  if (type.byte_width() == 2) return visit_bias(kSignBit<uint16_t>);
  if (type.byte_width() == 4) return visit_bias(kSignBit<uint32_t>);
  visit_bias(kSignBit<uint64_t>);
}

}  // namespace

bool KeyNormalizer::IsDecodable(const TypePtr& type) {
  return arrow::is_primitive(*type) && type->id() != Type::BOOL && !arrow::is_floating(*type) &&
         type->byte_width() <= 8;
}

void KeyNormalizer::DecodeInPlace(const TypePtr& type, bool descending, std::span<uint8_t> values) {
  assert(IsDecodable(type) && values.size() % type->byte_width() == 0);
  DispatchOnBias(*type, [&]<class T>(T bias) {
    const T xor_mask = descending ? ~bias : bias;
    for (uint8_t* position = values.data(); position < values.data() + values.size(); position += sizeof(T)) {
      StoreUnaligned<T>(position, ToBigEndian(LoadUnaligned<T>(position)) ^ xor_mask);
    }
  });
}

bool IsSortable(const TypePtr& type) {
  const Type::type id = GetStorageType(type)->id();
  return id == Type::NA || arrow::is_binary_like(id) || arrow::is_fixed_width(id);
}

KeyNormalizer::KeyNormalizer(const arrow::ArrayData& column, bool descending, bool nulls_first)
    : column_(column),
      descending_(descending),
      valid_marker_(nulls_first ? 1 : 0),
      null_marker_(1 - valid_marker_),
      is_text_(IsTextType(column.type)) {
  assert(IsSortable(column.type));
  if (is_text_) {
    needs_escapes_ = NeedsEscaping(TextColumn(column).GetAllEntryBytes());
  } else if (column.type->id() != Type::NA) {
    width_ = (column.type->bit_width() + 7) / 8;
  }
}

bool KeyNormalizer::IsVerbatim(std::string_view value) const {
  return !descending_ && !(needs_escapes_ && NeedsEscaping(value));
}

void KeyNormalizer::AddKeySizes(int64_t* sizes) const {
  if (!is_text_) {
    for (int64_t row = 0; row < column_.length; ++row) sizes[row] += 1 + width_;
    return;
  }
  const TextColumn text(column_);
  const NullMask nulls(column_);
  for (int64_t row = 0; row < column_.length; ++row) {
    sizes[row] += nulls[row] ? 1 : text[row].size() + 2;
    if (needs_escapes_ && !nulls[row]) {
      sizes[row] += std::ranges::count_if(text[row], [](uint8_t byte) { return byte <= kEscape; });
    }
  }
}

template <class T, class Normalize>
void KeyNormalizer::WriteNumbers(int64_t begin, std::span<uint8_t*> cursors, Normalize normalize) const {
  const T* const values = column_.GetValues<T>(1);
  const NullMask nulls(column_);
  const T xor_mask = descending_ ? std::numeric_limits<T>::max() : 0;
  int64_t row = begin;
  for (uint8_t*& out : cursors) {
    const bool is_null = nulls[row];
    out = StoreUnaligned<T>(StoreUnaligned(out, is_null ? null_marker_ : valid_marker_),
                            is_null ? 0 : ToBigEndian<T>(normalize(values[row]) ^ xor_mask));
    ++row;
  }
}

void KeyNormalizer::WriteText(int64_t begin, std::span<uint8_t*> cursors) const {
  const TextColumn text(column_);
  const NullMask nulls(column_);
  int64_t row = begin;
  for (uint8_t*& cursor : cursors) {
    uint8_t* const start = StoreUnaligned(cursor, nulls[row] ? null_marker_ : valid_marker_);
    uint8_t* out = start;
    if (!nulls[row]) {
      const std::string_view value = text[row];
      if (!needs_escapes_) {
        out = std::copy_n(AsBytes(value), value.size(), out);
      } else {
        for (const uint8_t byte : value) {
          if (byte <= kEscape) *out++ = kEscape;
          *out++ = byte <= kEscape ? byte + 1 : byte;
        }
      }
      *out++ = 0;
      if (descending_) InvertBytes(start, out);
    }
    cursor = out;
    ++row;
  }
}

void KeyNormalizer::WriteFixedWidth(int64_t begin, std::span<uint8_t*> cursors) const {
  const Type::type id = column_.type->id();
  const NullMask nulls(column_);
  int64_t row = begin;
  for (uint8_t*& cursor : cursors) {
    const bool is_null = id == Type::NA || nulls[row];
    const int64_t position = column_.offset + row++;
    uint8_t* const out = StoreUnaligned(cursor, is_null ? null_marker_ : valid_marker_);
    cursor = out + width_;
    if (is_null) {
      std::fill_n(out, width_, 0);
      continue;
    }
    const auto* const values = column_.GetValues<uint8_t>(1, 0);
    if (id == Type::BOOL) {
      *out = arrow::bit_util::GetBit(values, position) ? 1 : 0;
    } else if (arrow::is_decimal(id)) {
      std::reverse_copy(values + position * width_, values + (position + 1) * width_, out);
      *out ^= kSignBit<uint8_t>;
    } else {
      std::copy_n(values + position * width_, width_, out);
    }
    if (descending_) InvertBytes(out, out + width_);
  }
}

void KeyNormalizer::WriteKeys(int64_t begin, std::span<uint8_t*> cursors) const {
  assert(begin >= 0 && begin + std::ssize(cursors) <= column_.length);
  const Type::type id = column_.type->id();
  if (is_text_) return WriteText(begin, cursors);
  if (id == Type::HALF_FLOAT)
    return WriteNumbers<uint16_t>(begin, cursors, MakeFloatNormalizer<uint16_t>(0x7C00));
  if (id == Type::FLOAT)
    return WriteNumbers<uint32_t>(begin, cursors, MakeFloatNormalizer<uint32_t>(0xFFU << 23));
  if (id == Type::DOUBLE)
    return WriteNumbers<uint64_t>(begin, cursors, MakeFloatNormalizer<uint64_t>(0x7FFULL << 52));
  if (!IsDecodable(column_.type)) return WriteFixedWidth(begin, cursors);
  DispatchOnBias(*column_.type, [&]<class T>(T bias) {
    WriteNumbers<T>(begin, cursors, [bias](T bits) -> T { return bits ^ bias; });
  });
}

void NormalizedKeys::Encode(const std::vector<KeyNormalizer>& columns, int64_t row_count) {
  std::fill_n(offsets_.Resize(row_count + 1), row_count + 1, 0);
  for (const KeyNormalizer& column : columns) column.AddKeySizes(offsets_.data() + 1);
  for (int64_t row = 0; row < row_count; ++row) offsets_[row + 1] += offsets_[row];
  bytes_.Resize(offsets_[row_count]);
  cursors_.Resize(row_count);
  for (int64_t row = 0; row < row_count; ++row) cursors_[row] = bytes_.data() + offsets_[row];
  for (const KeyNormalizer& column : columns) column.WriteKeys(0, cursors_.span());
}

std::string_view NormalizedKeys::operator[](int64_t row) const {
  return AsStringView(bytes_.data() + offsets_[row], offsets_[row + 1] - offsets_[row]);
}

}  // namespace hivize
