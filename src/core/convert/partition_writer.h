#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>

#include "core/dataset/commit/transaction.h"
#include "core/format/parquet/writer/parquet_writer.h"

namespace hivize {

// Writes the files of one partition in row order, from row groups that several threads add in any order.
class PartitionWriter {
 public:
  // `files` have a `write_index`, and all but the last the same `row_count`. The writer sets other members.
  PartitionWriter(std::span<DataFile> files, Transaction& transaction, const WriterConfig& config,
                  const fs::path& spill_directory);

  std::span<const DataFile> files() const { return files_; }

  // Returns the exclusive end of the row range of the file that contains `row`.
  int64_t GetFileEndRow(int64_t row) const {
    return std::min(row_count_, row + (rows_per_file_ - row % rows_per_file_));
  }

  // Adds `group`, which starts at row `first_row` of the partition and does not cross a file boundary. Its
  // size counts in `pending_bytes` until all earlier row groups have arrived. Returns whether the partition
  // is complete. Thread-safe.
  bool AddRowGroup(int64_t first_row, EncodedRowGroup group, std::atomic<int64_t>& pending_bytes);

 private:
  struct PendingRowGroup {
    EncodedRowGroup group;
    std::atomic<int64_t>* pending_bytes;
  };

  void WriteRowGroup(const EncodedRowGroup& group);

  std::span<DataFile> files_;
  Transaction& transaction_;
  const WriterConfig& config_;
  const fs::path& spill_directory_;
  int64_t rows_per_file_;
  int64_t row_count_;
  std::mutex mutex_;
  std::map<int64_t, PendingRowGroup> pending_row_groups_;
  std::optional<ParquetWriter> file_writer_;
  int64_t written_row_count_ = 0;
};

}  // namespace hivize
