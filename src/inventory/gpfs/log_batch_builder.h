#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string_view>
#include <vector>

#include "core/base/buffer.h"
#include "inventory/gpfs/log_entry_parser.h"
#include "inventory/model/tld.h"

namespace hivize {

// Returns the schema of a log: `path`, `path_bytes`, `inode`, the columns of `fields`, and `tld`.
std::shared_ptr<arrow::Schema> MakeLogSchema(const ShowFields& fields);

// Builds one record batch from log entries. `fields` and `root` must outlive the builder.
class LogBatchBuilder {
 public:
  LogBatchBuilder(const ShowFields& fields, std::string_view root, arrow::MemoryPool& pool);
  ~LogBatchBuilder();

  bool is_full() const;
  // Appends `entry`, which must have a value for each field. Throws BadLogLine, and appends nothing, if its
  // path is outside the root.
  void Append(const LogEntry& entry);
  // Returns the batch, which is valid as long as the builder. Call it once.
  std::shared_ptr<arrow::RecordBatch> Finish();

 private:
  class Column;

  void AppendPath(std::string_view bytes, bool is_directory);

  const ShowFields& fields_;
  std::string_view root_;
  arrow::MemoryPool& pool_;
  int64_t capacity_;
  int64_t row_count_ = 0;
  int64_t text_bytes_ = 0;
  int mode_index_;  // The indices of `mode` and `misc` in `fields_`, or -1.
  int misc_index_;

  Bytes paths_;
  Buffer<int32_t> path_ends_;
  std::vector<std::pair<int64_t, std::string>> exact_paths_;  // The non-UTF-8 paths, by row.
  Buffer<int64_t> inodes_;
  std::vector<Column> columns_;
  TldBuilder tlds_;
};

}  // namespace hivize
