#include "inventory/model/tld.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>

#include "core/base/string_util.h"

namespace hivize {

std::string NormalizeRoot(const std::string& root) {
  if (!root.starts_with('/')) Fail<UsageError>("[[root]] must be an absolute path, not {}", QuoteValue(root));
  const fs::path normal = fs::path(root).lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

std::string SuggestRoot(std::span<const std::string> paths) {
  fs::path root = paths.empty() ? "/" : paths[0];
  for (const std::string& path : paths) {
    while (root.has_relative_path() && path != root.native() && !path.starts_with(root.native() + '/')) {
      root = root.parent_path();
    }
  }
  return paths.size() == 1 ? root.parent_path() : root;
}

TldBuilder::TldBuilder(std::string_view root, arrow::MemoryPool& pool)
    : prefix_(root == "/" ? "" : root), pool_(pool), names_(&pool), indices_(pool) {}

bool TldBuilder::Append(std::string_view path, bool is_directory) {
  if (!path.starts_with(prefix_)) return false;
  path.remove_prefix(prefix_.size());
  if (!path.empty() && path[0] != '/') return false;
  while (path.starts_with('/')) path.remove_prefix(1);
  const std::string_view name = path.substr(0, path.find('/'));
  if (name.empty() || (name.size() == path.size() && !is_directory)) {
    indices_.PushBack(-1);
    return true;
  }
  if (name != last_name_) {
    CheckStatus(names_.GetOrInsert(name, &last_index_));
    last_name_ = name;
  }
  indices_.PushBack(last_index_);
  return true;
}

std::shared_ptr<arrow::Array> TldBuilder::Finish() {
  arrow::StringBuilder names(&pool_);
  names_.VisitValues(0, [&](std::string_view name) { CheckStatus(names.Append(name)); });
  arrow::Int32Builder indices(&pool_);
  CheckStatus(indices.Reserve(indices_.size()));
  for (const int32_t index : indices_) index < 0 ? indices.UnsafeAppendNull() : indices.UnsafeAppend(index);
  return std::make_shared<arrow::DictionaryArray>(arrow::dictionary(arrow::int32(), arrow::utf8()),
                                                  UnwrapResult(indices.Finish()),
                                                  UnwrapResult(names.Finish()));
}

}  // namespace hivize
