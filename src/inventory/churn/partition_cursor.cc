#include "inventory/churn/partition_cursor.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <parquet/metadata.h>
#include <parquet/schema.h>
#include <parquet/statistics.h>

#include "core/types/type_coercion.h"
#include "inventory/gpfs/show_fields.h"

namespace hivize {
namespace {

// Returns the index of `name` among the file's Parquet leaf columns, or -1.
int FindStoredColumn(const ParquetReader& file, const std::string& name) {
  const int field = FindColumn(*file.schema(), name);
  const parquet::SchemaDescriptor& schema = file.parquet_schema();
  return field < 0 ? -1 : schema.ColumnIndex(*schema.group_node()->field(field));
}

int GetPathColumnIndex(const ParquetReader& file) {
  const int field = FindColumn(*file.schema(), "path");
  if (field < 0 || !IsTextType(file.schema()->field(field)->type())) {
    Fail("{} has no text column 'path', which is required to compare scans", file.name());
  }
  return FindStoredColumn(file, "path");
}

// Returns the minimum and maximum path of a row group, if the footer has statistics.
std::optional<std::pair<std::string, std::string>> ReadPathBounds(const ParquetReader& file,
                                                                  int row_group_index) {
  const RowGroupFooter row_group = file.GetRowGroup(row_group_index);
  const auto statistics = row_group->ColumnChunk(GetPathColumnIndex(file))->statistics();
  if (!statistics || !statistics->HasMinMax()) return std::nullopt;
  return std::pair(statistics->EncodeMin(), statistics->EncodeMax());
}

uint64_t GetNanosecondsPerUnit(const parquet::LogicalType& type) {
  if (!type.is_timestamp()) return 1;
  using Unit = parquet::LogicalType::TimeUnit;
  const auto unit = dynamic_cast<const parquet::TimestampLogicalType&>(type).time_unit();
  return unit == Unit::MILLIS ? 1'000'000 : unit == Unit::MICROS ? 1'000 : 1;
}

}  // namespace

std::vector<PathRange> SplitIntoPathRanges(const FileList& files, int64_t range_count) {
  std::vector<std::string> starts;
  for (size_t i = 0; i < files.size() && range_count > 1; ++i) {
    const ParquetReader file(files[i]);
    for (int row_group = 0; row_group < file.row_group_count(); ++row_group) {
      if (const auto bounds = ReadPathBounds(file, row_group)) starts.push_back(bounds->first);
    }
  }
  std::ranges::sort(starts);
  range_count = std::min(range_count, std::ssize(starts));
  std::vector<PathRange> ranges(1);
  for (int64_t i = 1; i < range_count; ++i) {
    const std::string& start = starts[i * starts.size() / range_count];
    ranges.back().end = start;
    ranges.push_back({start});
  }
  return ranges;
}

PartitionCursor::PartitionCursor(const FileList& files, const PathRange& range)
    : files_(files), range_(range) {
  if (ReadNextBatch()) DecodePath();
  while (!done_ && path() < range.begin) Next();
  if (!done_ && range.end) CheckEnd();
}

void PartitionCursor::CheckEnd() {
  const std::string& end = *range_.end;
  done_ = path() >= end;
  end_prefix_size_ = CountCommonPrefix(path_.data(), AsBytes(end), std::min(path_size_, end.size()));
}

bool PartitionCursor::ReadNextBatch() {
  ThrowIfCancelled();
  paths_.prefix_sizes = paths_.prefix_sizes.subspan(batch_row_count_);
  paths_.suffix_sizes += batch_row_count_;
  for (NumberColumn& column : number_columns_) column.values = column.values.subspan(batch_row_count_);
  batch_start_ += batch_row_count_;
  remaining_group_rows_ -= batch_row_count_;
  row_ = 0;
  done_ = remaining_group_rows_ == 0 && !OpenNextRowGroup();
  if (done_) return false;

  if (paths_.prefix_sizes.empty()) {
    paths_ = path_pages_();
    if (paths_.has_nulls) Reject("has rows without a path");
    path_.resize(std::max<size_t>(path_.size(), paths_.max_value_size + kPaddingBytes));
  }
  batch_row_count_ = std::min(remaining_group_rows_, std::ssize(paths_.prefix_sizes));
  for (NumberColumn& column : number_columns_) {
    if (column.values.empty()) column.values = column.pages();
    batch_row_count_ = std::min(batch_row_count_, std::ssize(column.values));
  }
  return true;
}

bool PartitionCursor::OpenNextRowGroup() {
  while (remaining_group_rows_ <= 0) {
    if (!file_ || ++row_group_index_ >= file_->row_group_count()) {
      if (next_file_index_ == files_.size()) return false;
      file_.emplace(files_[next_file_index_++]);
      row_group_index_ = -1;
      continue;
    }
    remaining_group_rows_ = file_->GetRowGroup(row_group_index_)->num_rows();
    const auto bounds =
        has_begun_ || range_.begin.empty() ? std::nullopt : ReadPathBounds(*file_, row_group_index_);
    if (bounds && bounds->second < range_.begin) batch_start_ += std::exchange(remaining_group_rows_, 0);
  }
  has_begun_ = true;
  paths_ = {};
  path_pages_ = ReadTextPages(*file_, row_group_index_, GetPathColumnIndex(*file_));
  for (const Column column : {kSize, kModify, kAccess}) {
    number_columns_[column].pages = OpenNumberPages(column);
    number_columns_[column].values = {};
  }
  ReadExactPaths();
  return true;
}

void PartitionCursor::ReadExactPaths() {
  exact_paths_.clear();
  next_exact_position_ = INT64_MAX;
  const int column = FindStoredColumn(*file_, "path_bytes");
  stores_exact_paths_ = column >= 0;
  if (!stores_exact_paths_) return;
  const RowGroupFooter row_group = file_->GetRowGroup(row_group_index_);
  const auto statistics = row_group->ColumnChunk(column)->statistics();
  if (statistics && statistics->HasNullCount() && statistics->null_count() == remaining_group_rows_) return;

  MemoryBudget memory(kGiB);
  int64_t first_position = next_exact_position_ = batch_start_;
  const auto add_batch = [&](const arrow::RecordBatch& batch) {
    const ArrayPtr values =
        CoerceColumn(batch.column(FindColumn(*batch.schema(), "path_bytes")), arrow::binary(), memory);
    if (!values) Fail("{}: the column 'path_bytes' is not binary", file_->name());
    const auto& paths = static_cast<const arrow::BinaryArray&>(*values);
    for (int64_t row = 0; row < paths.length(); ++row) {
      if (paths.IsValid(row)) exact_paths_.emplace_back(first_position + row, paths.GetView(row));
    }
    first_position += paths.length();
  };
  file_->ReadBatches(file_->GetRowGroupRange(row_group_index_), memory, add_batch, {"path_bytes"});
}

std::string_view PartitionCursor::SeekExactPath() {
  while (!exact_paths_.empty() && exact_paths_.front().first < position()) exact_paths_.pop_front();
  next_exact_position_ = exact_paths_.empty() ? INT64_MAX : exact_paths_.front().first;
  return next_exact_position_ == position() ? exact_paths_.front().second : std::string_view();
}

Int64PageIterator PartitionCursor::OpenNumberPages(Column column) {
  int column_index = FindStoredColumn(*file_, kColumnNames[column]);
  if (column_index < 0) column_index = FindStoredColumn(*file_, GetGpfsName(kColumnNames[column]));
  const auto* descriptor = column_index < 0 ? nullptr : file_->parquet_schema().Column(column_index);
  if (descriptor == nullptr || descriptor->logical_type()->is_null()) {
    static constexpr std::array<int64_t, 4096> kZeros{};
    number_columns_[column].was_missing = true;
    return [] { return std::span<const int64_t>(kZeros); };
  }
  const parquet::LogicalType& type = *descriptor->logical_type();
  if (descriptor->physical_type() != parquet::Type::INT64 || descriptor->max_repetition_level() > 0 ||
      type.is_decimal()) {
    Reject(fmt::format("does not store '{}' as 64-bit integers", kColumnNames[column]));
  }
  return ReadInt64Pages(*file_, row_group_index_, column_index, GetNanosecondsPerUnit(type),
                        column == kSize ? 0 : INT64_MIN);
}

void PartitionCursor::Reject(std::string_view reason) const {
  Fail<UnmergeablePartition>("{} {}", file_->name(), reason);
}

}  // namespace hivize
