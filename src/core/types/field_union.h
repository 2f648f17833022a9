#pragma once

#include "core/types/field_annotations.h"
#include "hivize/error.h"

namespace hivize {

// Returns a field for the values of both, with the name of `first`, or null if their types or semantic types
// conflict. A field with only NULL values conflicts with none.
FieldPtr UnifyFields(const FieldPtr& first, const FieldPtr& second);

// Thrown by SchemaUnion if two schemas give one column types that UnifyFields cannot unify.
class ColumnTypeConflict : public Error {
 public:
  using Error::Error;
};

}  // namespace hivize
