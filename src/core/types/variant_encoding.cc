#include "core/types/variant_encoding.h"

#include <arrow/array.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <map>

#include "core/base/error.h"
#include "core/base/string_util.h"

namespace hivize {
namespace {

// The low two bits of a value's header byte.
constexpr int kVariantObject = 2;
constexpr int kVariantArray = 3;

std::string_view SliceVariantBytes(std::string_view bytes, size_t offset, size_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) Fail("a VARIANT value is truncated");
  return bytes.substr(offset, size);
}

size_t ReadVariantInteger(std::string_view bytes, size_t offset, size_t width) {
  uint32_t value = 0;
  std::memcpy(&value, SliceVariantBytes(bytes, offset, width).data(), width);
  return value;
}

void AppendVariantInteger(size_t value, size_t width, std::string& output) {
  for (size_t i = 0; i < width; ++i) output += static_cast<char>(value >> (8 * i));
}

size_t GetIntegerWidth(size_t max_value) { return std::max(1, (std::bit_width(max_value) + 7) / 8); }

// The field names of one VARIANT, by field id.
class VariantDictionary {
 public:
  explicit VariantDictionary(std::string_view metadata)
      : metadata_(metadata),
        width_((ReadVariantInteger(metadata, 0, 1) >> 6) + 1),
        size_(ReadVariantInteger(metadata, 1, width_)) {}

  size_t size() const { return size_; }

  std::string_view GetName(size_t id) const {
    if (id >= size_) Fail("a VARIANT has the field id {}, but its metadata has {} names", id, size_);
    const size_t begin = ReadVariantInteger(metadata_, 1 + (id + 1) * width_, width_);
    const size_t end = ReadVariantInteger(metadata_, 1 + (id + 2) * width_, width_);
    return SliceVariantBytes(metadata_, 1 + (size_ + 2) * width_ + begin, end - begin);
  }

 private:
  std::string_view metadata_;
  size_t width_;
  size_t size_;
};

struct VariantField {
  size_t id;
  size_t offset;  // In the object's data.
};
// The encoding lists an object's fields in the byte order of their names.
using VariantFields = std::map<std::string_view, VariantField>;

// Adds the fields of the encoded `object` to `fields`, and returns the data that their offsets refer to.
std::string_view ParseVariantObject(std::string_view object, const VariantDictionary& dictionary,
                                    VariantFields& fields) {
  const size_t header = ReadVariantInteger(object, 0, 1);
  if ((header & 3) != kVariantObject) Fail("a VARIANT has shredded fields, but its value is not an object");
  const size_t offset_width = (header >> 2 & 3) + 1;
  const size_t id_width = (header >> 4 & 3) + 1;
  const size_t count_width = (header & 64) != 0 ? 4 : 1;
  const size_t count = ReadVariantInteger(object, 1, count_width);
  const size_t offsets_start = 1 + count_width + count * id_width;
  const auto read_offset = [&](size_t i) {
    return ReadVariantInteger(object, offsets_start + i * offset_width, offset_width);
  };
  for (size_t i = 0; i < count; ++i) {
    const size_t id = ReadVariantInteger(object, 1 + count_width + i * id_width, id_width);
    fields[dictionary.GetName(id)] = {id, read_offset(i)};
  }
  return SliceVariantBytes(object, offsets_start + (count + 1) * offset_width, read_offset(count));
}

// Appends an object or array whose elements start at `offsets` in `data`. An array has no `ids`.
void AppendVariantContainer(int basic_type, const std::vector<size_t>& ids,
                            const std::vector<size_t>& offsets, std::string_view data, std::string& output) {
  const size_t offset_width = GetIntegerWidth(data.size());
  const size_t id_width = GetIntegerWidth(ids.empty() ? 0 : std::ranges::max(ids));
  const bool is_large = offsets.size() > 255;
  const int large_flag = basic_type == kVariantObject ? 64 : 16;
  output += static_cast<char>(basic_type | (offset_width - 1) << 2 | (id_width - 1) << 4 |
                              (is_large ? large_flag : 0));
  AppendVariantInteger(offsets.size(), is_large ? 4 : 1, output);
  for (const size_t id : ids) AppendVariantInteger(id, id_width, output);
  for (const size_t offset : offsets) AppendVariantInteger(offset, offset_width, output);
  AppendVariantInteger(data.size(), offset_width, output);
  output += data;
}

// Returns the specification's id of the primitive type that is shredded as the fixed-width `type`.
int GetFixedWidthTypeId(const arrow::DataType& type) {
  using arrow::TimeUnit;
  static const std::array<std::pair<std::shared_ptr<arrow::DataType>, int>, 9> type_ids = {{
      {arrow::int8(), 3},
      {arrow::int16(), 4},
      {arrow::int32(), 5},
      {arrow::int64(), 6},
      {arrow::float64(), 7},
      {arrow::date32(), 11},
      {arrow::float32(), 14},
      {arrow::time64(TimeUnit::MICRO), 17},
      {arrow::fixed_size_binary(16), 20},
  }};
  for (const auto& [known_type, id] : type_ids) {
    if (known_type->id() == type.id() && known_type->Equals(type)) return id;
  }
  if (type.id() == arrow::Type::TIMESTAMP) {
    const auto& timestamp = static_cast<const arrow::TimestampType&>(type);
    const int local_increment = timestamp.timezone().empty() ? 1 : 0;
    if (timestamp.unit() == TimeUnit::MICRO) return 12 + local_increment;
    if (timestamp.unit() == TimeUnit::NANO) return 18 + local_increment;
  }
  Fail("a VARIANT is shredded as {}, which is not a VARIANT type", type.ToString());
}

void AppendVariantPrimitive(const arrow::Array& column, int64_t row, std::string& output) {
  const auto append_header = [&](int type_id) { output += static_cast<char>(type_id << 2); };
  const arrow::DataType& type = *column.type();
  if (type.id() == arrow::Type::BOOL) {
    return append_header(static_cast<const arrow::BooleanArray&>(column).Value(row) ? 1 : 2);
  }
  if (arrow::is_binary_like(type.id())) {
    const std::string_view bytes = static_cast<const arrow::BinaryArray&>(column).GetView(row);
    append_header(type.id() == arrow::Type::STRING ? 16 : 15);
    AppendVariantInteger(bytes.size(), 4, output);
    output += bytes;
    return;
  }
  int width = type.byte_width();
  if (arrow::is_decimal(type.id())) {
    const auto& decimal = static_cast<const arrow::DecimalType&>(type);
    const int size_class = (decimal.precision() > 9 ? 1 : 0) + (decimal.precision() > 18 ? 1 : 0);
    append_header(8 + size_class);
    output += static_cast<char>(decimal.scale());
    width = 4 << size_class;
  } else {
    append_header(GetFixedWidthTypeId(type));
  }
  output.append(column.data()->GetValues<char>(1, (column.offset() + row) * type.byte_width()), width);
}

}  // namespace

