#include "core/types/leaf_types.h"

#include <arrow/extension_type.h>

namespace hivize {

using arrow::Type;

TypePtr TransformLeafTypes(const TypePtr& type, const std::function<TypePtr(const TypePtr&)>& transform) {
  const auto transform_field = [&](const std::shared_ptr<arrow::Field>& field) {
    return field->WithType(TransformLeafTypes(field->type(), transform));
  };
  switch (type->id()) {
    case Type::DICTIONARY:
      return TransformLeafTypes(static_cast<const arrow::DictionaryType&>(*type).value_type(), transform);
    case Type::EXTENSION:
      return TransformLeafTypes(static_cast<const arrow::ExtensionType&>(*type).storage_type(), transform);
    case Type::LARGE_STRING:
    case Type::STRING_VIEW:
      return transform(arrow::utf8());
    case Type::LARGE_BINARY:
    case Type::BINARY_VIEW:
      return transform(arrow::binary());
    case Type::LIST:
    case Type::LARGE_LIST:
    case Type::LIST_VIEW:
    case Type::LARGE_LIST_VIEW:
    case Type::FIXED_SIZE_LIST:
      return arrow::list(transform_field(type->field(0)));
    case Type::MAP:
      return std::make_shared<arrow::MapType>(transform_field(type->field(0)));
    case Type::STRUCT: {
      arrow::FieldVector fields;
      for (const auto& field : type->fields()) fields.push_back(transform_field(field));
      return arrow::struct_(fields);
    }
    default:
      return transform(type);
  }
}

TypePtr FindLeafType(const TypePtr& type, Type::type id) {
  TypePtr found;
  TransformLeafTypes(type, [&](const TypePtr& leaf) {
    if (!found && leaf->id() == id) found = leaf;
    return leaf;
  });
  return found;
}

bool HasDateOrTimestamp(const TypePtr& type) {
  return FindLeafType(type, Type::DATE32) || FindLeafType(type, Type::TIMESTAMP);
}

TypePtr ReplaceTimestampTypes(const TypePtr& type, const TypePtr& timestamp_type) {
  return TransformLeafTypes(
      type, [&](const TypePtr& leaf) { return leaf->id() == Type::TIMESTAMP ? timestamp_type : leaf; });
}

bool HasTimeZone(const arrow::DataType& type) {
  return type.id() == Type::TIMESTAMP && !static_cast<const arrow::TimestampType&>(type).timezone().empty();
}

bool HaveSameStorageType(const TypePtr& a, const TypePtr& b) {
  return GetStorageType(a)->Equals(GetStorageType(b));
}

}  // namespace hivize
