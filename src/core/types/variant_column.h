#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string_view>

#include "core/types/field_annotations.h"

// A Parquet VARIANT is a struct of `metadata` and `value`. Its writer may shred it, which moves parts of the
// value into a `typed_value` field whose layout differs from file to file. Columns of different layouts can
// be combined only after they are unshredded.
namespace hivize {

inline constexpr std::string_view kVariant = "Variant(1)";

// Whether `field` is or contains a VARIANT.
bool HasVariant(const arrow::Field& field);

// Returns `field` with the unshredded layout for each VARIANT in it.
FieldPtr UnshredVariantTypes(const FieldPtr& field);

// Returns `column` with its VARIANTs unshredded, unless it already has the layout of `field`. Call it before
// CoerceColumn, which would combine different layouts field by field. Throws if a value is malformed.
std::shared_ptr<arrow::Array> CoerceVariants(const std::shared_ptr<arrow::Array>& column,
                                             const arrow::Field& field, arrow::MemoryPool& pool);

}  // namespace hivize
