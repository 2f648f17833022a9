#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "core/base/buffer.h"
#include "core/base/bytes.h"
#include "core/format/parquet/reader/page_iterators.h"
#include "inventory/churn/scan_catalog.h"

namespace hivize {

// Thrown if a partition has unsorted or NULL paths, or a column type that PartitionCursor cannot read.
class UnmergeablePartition : public Error {
 public:
  using Error::Error;
};

// The half-open range of paths [begin, end).
struct PathRange {
  std::string begin;
  std::optional<std::string> end;
};

// Returns up to `range_count` ranges that cover all paths, with about equal numbers of rows from `files`.
std::vector<PathRange> SplitIntoPathRanges(const FileList& files, int64_t range_count);

// Iterates over a partition's rows in a path range. Throws UnmergeablePartition at the first unsorted row.
// Only the suffix in which a path differs from its predecessor is copied and compared.
class PartitionCursor {
 public:
  enum Column { kSize, kModify, kAccess };
  static constexpr std::array kColumnNames = {"size", "modify", "access"};

  // `files` and `range` must outlive the cursor.
  PartitionCursor(const FileList& files, const PathRange& range);

  bool done() const { return done_; }
  // The index of the current row in the partition.
  int64_t position() const { return batch_start_ + row_; }
  // Returns whether every file read so far has `column`.
  bool HasColumn(Column column) const { return !number_columns_[column].was_missing; }

  // The view is followed by a Buffer's padding, which may be read.
  std::string_view path() const { return AsStringView(path_.data(), path_size_); }
  // The length of the prefix that the path shares with the previous path.
  size_t prefix_size() const { return prefix_size_; }
  // Timestamps are normalized to nanoseconds. A NULL size is 0, and a NULL time equals only another NULL.
  int64_t operator[](Column column) const { return number_columns_[column].values[row_]; }

  // Whether the current file has the column `path_bytes`.
  bool stores_exact_paths() const { return stores_exact_paths_; }
  // Returns the row's `path_bytes`, which is empty unless the path is invalid UTF-8. Valid until Next.
  std::string_view FindExactPath() {
    if (position() < next_exact_position_) [[likely]] {
      return {};
    }
    return SeekExactPath();
  }

  void Next() {
    if (++row_ == batch_row_count_ && !ReadNextBatch()) [[unlikely]] {
      return;
    }
    DecodePath();
    // A path is below the range's end if it keeps the byte that put the previous path below it.
    if (static_cast<int64_t>(prefix_size_) <= end_prefix_size_) [[unlikely]] {
      CheckEnd();
    }
  }

 private:
  struct NumberColumn {
    Int64PageIterator pages;
    std::span<const int64_t> values;
    bool was_missing = false;
  };

  void DecodePath() {
    size_t prefix_size = paths_.prefix_sizes[row_];
    const size_t size = prefix_size + paths_.suffix_sizes[row_];
    const uint8_t* suffix = std::exchange(paths_.suffixes, paths_.suffixes + size - prefix_size);
    uint8_t* const path = path_.data();
    if (prefix_size < path_size_ && (prefix_size == size || *suffix <= path[prefix_size])) [[unlikely]] {
      // The stored prefix may be too short: it is 0 at the start of a page, and in other encodings.
      const size_t extra_prefix_size =
          CountCommonPrefix(path + prefix_size, suffix, std::min(size, path_size_) - prefix_size);
      prefix_size += extra_prefix_size;
      suffix += extra_prefix_size;
      if (prefix_size < path_size_ && (prefix_size == size || *suffix < path[prefix_size]))
        Reject("is not sorted by path");
    }
    assert(size + kPaddingBytes <= path_.size());
    CopyPadded(path + prefix_size, suffix, size - prefix_size);
    prefix_size_ = prefix_size;
    path_size_ = size;
  }

  // A batch ends where the current page of any column ends.
  bool ReadNextBatch();
  bool OpenNextRowGroup();
  Int64PageIterator OpenNumberPages(Column column);
  void ReadExactPaths();
  std::string_view SeekExactPath();
  void CheckEnd();
  [[noreturn]] void Reject(std::string_view reason) const;

  const FileList& files_;
  const PathRange& range_;
  size_t next_file_index_ = 0;
  std::optional<ParquetReader> file_;
  int row_group_index_ = 0;
  int64_t remaining_group_rows_ = 0;
  bool has_begun_ = false;

  TextPageIterator path_pages_;
  TextPage paths_{};
  std::array<NumberColumn, kColumnNames.size()> number_columns_;
  int64_t batch_start_ = 0;
  int64_t batch_row_count_ = 0;
  int64_t row_ = 0;

  bool stores_exact_paths_ = false;
  // The row group's remaining `path_bytes` that are not NULL, by position.
  std::deque<std::pair<int64_t, std::string>> exact_paths_;
  int64_t next_exact_position_ = INT64_MAX;

  std::vector<uint8_t> path_;
  size_t path_size_ = 0;
  size_t prefix_size_ = 0;
  int64_t end_prefix_size_ = -1;
  bool done_ = false;
};

}  // namespace hivize
