#pragma once

#include <parquet/statistics.h>
#include <parquet/types.h>

#include <map>
#include <vector>

#include "core/base/buffer.h"

namespace hivize {

// The compressed pages of one column in one row group, and their footer metadata.
struct EncodedColumnChunk {
  using PageCounts = std::map<parquet::Encoding::type, int32_t>;

  explicit EncodedColumnChunk(arrow::MemoryPool& pool) : dictionary_page(pool), data_pages(pool) {}

  int64_t size_bytes() const { return dictionary_page.size() + data_pages.size(); }

  Bytes dictionary_page;
  Bytes data_pages;
  int64_t value_count = 0;
  int64_t uncompressed_bytes = 0;
  PageCounts dictionary_page_counts;
  PageCounts data_page_counts;
  parquet::EncodedStatistics statistics;
};

// A row group that has no file offset yet, so that threads can encode the row groups of one file in parallel.
struct EncodedRowGroup {
  int64_t row_count = 0;
  int64_t size_bytes = 0;
  std::vector<EncodedColumnChunk> chunks;
};

}  // namespace hivize
