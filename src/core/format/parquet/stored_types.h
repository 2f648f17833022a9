#pragma once

#include <parquet/properties.h>
#include <parquet/schema.h>

#include <memory>

#include "core/types/field_annotations.h"
#include "core/types/type_coercion.h"

namespace parquet::arrow {
struct SchemaField;
}  // namespace parquet::arrow

// Some Parquet types have no Arrow equivalent. Field annotations carry them from the reader to the writer,
// because a column that was written as another type would change for DuckDB or become unreadable for Spark.
namespace hivize {

// Returns whether `field` is an INT96 column that is passed through as bytes (see Int96ReadOptions).
bool IsOpaqueInt96(const arrow::Field& field);

// Returns the field of `column`, annotated with the types that `stored_schema` gives it at any depth.
FieldPtr AnnotateStoredTypes(const parquet::arrow::SchemaField& column,
                             const parquet::SchemaDescriptor& stored_schema);

// Returns the Parquet schema node for `field`, with its annotated types. Throws for an unknown logical type.
parquet::schema::NodePtr ToParquetNode(const FieldPtr& field, const parquet::WriterProperties& properties);

// Returns properties for Arrow's writer, which stores either all timestamps or none as INT96.
std::shared_ptr<parquet::ArrowWriterProperties> MakeArrowWriterProperties(bool use_int96);

}  // namespace hivize
