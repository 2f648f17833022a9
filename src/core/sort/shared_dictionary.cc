#include "core/sort/shared_dictionary.h"

#include <arrow/array/builder_binary.h>

#include "core/base/error.h"
#include "core/base/memory_budget.h"
#include "core/base/string_util.h"

namespace hivize {

SharedDictionary::SharedDictionary(const arrow::Field& field, bool is_ordered, Limits limits)
    : column_name_(field.name()), is_ordered_(is_ordered), limits_(limits) {
  if (!is_ordered) return;
  limits_.max_entry_count = limits.max_ordered_entry_count;
  limits_.max_bytes = 16 * kMiB;
}

std::vector<int32_t> SharedDictionary::InternEntries(const TextColumn& text) {
  // Indices hide the decoded size of a page, so only short values are interned.
  constexpr size_t kMaxValueBytes = 256;
  constexpr int64_t kEntryOverheadBytes = 96;
  std::vector<int32_t> indices(text.entry_count(), kNoIndex);
  const std::lock_guard lock(mutex_);
  for (int64_t i = 0; i < text.entry_count(); ++i) {
    const std::string_view value = text.GetEntry(i);
    if (const auto found = indices_.find(value); found != indices_.end()) {
      indices[i] = found->second;
    } else if ((is_ordered_ || value.size() <= kMaxValueBytes) &&
               std::ssize(values_) < limits_.max_entry_count && size_bytes_ < limits_.max_bytes) {
      indices[i] = static_cast<int32_t>(limits_.first_index + values_.size());
      indices_.emplace(values_.emplace_back(value), indices[i]);
      size_bytes_ += std::ssize(value) + kEntryOverheadBytes;
    } else if (is_ordered_) {
      Fail(
          "column '{}' is an ordered dictionary, and the order of more than {} of its entries cannot be "
          "preserved; declare it as string with [[schema]]",
          column_name_, FormatCount(std::ssize(values_)));
    }
  }
  return indices;
}

arrow::ArrayDataVector MakeDictionaryArrays(
    const RowLayout& layout, const std::function<const std::deque<std::string>&(size_t)>& get_values) {
  arrow::ArrayDataVector arrays(layout.columns.size());
  for (size_t column = 0; column < arrays.size(); ++column) {
    if (layout.columns[column].kind != RowLayout::Kind::kText) continue;
    arrow::BinaryBuilder builder(arrow::system_memory_pool());
    for (const std::string& value : get_values(column)) CheckStatus(builder.Append(value));
    arrays[column] = UnwrapResult(builder.Finish())->data()->Copy();
    arrays[column]->type = layout.columns[column].type;
  }
  return arrays;
}

}  // namespace hivize
