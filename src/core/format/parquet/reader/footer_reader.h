#pragma once

#include <arrow/io/type_fwd.h>
#include <parquet/metadata.h>

#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "core/format/parquet/footer_layout.h"

namespace hivize {

// The footer's entry for one row group.
struct RowGroupFooter {
  // A footer that has this row group at `index`, and possibly only a few of the file's other row groups.
  std::shared_ptr<parquet::FileMetaData> slice;
  int index;
  std::unique_ptr<parquet::RowGroupMetaData> metadata;

  const parquet::RowGroupMetaData* operator->() const { return metadata.get(); }
};

// Parses a Parquet footer in bounded memory: a small one whole, a large one in slices of consecutive row
// groups. Const methods are thread-safe. Throws parquet::ParquetException for a corrupt footer.
class FooterReader {
 public:
  using SchemaEdit = std::function<void(parquet::SchemaDescriptor&)>;

  explicit FooterReader(std::shared_ptr<arrow::io::RandomAccessFile> file);

  // The schema, the row count and the key-value entries. Use GetRowGroup, since it may have no row groups.
  const parquet::FileMetaData& file_metadata() const { return *file_metadata_; }
  int row_group_count() const { return slice_starts_.back(); }

  // Caches the last parsed slice, so visiting the row groups in order parses each slice once.
  RowGroupFooter GetRowGroup(int row_group) const;

  // Applies `edit` to the schema of file_metadata() and of every slice. Call it at most once.
  void EditSchema(SchemaEdit edit);

 private:
  // Parses a footer that has only the row groups in [begin, end).
  std::shared_ptr<parquet::FileMetaData> ParseSlice(int begin, int end) const;
  void ReadFooterBytes(int64_t offset, std::span<uint8_t> out) const;

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  int64_t footer_offset_ = 0;
  int64_t footer_size_ = 0;
  FooterLayout layout_;
  std::vector<int> slice_starts_ = {0};  // The first row group of each slice, then the row group count.
  std::shared_ptr<parquet::FileMetaData> file_metadata_;
  SchemaEdit schema_edit_;

  mutable std::mutex mutex_;
  mutable std::shared_ptr<parquet::FileMetaData> cached_slice_;
  mutable int cached_slice_start_ = -1;
};

}  // namespace hivize
