#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>
#include <string_view>

// An annotation is an entry of a field's metadata that carries what a Parquet footer says about a column
// beyond its Arrow type. Readers add annotations, they follow the column through schema unions and Slurm
// plans, and the writer builds its footer from them. No annotation is stored in a file.
namespace hivize {

using FieldPtr = std::shared_ptr<arrow::Field>;
using MetadataPtr = std::shared_ptr<const arrow::KeyValueMetadata>;

// The prefix of every annotation's key. The longer prefixes below select a rule for MergeMetadata.
inline constexpr std::string_view kAnnotationPrefix = "hivize.";
// Details of the column's type. They are dropped when a schema file declares another type.
inline constexpr std::string_view kTypeDetailPrefix = "hivize.type.";
// Hints for readers that are valid for any type.
inline constexpr std::string_view kReaderHintPrefix = "hivize.hint.";
// Facts about the rows of the input, which other rows can invalidate.
inline constexpr std::string_view kRowFactPrefix = "hivize.rows.";

// The Parquet type of the column, where Arrow has no equivalent.
inline constexpr std::string_view kStoredAsKey = "hivize.stored_as";
inline constexpr std::string_view kInt96 = "INT96";

// Returns the value of `key` in `metadata`, or an empty string. `metadata` may be null.
std::string GetMetadataValue(const MetadataPtr& metadata, std::string_view key);

// Returns the annotation `key` of `field`, or an empty string.
std::string GetAnnotation(const arrow::Field& field, std::string_view key);
FieldPtr AddAnnotation(const FieldPtr& field, std::string_view key, std::string_view value);

// Returns `field` without the metadata entries whose keys start with `prefix`.
FieldPtr RemoveAnnotations(const FieldPtr& field, std::string_view prefix = kAnnotationPrefix);

// Returns `field` with the metadata entries of `source` whose keys start with `prefix`.
FieldPtr CopyAnnotations(const FieldPtr& field, const arrow::Field& source, std::string_view prefix);

// Returns kInt96, the name of another Parquet type that Arrow lacks, or an empty string. `path` selects a
// nested field by its names in Parquet's standard layout, as in ".list.element.price".
std::string GetStoredAs(const arrow::Field& field, std::string_view path = "");

// Returns the path of child `child_index` of the nested storage type `type`, which is at `path`.
std::string GetChildPath(std::string_view path, const arrow::DataType& type, int child_index);

// The semantic type names the meaning of a column's values where its Arrow type does not, as for an int32
// that counts months. Values of different semantic types must not share a column. Most columns have none.
std::string GetSemanticType(const arrow::Field& field);
FieldPtr SetSemanticType(const FieldPtr& field, std::string_view name);

// Returns the semantic type of `field`, or else its Arrow type, for error messages.
std::string DescribeFieldType(const arrow::Field& field);

// Whether the column is known to have no value other than NULL.
bool IsAllNull(const arrow::Field& field);
FieldPtr MarkAllNull(const FieldPtr& field);

// Returns the entries on which `first` and `second` agree, and the type details and reader hints of both. For
// those `first` takes precedence. Either argument may be null.
MetadataPtr MergeMetadata(const MetadataPtr& first, const MetadataPtr& second);

}  // namespace hivize