ShreddedVariant::ShreddedVariant(const arrow::Array& group) : group_(arrow::MakeArray(group.data())) {
  const auto* const fields = dynamic_cast<const arrow::StructArray*>(group_.get());
  if (fields != nullptr) {
    value_ = std::dynamic_pointer_cast<arrow::BinaryArray>(fields->GetFieldByName("value"));
    typed_value_ = fields->GetFieldByName("typed_value");
  }
  if (!value_ && !typed_value_)
    Fail("a VARIANT is shredded as {}, which has no value", group.type()->ToString());
  if (!typed_value_) return;
  if (typed_value_->type_id() == arrow::Type::LIST) {
    children_.emplace_back(*static_cast<const arrow::ListArray&>(*typed_value_).values());
  } else if (typed_value_->type_id() == arrow::Type::STRUCT) {
    for (const auto& field : static_cast<const arrow::StructArray&>(*typed_value_).fields()) {
      children_.emplace_back(*field);
    }
  }
}

bool ShreddedVariant::HasValue(int64_t row) const {
  return group_->IsValid(row) &&
         ((value_ && value_->IsValid(row)) || (typed_value_ && typed_value_->IsValid(row)));
}

void ShreddedVariant::AppendValue(int64_t row, std::string_view metadata, std::string& output) const {
  // Below a NULL parent, Arrow leaves the slots of required fields valid but empty.
  if (!HasValue(row) || metadata.empty()) {
    output += '\0';
  } else if (!typed_value_ || typed_value_->IsNull(row)) {
    output += value_->GetView(row);
  } else if (typed_value_->type_id() == arrow::Type::STRUCT) {
    AppendObject(row, metadata, output);
  } else if (typed_value_->type_id() == arrow::Type::LIST) {
    AppendArray(row, metadata, output);
  } else {
    AppendVariantPrimitive(*typed_value_, row, output);
  }
}

void ShreddedVariant::AppendObject(int64_t row, std::string_view metadata, std::string& output) const {
  const VariantDictionary dictionary(metadata);
  VariantFields fields;
  std::string data;
  if (value_ && value_->IsValid(row)) data = ParseVariantObject(value_->GetView(row), dictionary, fields);
  for (int i = 0; i < std::ssize(children_); ++i) {
    const std::string& name = typed_value_->type()->field(i)->name();
    fields.erase(name);  // The shredded field takes precedence, even if it is missing.
    if (!children_[i].HasValue(row)) continue;
    size_t id = 0;
    while (id < dictionary.size() && dictionary.GetName(id) != name) ++id;
    if (id == dictionary.size()) Fail("a VARIANT's metadata lacks the shredded field {}", QuoteValue(name));
    fields[name] = {id, data.size()};
    children_[i].AppendValue(row, metadata, data);
  }
  std::vector<size_t> ids;
  std::vector<size_t> offsets;
  for (const auto& [name, field] : fields) {
    ids.push_back(field.id);
    offsets.push_back(field.offset);
  }
  AppendVariantContainer(kVariantObject, ids, offsets, data, output);
}

void ShreddedVariant::AppendArray(int64_t row, std::string_view metadata, std::string& output) const {
  const auto& lists = static_cast<const arrow::ListArray&>(*typed_value_);
  std::vector<size_t> offsets;
  std::string data;
  for (int64_t element = lists.value_offset(row); element < lists.value_offset(row + 1); ++element) {
    offsets.push_back(data.size());
    children_[0].AppendValue(element, metadata, data);
  }
  AppendVariantContainer(kVariantArray, {}, offsets, data, output);
}

}  // namespace hivize
