#pragma once

#include <arrow/type_fwd.h>
#include <arrow/util/hashing.h>

#include <string>
#include <string_view>

#include "core/base/buffer.h"

namespace hivize {

// Returns `root` as the footers store it: absolute, and without a trailing slash unless it is "/".
std::string NormalizeRoot(const std::string& root);

// Returns the deepest directory that contains all of `paths`.
std::string SuggestRoot(std::span<const std::string> paths);

// Returns whether an inventory's `mode` or `misc` value marks a directory. Either may be empty.
inline bool IsDirectory(std::string_view mode, std::string_view misc) {
  return mode.empty() ? misc.contains('D') : mode[0] == 'd';
}

// Builds the `tld` column of one batch: for each path, its first component below the root. The root itself
// and the non-directories directly in it get NULL.
class TldBuilder {
 public:
  // Requires: `root` is normalized, and outlives the builder.
  TldBuilder(std::string_view root, arrow::MemoryPool& pool);

  // Appends the tld of `path`. Returns false, and appends nothing, if `path` is outside the root.
  [[nodiscard]] bool Append(std::string_view path, bool is_directory);

  // Returns a dictionary array of utf8 values and int32 indices. Call it once.
  std::shared_ptr<arrow::Array> Finish();

 private:
  std::string_view prefix_;  // The root without a trailing slash.
  arrow::MemoryPool& pool_;
  arrow::internal::BinaryMemoTable<arrow::BinaryBuilder> names_;
  Buffer<int32_t> indices_;  // -1 for NULL.
  std::string last_name_;
  int32_t last_index_ = -1;
};

}  // namespace hivize
