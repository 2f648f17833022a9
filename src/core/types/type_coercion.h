#pragma once

#include <arrow/type.h>
#include <arrow/type_traits.h>

#include <memory>
#include <string>
#include <vector>

#include "core/types/column_spec.h"

namespace hivize {

using TypePtr = std::shared_ptr<arrow::DataType>;
using ArrayPtr = std::shared_ptr<arrow::Array>;
using SchemaPtr = std::shared_ptr<arrow::Schema>;

// Returns the simplest type with the values and Parquet columns of `type`: it has no dictionaries,
// extensions, views or 64-bit offsets at any depth.
TypePtr GetStorageType(const TypePtr& type);

// Whether `type` is a string or binary type, in any layout.
bool IsTextType(const TypePtr& type);

// Returns a type for all values of `a` and `b`, or null if they are incompatible, like numbers and text.
TypePtr UnifyTypes(const TypePtr& a, const TypePtr& b);

// Unifies schemas by case-insensitive column name, in order of first appearance. A column that some schemas
// lack becomes nullable. Metadata is kept only where all schemas agree on it.
class SchemaUnion {
 public:
  // Adds the columns of `schema`. Throws ColumnTypeConflict, naming both origins, if a column's type is
  // incompatible with that of an earlier schema.
  void Add(const arrow::Schema& schema, const std::string& origin);
  SchemaPtr schema() const;

 private:
  arrow::FieldVector fields_;
  std::vector<std::string> origins_;  // The origin of each field's type.
  std::shared_ptr<const arrow::KeyValueMetadata> metadata_;
  bool is_empty_ = true;
};

// Returns the values of `column` as `type`, in the engine's layout: a flat column has its storage type,
// except that text may be a dictionary with int32 indices. Returns null if any value would change.
ArrayPtr CoerceColumn(const ArrayPtr& column, const TypePtr& type, arrow::MemoryPool& pool);

// Returns a column of `row_count` copies of `value`, in the engine's layout.
ArrayPtr RepeatValue(const arrow::Scalar& value, int64_t row_count, arrow::MemoryPool& pool);

// Returns `schema` with the types in `declared`. Ignores names that `schema` lacks.
SchemaPtr ApplyDeclaredTypes(const arrow::Schema& schema, const std::vector<ColumnSpec>& declared);

// Returns `schema` with int32 indices in its dictionary types.
SchemaPtr WidenDictionaryIndices(const arrow::Schema& schema);

// Returns the index of the column `name`, or else of the only column that matches `name` case-insensitively,
// or else -1.
int FindColumn(const arrow::Schema& schema, const std::string& name);

// Like FindColumn, for the column `name` of `source_schema`, which may have columns that differ only in case.
int FindMatchingColumn(const arrow::Schema& schema, const std::string& name,
                       const arrow::Schema& source_schema);

// Describes the first difference between the columns of `a` and `b`, or returns an empty string.
std::string DescribeSchemaDifference(const arrow::Schema& a, const arrow::Schema& b);

}  // namespace hivize
