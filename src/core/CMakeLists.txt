hivize_add_component(core
  LIBRARIES Arrow::arrow_shared Parquet::parquet_shared fmt::fmt nlohmann_json::nlohmann_json Snappy::snappy
    SQLite3::SQLite3 Threads::Threads yaml-cpp::yaml-cpp zstd::libzstd_shared
    ${ADBC_LIBRARY} ${ICONV_LIBRARY} ${ISAL_LIBRARY} ${CMAKE_DL_LIBS}
)

hivize_add_sources(core base
  base/cancellation.cc
  base/error.cc
  base/memory_budget.cc
  base/parallel.cc
  base/percent_encoding.cc
  base/string_util.cc
  base/system_limits.cc
  base/word_matching.cc
  io/block_reader.cc
  io/byte_stream.cc
  io/file.cc
  io/file_replacement.cc
  io/file_io.cc
  io/lock_file.cc
  io/process.cc
  io/read_access.cc
  io/sqlite.cc
  io/url.cc
  duckdb/duckdb.cc
)

hivize_add_sources(core types
  types/field_annotations.cc
  types/field_union.cc
  types/hive_type.cc
  types/leaf_types.cc
  types/number_collisions.cc
  types/number_parser.cc
  types/row_builder.cc
  types/text_parser.cc
  types/time_parser.cc
  types/time_zone.cc
  types/to_text.cc
  types/type_coercion.cc
  types/type_inference.cc
  types/uuid_text.cc
  types/value_pattern.cc
  types/variant_column.cc
  types/variant_encoding.cc
)

hivize_add_sources(core csv
  source/batch_source.cc
  format/csv/column_names.cc
  format/csv/csv_parser.cc
  format/csv/csv_sniffer.cc
  format/csv/csv_source.cc
  format/csv/csv_splitter.cc
  format/csv/csv_writer.cc
  format/csv/decimal_mark.cc
  format/csv/delimiter_detection.cc
  format/csv/formula_escape.cc
  format/csv/header_detection.cc
  format/csv/sample_rows.cc
  format/csv/schema_file.cc
  format/csv/tsv.cc
)

hivize_add_sources(core parquet_reader
  format/parquet/reader/data_page_reader.cc
  format/parquet/reader/flat_column_reader.cc
  format/parquet/reader/footer_reader.cc
  format/parquet/reader/int96_options.cc
  format/parquet/reader/legacy_values.cc
  format/parquet/reader/null_columns.cc
  format/parquet/reader/page_decoding.cc
  format/parquet/reader/page_iterators.cc
  format/parquet/reader/parquet_reader.cc
  format/parquet/reader/parquet_source.cc
  format/parquet/reader/row_group_reader.cc
  format/parquet/reader/snappy_page_reader.cc
)

hivize_add_sources(core parquet_writer
  format/parquet/encodings.cc
  format/parquet/file_schema.cc
  format/parquet/footer_layout.cc
  format/parquet/geo_metadata.cc
  format/parquet/hivize_metadata.cc
  format/parquet/legacy_calendar.cc
  format/parquet/pandas_metadata.cc
  format/parquet/spark_metadata.cc
  format/parquet/stored_types.cc
  format/parquet/writer/arrow_fallback_encoder.cc
  format/parquet/writer/column_encoder.cc
  format/parquet/writer/column_statistics.cc
  format/parquet/writer/number_encoder.cc
  format/parquet/writer/page_writer.cc
  format/parquet/writer/parquet_writer.cc
  format/parquet/writer/row_group_encoder.cc
  format/parquet/writer/text_encoder.cc
  format/parquet/writer/writer_config.cc
)

hivize_add_sources(core dataset
  dataset/commit/dataset_lock.cc
  dataset/commit/inherited_permissions.cc
  dataset/commit/journal.cc
  dataset/commit/receipt.cc
  dataset/commit/rename_transaction.cc
  dataset/commit/run_name.cc
  dataset/commit/staging_directory.cc
  dataset/commit/staging_trees.cc
  dataset/input/file_version.cc
  dataset/input/input_files.cc
  dataset/input/open_source.cc
  dataset/input/path_keys.cc
  dataset/layout/directory_listing.cc
  dataset/layout/existing_dataset.cc
  dataset/layout/partition_name.cc
  dataset/layout/table_format.cc
)

hivize_add_sources(core sort
  sort/key_ranges.cc
  sort/key_sort.cc
  sort/nested_value.cc
  sort/normalized_key.cc
  sort/page_builder.cc
  sort/row_layout.cc
  sort/row_sorter.cc
  sort/run.cc
  sort/run_merger.cc
  sort/run_store.cc
  sort/shared_dictionary.cc
  sort/worker_budgets.cc
)

hivize_add_sources(core convert
  convert/conform_batch.cc
  convert/convert.cc
  convert/dataset.cc
  convert/dataset_column.cc
  convert/key_rule.cc
  convert/partition_assigner.cc
  convert/partition_decisions.cc
  convert/partition_table.cc
  convert/partition_writer.cc
  convert/plan_conversion.cc
  convert/retry_policy.cc
  convert/sort_into_runs.cc
  convert/verify.cc
  convert/write_partitions.cc
)

target_include_directories(hivize_core PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(hivize_core PUBLIC HIVIZE_VERSION="${PROJECT_VERSION}")

# Merging adjacent fields into vectors causes store-forwarding stalls in these loops.
set_source_files_properties(convert/write_partitions.cc sort/key_sort.cc sort/row_sorter.cc
  PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
