#include "core/format/parquet/file_schema.h"

#include <arrow/array/builder_primitive.h>
#include <arrow/buffer.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/util/base64.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>

#include <set>

#include "core/base/error.h"
#include "core/format/parquet/geo_metadata.h"
#include "core/format/parquet/hivize_metadata.h"
#include "core/format/parquet/spark_metadata.h"
#include "core/format/parquet/stored_types.h"
#include "core/types/leaf_types.h"

namespace hivize {
namespace {

constexpr const char* kArrowSchemaKey = "ARROW:schema";
// Marks the date columns of a Hive file. Without kHiveProlepticKey, Hive would rebase them when it reads.
constexpr std::string_view kHiveDatesKey = "hivize.hint.hive_proleptic";

// Removes the entries that describe the file's schema or calendar, which would be wrong for a partition.
MetadataPtr RemoveFileSpecificEntries(const MetadataPtr& entries, bool has_geometry) {
  static const std::set<std::string> file_specific_keys = {kHivizeMetadataKey,
                                                           kArrowSchemaKey,
                                                           kPandasKey,
                                                           "avro.schema",
                                                           "iceberg.schema",
                                                           "parquet.avro.schema",
                                                           "writer.model.name",
                                                           kSparkSchemaKey,
                                                           LegacyCalendar::kDateTimeKey,
                                                           LegacyCalendar::kInt96Key,
                                                           LegacyCalendar::kTimeZoneKey,
                                                           LegacyCalendar::kHiveProlepticKey};
  const auto kept = std::make_shared<arrow::KeyValueMetadata>();
  for (int64_t i = 0; entries && i < entries->size(); ++i) {
    const std::string& key = entries->key(i);
    const bool is_legacy_version = key == kSparkVersionKey && entries->value(i) < kSparkGregorianVersion;
    if (file_specific_keys.contains(key) || is_legacy_version || (has_geometry && key == kGeoKey)) continue;
    kept->Append(key, entries->value(i));
  }
  return kept;
}

}  // namespace

FileSchema::FileSchema(const parquet::FileMetaData& metadata, const parquet::SchemaDescriptor& stored_schema,
                       const parquet::ArrowReaderProperties& properties)
    : legacy_calendar_(LegacyCalendar::Detect(metadata.key_value_metadata())) {
  const MetadataPtr& footer_entries = metadata.key_value_metadata();
  parquet::arrow::SchemaManifest manifest;
  CheckStatus(parquet::arrow::SchemaManifest::Make(metadata.schema(), footer_entries, properties, &manifest));
  arrow::FieldVector fields;
  for (const auto& column : manifest.schema_fields)
    fields.push_back(AnnotateStoredTypes(column, stored_schema));

  // An entry may be in the footer, in the Arrow schema, or in both.
  MetadataPtr entries = footer_entries;
  if (manifest.origin_schema && manifest.origin_schema->metadata()) {
    entries = manifest.origin_schema->metadata()->Merge(*footer_entries);
  }
  ReadSparkMetadata(GetMetadataValue(entries, kSparkSchemaKey), GetMetadataValue(entries, kSparkVersionKey),
                    fields);
  const bool has_arrow_schema = manifest.origin_schema && !entries->Contains(kHivizeMetadataKey);
  range_index_ = ReadPandasMetadata(GetMetadataValue(entries, kPandasKey), metadata.num_rows(),
                                    has_arrow_schema, fields);
  const bool has_geometry = ReadGeoMetadata(GetMetadataValue(entries, kGeoKey), fields);
  for (FieldPtr& field : fields) {
    if (entries && entries->Contains(LegacyCalendar::kHiveProlepticKey) &&
        HasDateOrTimestamp(field->type())) {
      field = AddAnnotation(field, kHiveDatesKey, "true");
    }
  }
  if (range_index_) fields.push_back(range_index_->field);
  schema_ = arrow::schema(std::move(fields), RemoveFileSpecificEntries(entries, has_geometry));
}

std::shared_ptr<arrow::RecordBatch> FileSchema::ApplyToBatch(const arrow::RecordBatch& batch,
                                                             const parquet::SchemaDescriptor& stored_schema,
                                                             int64_t first_row_index,
                                                             arrow::MemoryPool& pool) const {
  auto result = legacy_calendar_ ? legacy_calendar_->RebaseBatch(batch, stored_schema, pool) : batch.Slice(0);
  if (!range_index_) return result;
  arrow::Int64Builder values(&pool);
  CheckStatus(values.Reserve(batch.num_rows()));
  for (int64_t row = first_row_index; row < first_row_index + batch.num_rows(); ++row) {
    values.UnsafeAppend(static_cast<int64_t>(range_index_->start + __int128{range_index_->step} * row));
  }
  return UnwrapResult(
      result->AddColumn(result->num_columns(), range_index_->field, UnwrapResult(values.Finish())));
}

std::shared_ptr<arrow::KeyValueMetadata> BuildFooterEntries(const arrow::Schema& schema) {
  const auto entries = schema.metadata() ? schema.metadata()->Copy() : arrow::key_value_metadata({}, {});
  const auto set_entry = [&](const char* key, const std::string& value) {
    if (!value.empty()) CheckStatus(entries->Set(key, value));
  };
  set_entry(kPandasKey, BuildPandasMetadata(schema.fields()));
  set_entry(kGeoKey, BuildGeoMetadata(schema.fields()));
  set_entry(kSparkSchemaKey, BuildSparkSchema(schema.fields()));
  arrow::FieldVector fields = schema.fields();
  for (FieldPtr& field : fields) {
    set_entry(kSparkVersionKey, GetSparkVersion(*field));
    set_entry(LegacyCalendar::kHiveProlepticKey, GetAnnotation(*field, kHiveDatesKey));
    if (IsOpaqueInt96(*field)) field = field->WithType(arrow::timestamp(arrow::TimeUnit::NANO));
    field = RemoveAnnotations(RemovePandasOffset(field));
  }
  // Arrow's readers restore time zones, dictionaries and the like from this entry. Even for plain types it
  // must stay: without it pyarrow copies our footer into files that it derives from ours.
  set_entry(kArrowSchemaKey,
            arrow::util::base64_encode(
                UnwrapResult(arrow::ipc::SerializeSchema(arrow::Schema(fields, entries)))->ToString()));
  return entries;
}

}  // namespace hivize
