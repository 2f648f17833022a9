#include "core/format/parquet/reader/parquet_source.h"

#include <arrow/type.h>
#include <parquet/metadata.h>

#include <algorithm>
#include <cmath>

#include "core/format/parquet/reader/int96_options.h"
#include "core/format/parquet/reader/null_columns.h"
#include "core/format/parquet/reader/parquet_reader.h"
#include "core/types/field_union.h"

namespace hivize {
namespace {

int64_t GetCompressedBytes(const RowGroupFooter& row_group) {
  int64_t bytes = 0;
  for (int i = 0; i < row_group->num_columns(); ++i)
    bytes += row_group->ColumnChunk(i)->total_compressed_size();
  return bytes;
}

class ParquetSource final : public Source {
 public:
  ParquetSource(std::vector<InputFile> files, std::vector<ColumnSpec> declared_columns)
      : files_(std::move(files)), declared_columns_(std::move(declared_columns)) {
    Int96ReadOptions required_options;
    try {
      ReadFooters(&required_options);
    } catch (const ColumnTypeConflict&) {
      // One of the columns may be all NULL without statistics that say so.
      reads_pages_for_nulls_ = true;
      ReadFooters(&required_options);
    }
    required_options.PreserveNanoseconds();
    // All files must use the same options, or unifying their timestamp types would overflow.
    if (std::exchange(int96_options_, required_options) != required_options) ReadFooters(nullptr);
  }

  SchemaPtr schema() const override { return schema_union_.schema(); }
  int64_t input_bytes() const override { return input_bytes_; }

  void SetProjection(const std::vector<std::string>& columns) override { projection_ = columns; }

  void SetParallelism(int thread_count) override { thread_count_ = thread_count; }

  void Rewind() override {
    next_file_index_ = 0;
    next_split_index_ = 0;
    reader_.reset();
  }

  std::optional<Split> NextSplit(MemoryBudget& memory) override {
    while (!reader_ || next_row_group_ == reader_->row_group_count()) {
      reader_.reset();
      if (next_file_index_ == files_.size()) return std::nullopt;
      reader_ = OpenFile(next_file_index_++);
      next_row_group_ = 0;
    }
    const int row_group_index = next_row_group_;
    const RowGroupFooter row_group = reader_->GetRowGroup(row_group_index);
    const int64_t split_count = ComputeSplitCount(row_group->num_rows());
    const int64_t split_index = std::exchange(next_split_index_, (next_split_index_ + 1) % split_count);
    next_row_group_ += next_split_index_ == 0 ? 1 : 0;
    // Returns the start of split `index` if `total` is divided evenly, without overflow.
    const auto divide = [&](int64_t total, int64_t index) {
      return total / split_count * index + total % split_count * index / split_count;
    };
    const RowGroupRange range = {row_group_index, divide(row_group->num_rows(), split_index),
                                 divide(row_group->num_rows(), split_index + 1)};
    const int64_t bytes = GetCompressedBytes(row_group);
    return Split{.origin = reader_->name(),
                 .input_bytes = divide(bytes, split_index + 1) - divide(bytes, split_index),
                 .read = [this, reader = reader_, range, &memory](const BatchSink& sink) {
                   reader->ReadBatches(range, memory, sink, projection_);
                 }};
  }

 private:
  // Each split must seek to its first row, so a row group is split only if threads would otherwise be idle.
  int64_t ComputeSplitCount(int64_t row_count) const {
    constexpr int64_t kMinSplitRowCount = 50'000;
    if (row_count < 2 * kMinSplitRowCount) return 1;
    const auto balanced_count = static_cast<int64_t>(
        std::ceil(2.0 * thread_count_ * static_cast<double>(row_count) / total_row_count_));
    return std::clamp<int64_t>(std::min(balanced_count, row_count / kMinSplitRowCount), 1, thread_count_);
  }

  std::shared_ptr<ParquetReader> OpenFile(size_t index) const {
    ThrowIfCancelled();
    auto reader = std::make_shared<ParquetReader>(files_[index].path, files_[index].name);
    reader->SetInt96Options(int96_options_);
    return reader;
  }

  // Collects the schemas and sizes of all files, and updates `required_options` unless it is null.
  void ReadFooters(Int96ReadOptions* required_options) {
    schema_union_ = {};
    input_bytes_ = 0;
    total_row_count_ = 1;
    for (size_t i = 0; i < files_.size(); ++i) {
      const auto reader = OpenFile(i);
      if (const int count = reader->parquet_schema().num_columns(); count > kMaxColumnCount) {
        Fail("{} has {} columns, and the limit is {}", reader->name(), count, kMaxColumnCount);
      }
      const SchemaPtr file_schema = MarkAllNullColumns(*reader, reads_pages_for_nulls_);
      schema_union_.Add(*ApplyDeclaredTypes(*file_schema, declared_columns_), reader->name());
      for (int row_group = 0; row_group < reader->row_group_count(); ++row_group) {
        input_bytes_ += GetCompressedBytes(reader->GetRowGroup(row_group));
      }
      total_row_count_ += std::max(0.0, static_cast<double>(reader->row_count()));
      if (required_options != nullptr) required_options->UpdateFromFile(*reader);
    }
  }

  std::vector<InputFile> files_;
  std::vector<ColumnSpec> declared_columns_;
  std::vector<std::string> projection_;
  SchemaUnion schema_union_;
  int64_t input_bytes_ = 0;
  double total_row_count_ = 1;  // Approximate.
  int thread_count_ = 1;
  Int96ReadOptions int96_options_;
  bool reads_pages_for_nulls_ = false;
  size_t next_file_index_ = 0;
  std::shared_ptr<const ParquetReader> reader_;
  int next_row_group_ = 0;
  int64_t next_split_index_ = 0;
};

}  // namespace

std::unique_ptr<Source> OpenParquetSource(std::vector<InputFile> files,
                                          std::vector<ColumnSpec> declared_columns) {
  return std::make_unique<ParquetSource>(std::move(files), std::move(declared_columns));
}

}  // namespace hivize
