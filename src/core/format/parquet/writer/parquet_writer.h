#pragma once

#include <parquet/metadata.h>

#include <memory>
#include <optional>
#include <string_view>

#include "core/format/parquet/writer/encoded_row_group.h"
#include "core/format/parquet/writer/writer_config.h"
#include "core/io/file.h"
#include "core/io/file_io.h"

namespace hivize {

// Writes a new Parquet file from encoded row groups. Not thread-safe. The file is incomplete until Close.
class ParquetWriter {
 public:
  // The footer is built in bounded memory: whenever the entries of its row groups take about 1 MiB, they are
  // serialized into a temporary file in `spill_directory`.
  ParquetWriter(std::unique_ptr<WritableFile> file, const WriterConfig& config, fs::path spill_directory);

  void AppendRowGroup(const EncodedRowGroup& row_group);
  // Writes the footer and returns the file size in bytes. The file is not yet durable.
  int64_t Close();

 private:
  void Write(std::span<const uint8_t> bytes);
  void Write(std::string_view bytes);
  void SpillFooterEntries();
  void WriteSpilledFooter(std::string_view footer);

  std::unique_ptr<WritableFile> file_;
  const WriterConfig& config_;
  fs::path spill_directory_;
  std::unique_ptr<parquet::FileMetaDataBuilder> builder_;
  int64_t builder_bytes_ = 0;  // The estimated memory usage of builder_.
  int64_t written_bytes_ = 0;
  int64_t row_count_ = 0;
  int64_t row_group_count_ = 0;
  std::optional<File> spill_file_;
  int64_t spilled_bytes_ = 0;
};

}  // namespace hivize
