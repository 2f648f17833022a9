#include "core/format/parquet/reader/footer_reader.h"

#include <arrow/io/interfaces.h>
#include <parquet/exception.h>
#include <parquet/file_reader.h>

#include <algorithm>
#include <array>

#include "core/base/bytes.h"
#include "core/base/memory_budget.h"

namespace hivize {
namespace {

// A footer larger than this is parsed in slices of about this serialized size.
constexpr int64_t kFooterSliceBytes = 512 * kKiB;

// A file ends with its footer's size and the magic number.
constexpr int64_t kTrailerBytes = 8;

// Returns 0 if the file has no plausible trailer, which Arrow then reports.
int64_t ReadFooterSize(arrow::io::RandomAccessFile& file, int64_t file_size) {
  if (file_size <= kFooterSliceBytes) return 0;
  std::array<uint8_t, kTrailerBytes> trailer{};
  UnwrapResult(file.ReadAt(file_size - kTrailerBytes, kTrailerBytes, trailer.data()));
  const int64_t size = LoadUnaligned<uint32_t>(trailer.data());
  return AsStringView(&trailer[4], 4) == "PAR1" && size <= file_size - kTrailerBytes ? size : 0;
}

}  // namespace

FooterReader::FooterReader(std::shared_ptr<arrow::io::RandomAccessFile> file) : file_(std::move(file)) {
  const int64_t file_size = UnwrapResult(file_->GetSize());
  footer_size_ = ReadFooterSize(*file_, file_size);
  if (footer_size_ <= kFooterSliceBytes) {
    cached_slice_ = file_metadata_ = parquet::ReadMetaData(file_);
    cached_slice_start_ = 0;
    slice_starts_.push_back(file_metadata_->num_row_groups());
    return;
  }

  footer_offset_ = file_size - kTrailerBytes - footer_size_;
  layout_ = ScanFooterLayout(footer_size_, std::bind_front(&FooterReader::ReadFooterBytes, this));
  const std::vector<int64_t>& offsets = layout_.row_group_offsets;
  const int count = static_cast<int>(offsets.size()) - 1;
  // Each slice repeats the schema and key-value entries. Slices at least that large keep the work linear.
  const int64_t slice_bytes = std::max(kFooterSliceBytes, footer_size_ - (offsets.back() - offsets.front()));
  for (int end = 1; end <= count; ++end) {
    if (end == count || offsets[end] - offsets[slice_starts_.back()] >= slice_bytes) {
      slice_starts_.push_back(end);
    }
  }
  file_metadata_ = ParseSlice(0, 0);
}

void FooterReader::ReadFooterBytes(int64_t offset, std::span<uint8_t> out) const {
  UnwrapResult(file_->ReadAt(footer_offset_ + offset, std::ssize(out), out.data()));
}

std::shared_ptr<parquet::FileMetaData> FooterReader::ParseSlice(int begin, int end) const {
  Bytes serialized(*arrow::system_memory_pool());
  const auto append_range = [&](int64_t offset, int64_t end_offset) {
    ReadFooterBytes(offset, std::span(serialized.Extend(end_offset - offset), end_offset - offset));
  };
  const std::vector<int64_t>& offsets = layout_.row_group_offsets;
  append_range(0, layout_.list_begin);
  AppendRowGroupListHeader(end - begin, serialized);
  append_range(offsets[begin], offsets[end]);
  append_range(offsets.back(), footer_size_);
  auto size = static_cast<uint32_t>(serialized.size());
  std::shared_ptr<parquet::FileMetaData> slice = parquet::FileMetaData::Make(serialized.data(), &size);
  if (schema_edit_) schema_edit_(const_cast<parquet::SchemaDescriptor&>(*slice->schema()));
  return slice;
}

RowGroupFooter FooterReader::GetRowGroup(int row_group) const {
  if (row_group < 0 || row_group >= row_group_count()) {
    throw parquet::ParquetException("row group ", row_group, " does not exist");
  }
  const auto slice_end = std::ranges::upper_bound(slice_starts_, row_group);
  const int slice_start = slice_end[-1];
  const std::scoped_lock lock(mutex_);
  if (cached_slice_start_ != slice_start) {
    cached_slice_ = ParseSlice(slice_start, *slice_end);
    cached_slice_start_ = slice_start;
  }
  const int index = row_group - slice_start;
  return {cached_slice_, index, cached_slice_->RowGroup(index)};
}

void FooterReader::EditSchema(SchemaEdit edit) {
  assert(!schema_edit_);
  schema_edit_ = std::move(edit);
  schema_edit_(const_cast<parquet::SchemaDescriptor&>(*file_metadata_->schema()));
  if (cached_slice_ != file_metadata_) cached_slice_start_ = -1;
}

}  // namespace hivize
