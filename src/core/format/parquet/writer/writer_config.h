#pragma once

#include <parquet/properties.h>
#include <parquet/schema.h>

#include <memory>

#include "core/format/parquet/hivize_metadata.h"
#include "hivize/options.h"

namespace hivize {

// The schema, codec and footer entries that all output files of one conversion share.
struct WriterConfig {
  // Throws if Parquet cannot represent the type of one of `columns`.
  WriterConfig(const SchemaPtr& columns, const HivizeMetadata& metadata, const WriteOptions& options);

  // Returns a builder with the codec and page settings of these files.
  parquet::WriterProperties::Builder MakePropertiesBuilder() const;

  SchemaPtr schema;
  parquet::Compression::type codec;
  bool plain_pages;
  std::shared_ptr<parquet::WriterProperties> properties;
  std::shared_ptr<parquet::SchemaDescriptor> descriptor;
  std::shared_ptr<const arrow::KeyValueMetadata> footer_entries;
};

// A row group has more distinct values than its dictionary index type can address, so readers would fail.
class DictionaryIndexOverflow : public Error {
 public:
  using Error::Error;
};

inline constexpr int kZstdLevel = 1;

}  // namespace hivize
