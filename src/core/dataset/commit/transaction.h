#pragma once

#include <cstdint>
#include <deque>
#include <expected>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/dataset/layout/existing_dataset.h"
#include "core/dataset/layout/partition_name.h"
#include "core/format/parquet/writer/column_statistics.h"
#include "core/io/file_io.h"
#include "hivize/convert.h"

namespace hivize {

// A concurrent writer has changed the dataset since planning. Nothing was committed; a new plan may succeed.
class CommitConflict : public Error {
 public:
  using Error::Error;
};

// What a conversion does to the partitions of its input, given the existing data.
struct PartitionDecisions {
  struct Write {
    uint32_t partition_id;
    bool merges_existing_rows;  // If false, any files at `location` are replaced.
    PartitionLocation location;
  };

  fs::path root;             // The dataset's real path.
  std::deque<Write> writes;  // Ordered by `partition_id`. Other partitions are skipped.
  ConvertResult summary;     // The row counts, partition counts and notes.
};

// A Parquet file that has been written for a transaction.
struct DataFile {
  // Decodes the partition values from `path`. They are not stored, because there may be a million files.
  std::vector<KeyDirectory> GetPartitionValues() const {
    return ParsePartitionPath(fs::path(path).parent_path());
  }

  std::string path;         // After the commit, relative to the dataset's root.
  int64_t write_index = 0;  // The file's partition, in PartitionDecisions::writes.
  int64_t row_count = 0;
  int64_t size_bytes = 0;
  // One entry per Parquet leaf column if Transaction::NeedsColumnStatistics, and otherwise empty.
  std::vector<ColumnStatistics> column_statistics;
};

// Adds data files to a dataset. Each commit protocol has one implementation. No file is visible to readers
// before Commit, and the destructor discards uncommitted files.
class Transaction {
 public:
  explicit Transaction(PartitionDecisions decisions) : decisions_(std::move(decisions)) {}
  Transaction(const Transaction&) = delete;
  virtual ~Transaction() = default;

  const PartitionDecisions& decisions() const { return decisions_; }

  // Whether Commit uses DataFile::column_statistics, whose memory grows with files times columns.
  virtual bool NeedsColumnStatistics() const { return false; }

  // Declares the number of files of each of decisions().writes, and discards all files created so far. Throws
  // if the files could not be committed.
  virtual void BeginWrite(std::span<const int64_t> file_counts) = 0;

  // Creates file `file_index` of the partition `file.write_index`, and sets `file.path`. The files of one
  // partition are created in order, and different partitions concurrently.
  virtual std::unique_ptr<WritableFile> CreateDataFile(int64_t file_index, DataFile& file) = 0;

  // Phase 5 of a conversion. Makes `files`, all the files since BeginWrite, durable and visible. After a
  // conflict or an exception the dataset is unchanged, unless the message says that the commit is incomplete.
  virtual std::expected<void, CommitConflict> Commit(std::span<const DataFile> files) = 0;

 private:
  PartitionDecisions decisions_;
};

}  // namespace hivize
