#include "core/convert/partition_writer.h"

#include <cassert>

namespace hivize {

PartitionWriter::PartitionWriter(std::span<DataFile> files, Transaction& transaction,
                                 const WriterConfig& config, const fs::path& spill_directory)
    : files_(files),
      transaction_(transaction),
      config_(config),
      spill_directory_(spill_directory),
      rows_per_file_(files.front().row_count),
      row_count_(rows_per_file_ * (std::ssize(files) - 1) + files.back().row_count) {}

bool PartitionWriter::AddRowGroup(int64_t first_row, EncodedRowGroup group,
                                  std::atomic<int64_t>& pending_bytes) {
  assert(first_row + group.row_count <= GetFileEndRow(first_row));
  const std::lock_guard lock(mutex_);
  pending_bytes += group.size_bytes;
  pending_row_groups_.emplace(first_row, PendingRowGroup{std::move(group), &pending_bytes});
  while (auto next = pending_row_groups_.extract(written_row_count_)) {
    WriteRowGroup(next.mapped().group);
    *next.mapped().pending_bytes -= next.mapped().group.size_bytes;
  }
  return written_row_count_ == row_count_;
}

void PartitionWriter::WriteRowGroup(const EncodedRowGroup& group) {
  const int64_t file_index = written_row_count_ / rows_per_file_;
  const int64_t file_end_row = GetFileEndRow(written_row_count_);
  DataFile& file = files_[file_index];
  if (!file_writer_)
    file_writer_.emplace(transaction_.CreateDataFile(file_index, file), config_, spill_directory_);
  file_writer_->AppendRowGroup(group);
  if (transaction_.NeedsColumnStatistics()) {
    file.column_statistics.resize(group.chunks.size());
    for (int i = 0; i < std::ssize(group.chunks); ++i) {
      file.column_statistics[i].AddChunk(*config_.descriptor->Column(i), group.chunks[i]);
    }
  }
  written_row_count_ += group.row_count;
  if (written_row_count_ < file_end_row) return;
  file.size_bytes = file_writer_->Close();
  file_writer_.reset();
}

}  // namespace hivize
