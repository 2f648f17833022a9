#pragma once

#include <parquet/type_fwd.h>

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/base/error.h"
#include "core/base/memory_budget.h"
#include "core/format/parquet/hivize_metadata.h"
#include "core/format/parquet/reader/footer_reader.h"
#include "core/io/file_io.h"

namespace parquet {
class ArrowReaderProperties;
class ParquetFileReader;
class PageReader;
namespace arrow {
class FileReader;
}  // namespace arrow
}  // namespace parquet

namespace hivize {

class FileSchema;
struct Int96ReadOptions;

// The rows [begin, end) of one row group.
struct RowGroupRange {
  int row_group;
  int64_t begin;
  int64_t end;
};

// Returns whether the file at `path` starts with Parquet's magic number. The file may still be truncated.
bool HasParquetMagic(const fs::path& path);

// A file is readable, but is truncated, corrupt or not Parquet.
class CorruptFileError : public Error {
 public:
  using Error::Error;
};

// An open Parquet file. Its const methods are thread-safe, and its errors name the file.
class ParquetReader {
 public:
  using BatchSink = std::function<void(const arrow::RecordBatch&)>;

  // `name` identifies the file in error messages.
  ParquetReader(const fs::path& path, std::string name);
  explicit ParquetReader(const fs::path& path) : ParquetReader(path, path.string()) {}

  const std::string& name() const { return name_; }
  int64_t row_count() const { return metadata().num_rows(); }
  int row_group_count() const { return footer_reader_->row_group_count(); }
  RowGroupFooter GetRowGroup(int row_group) const;
  RowGroupRange GetRowGroupRange(int row_group) const;
  // See FileSchema::schema.
  const SchemaPtr& schema() const;
  // A column index always refers to the leaf columns of this schema.
  const parquet::SchemaDescriptor& parquet_schema() const { return *metadata().schema(); }
  // Returns the index in schema() of the field that contains the leaf `column`.
  int GetFieldIndex(int column) const;
  // The footer's key-value entries, or null.
  std::shared_ptr<const arrow::KeyValueMetadata> footer_entries() const {
    return metadata().key_value_metadata();
  }
  // Empty in files from other tools.
  const std::optional<HivizeMetadata>& hivize_metadata() const { return hivize_metadata_; }

  // Call it at most once, before ReadBatches.
  void SetInt96Options(const Int96ReadOptions& options);

  // Passes the rows of `range` to `sink` in batches of a few MiB, or in smaller ones if those exceed
  // `memory`. Low-cardinality text is returned as dictionary arrays. If `projection` is not empty, reads only
  // the columns that it names, ignoring case.
  void ReadBatches(RowGroupRange range, MemoryBudget& memory, const BatchSink& sink,
                   const std::vector<std::string>& projection = {}) const;

  // Open the decompressed pages of one column chunk, or Arrow's reader. The result must not outlive this file
  // or `row_group`, and its errors do not name the file.
  std::unique_ptr<parquet::PageReader> OpenPages(const RowGroupFooter& row_group, int column,
                                                 arrow::MemoryPool& pool) const;
  std::unique_ptr<parquet::arrow::FileReader> OpenArrowReader(const RowGroupFooter& row_group,
                                                              int64_t batch_row_count,
                                                              arrow::MemoryPool& pool) const;

 private:
  // Private, because it has no row groups if the footer is parsed in slices.
  const parquet::FileMetaData& metadata() const { return footer_reader_->file_metadata(); }
  std::unique_ptr<parquet::ParquetFileReader> OpenSlice(const RowGroupFooter& row_group,
                                                        arrow::MemoryPool& pool) const;
  parquet::ReaderProperties MakeReaderProperties(arrow::MemoryPool& pool) const;
  parquet::ArrowReaderProperties MakeArrowProperties() const;

  std::string name_;
  std::shared_ptr<const ReadableFile> file_;
  std::unique_ptr<FooterReader> footer_reader_;
  std::shared_ptr<const FileSchema> file_schema_;
  std::vector<int64_t> first_row_indices_ = {0};  // By row group, if the file has a range index.
  std::optional<HivizeMetadata> hivize_metadata_;
  bool int96_as_microseconds_ = false;
};

// One column chunk to read, and the pool for its buffers. `file` and `pool` must outlive the chunk's reader.
struct ColumnChunkRef {
  const parquet::ColumnDescriptor& descriptor() const { return *file.parquet_schema().Column(column); }

  const ParquetReader& file;
  const RowGroupFooter& row_group;
  int column;
  arrow::MemoryPool& pool;
};

}  // namespace hivize
