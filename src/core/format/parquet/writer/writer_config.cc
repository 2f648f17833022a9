#include "core/format/parquet/writer/writer_config.h"

#include <arrow/util/key_value_metadata.h>

#include "core/base/error.h"
#include "core/format/parquet/file_schema.h"
#include "core/format/parquet/stored_types.h"

namespace hivize {
namespace {

parquet::Compression::type ToParquetCodec(Compression compression) {
  switch (compression) {
    case Compression::kZstd:
      return parquet::Compression::ZSTD;
    case Compression::kSnappy:
      return parquet::Compression::SNAPPY;
    case Compression::kGzip:
      return parquet::Compression::GZIP;
    case Compression::kNone:
      break;
  }
  return parquet::Compression::UNCOMPRESSED;
}

}  // namespace

WriterConfig::WriterConfig(const SchemaPtr& columns, const HivizeMetadata& metadata,
                           const WriteOptions& options)
    : schema(columns), codec(ToParquetCodec(options.compression)), plain_pages(options.plain_pages) {
  properties = MakePropertiesBuilder().build();
  parquet::schema::NodeVector nodes;
  for (const auto& field : schema->fields()) nodes.push_back(ToParquetNode(field, *properties));
  descriptor = std::make_shared<parquet::SchemaDescriptor>();
  descriptor->Init(parquet::schema::GroupNode::Make("schema", parquet::Repetition::REQUIRED, nodes));

  std::vector<parquet::SortingColumn> sorting_columns;
  for (const SortColumn& column : metadata.sort_by) {
    const auto& node = *descriptor->group_node()->field(schema->GetFieldIndex(column.name));
    sorting_columns.push_back({descriptor->ColumnIndex(node), column.descending, /*nulls_first=*/false});
  }
  properties = MakePropertiesBuilder().set_sorting_columns(sorting_columns)->build();

  const auto entries = BuildFooterEntries(*schema);
  entries->Append(kHivizeMetadataKey, SerializeHivizeMetadata(metadata));
  footer_entries = entries;
}

parquet::WriterProperties::Builder WriterConfig::MakePropertiesBuilder() const {
  parquet::WriterProperties::Builder builder;
  builder.compression(codec)->disable_write_page_index()->enable_page_checksum();
  builder.set_size_statistics_level(parquet::SizeStatisticsLevel::None);
  if (codec == parquet::Compression::ZSTD) builder.compression_level(kZstdLevel);
  if (codec == parquet::Compression::GZIP) builder.compression_level(6);
  return builder;
}

}  // namespace hivize
