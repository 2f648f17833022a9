#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/sort/row_layout.h"
#include "core/types/text_column.h"

namespace hivize {

// Assigns the values of a low-cardinality text column dictionary indices that are valid across all batches,
// so that a row stores four bytes instead of the text. It is accessed once for each input dictionary, and
// never for each row. Thread-safe.
class SharedDictionary {
 public:
  struct Limits {
    // Processes whose runs will be merged together must use disjoint index ranges.
    uint32_t first_index = 0;
    int64_t max_entry_count = 16384;
    int64_t max_bytes = 1 << 20;
    int64_t max_ordered_entry_count = 1 << 20;  // Replaces max_entry_count if ordered.
  };
  static constexpr int32_t kNoIndex = -1;

  // The entry order of an ordered dictionary is significant, and only the indices preserve it. If
  // `is_ordered`, every entry therefore gets an index, and InternEntries throws if that exceeds `limits`.
  SharedDictionary(const arrow::Field& field, bool is_ordered, Limits limits);

  // Returns the shared index of each entry of `text`, or kNoIndex for an entry that exceeds the limits.
  std::vector<int32_t> InternEntries(const TextColumn& text);

  // The entries in index order. Must not be called concurrently with InternEntries.
  const std::deque<std::string>& values() const { return values_; }

 private:
  std::string column_name_;
  bool is_ordered_;
  Limits limits_;
  std::mutex mutex_;
  int64_t size_bytes_ = 0;
  std::deque<std::string> values_;
  std::unordered_map<std::string_view, int32_t> indices_;
};

// Returns the dictionary array of each text column of `layout`, and null for the other columns.
arrow::ArrayDataVector MakeDictionaryArrays(
    const RowLayout& layout, const std::function<const std::deque<std::string>&(size_t column)>& get_values);

}  // namespace hivize
