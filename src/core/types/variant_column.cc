#include "core/types/variant_column.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/util/bitmap_ops.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>

#include "core/base/error.h"
#include "core/base/string_util.h"
#include "core/types/leaf_types.h"
#include "core/types/variant_encoding.h"

namespace hivize {
namespace {

TypePtr GetUnshreddedType() {
  return arrow::struct_({arrow::field("metadata", arrow::binary(), /*nullable=*/false),
                         arrow::field("value", arrow::binary(), /*nullable=*/false)});
}

// Returns the storage type `type`, which is at `path` in `field`, with its VARIANTs unshredded.
TypePtr UnshredType(const TypePtr& type, const arrow::Field& field, const std::string& path) {
  if (GetStoredAs(field, path) == kVariant) return GetUnshreddedType();
  arrow::FieldVector children = type->fields();
  for (int i = 0; i < type->num_fields(); ++i) {
    children[i] =
        children[i]->WithType(UnshredType(children[i]->type(), field, GetChildPath(path, *type, i)));
  }
  if (type->id() == arrow::Type::STRUCT) return arrow::struct_(children);
  if (type->id() == arrow::Type::MAP) return std::make_shared<arrow::MapType>(children[0]);
  return type->id() == arrow::Type::LIST ? arrow::list(children[0]) : type;
}

ArrayPtr UnshredVariantArray(const arrow::StructArray& variants, arrow::MemoryPool& pool) {
  const ArrayPtr metadata_column = variants.GetFieldByName("metadata");
  if (!metadata_column || metadata_column->type_id() != arrow::Type::BINARY)
    Fail("a VARIANT has no metadata");
  const ShreddedVariant shredded(variants);
  arrow::BinaryBuilder values(&pool);
  std::string value;
  for (int64_t row = 0; row < variants.length(); ++row) {
    value.clear();
    const std::string_view metadata = static_cast<const arrow::BinaryArray&>(*metadata_column).GetView(row);
    shredded.AppendValue(row, metadata, value);
    CheckStatus(values.Append(value));
  }
  const auto validity = variants.null_count() == 0
                            ? nullptr
                            : UnwrapResult(arrow::internal::CopyBitmap(&pool, variants.null_bitmap_data(),
                                                                       variants.offset(), variants.length()));
  return std::make_shared<arrow::StructArray>(
      GetUnshreddedType(), variants.length(),
      arrow::ArrayVector{metadata_column, UnwrapResult(values.Finish())}, validity);
}

std::shared_ptr<arrow::ArrayData> UnshredData(const std::shared_ptr<arrow::ArrayData>& data,
                                              const arrow::Field& field, const std::string& path,
                                              arrow::MemoryPool& pool) {
  if (GetStoredAs(field, path) == kVariant && data->type->id() == arrow::Type::STRUCT) {
    return UnshredVariantArray(arrow::StructArray(data), pool)->data();
  }
  if (data->child_data.empty()) return data;
  const auto unshredded = data->Copy();
  unshredded->type = UnshredType(data->type, field, path);
  for (int i = 0; i < data->type->num_fields(); ++i) {
    unshredded->child_data[i] =
        UnshredData(data->child_data[i], field, GetChildPath(path, *data->type, i), pool);
  }
  return unshredded;
}

}  // namespace

bool HasVariant(const arrow::Field& field) {
  return field.metadata() && std::ranges::contains(field.metadata()->values(), kVariant);
}

FieldPtr UnshredVariantTypes(const FieldPtr& field) {
  return HasVariant(*field) ? field->WithType(UnshredType(GetStorageType(field->type()), *field, "")) : field;
}

ArrayPtr CoerceVariants(const ArrayPtr& column, const arrow::Field& field, arrow::MemoryPool& pool) {
  if (!HasVariant(field) || column->null_count() == column->length() ||
      HaveSameStorageType(column->type(), field.type()))
    return column;
  arrow::compute::ExecContext context(&pool);
  const ArrayPtr storage = UnwrapResult(arrow::compute::Cast(*column, GetStorageType(column->type()),
                                                             arrow::compute::CastOptions::Safe(), &context));
  std::shared_ptr<arrow::ArrayData> unshredded;
  RunWithErrorContext("column " + QuoteValue(field.name()),
                      [&] { unshredded = UnshredData(storage->data(), field, "", pool); });
  return arrow::MakeArray(unshredded);
}

}  // namespace hivize
