#pragma once

#include <parquet/type_fwd.h>

#include <memory>
#include <optional>

#include "core/format/parquet/legacy_calendar.h"
#include "core/format/parquet/pandas_metadata.h"
#include "core/types/type_coercion.h"

namespace parquet {
class ArrowReaderProperties;
}  // namespace parquet

namespace hivize {

// The columns of a Parquet file, with everything that its footer defines about them.
class FileSchema {
 public:
  // `stored_schema` is the file's Parquet schema before Int96ReadOptions::RetypeOpaqueColumns.
  FileSchema(const parquet::FileMetaData& metadata, const parquet::SchemaDescriptor& stored_schema,
             const parquet::ArrowReaderProperties& properties);

  // The annotated fields of the stored columns, followed by a pandas range index. The metadata has only the
  // entries that are valid for any subset of the rows and columns.
  const SchemaPtr& schema() const { return schema_; }

  bool has_range_index() const { return range_index_.has_value(); }
  // Whether the footer defines values that are not those in the pages.
  bool changes_values() const { return legacy_calendar_ || range_index_; }

  // Returns `batch` with the values that the footer defines. `first_row_index` is its position in the file.
  std::shared_ptr<arrow::RecordBatch> ApplyToBatch(const arrow::RecordBatch& batch,
                                                   const parquet::SchemaDescriptor& stored_schema,
                                                   int64_t first_row_index, arrow::MemoryPool& pool) const;

 private:
  SchemaPtr schema_;
  std::optional<LegacyCalendar> legacy_calendar_;
  std::optional<RangeIndex> range_index_;
};

// Returns the footer entries that describe `schema` to Arrow, pandas, Spark and GeoParquet readers, together
// with the schema's own metadata. Throws if an entry cannot describe the columns.
std::shared_ptr<arrow::KeyValueMetadata> BuildFooterEntries(const arrow::Schema& schema);

}  // namespace hivize
