#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <unordered_map>
#include <utility>

#include "core/types/text_parser.h"

namespace hivize {

// Finds distinct cells of a column that are equal as doubles, such as the versions 3.1 and 3.10.
//
// A program prints a column in one style: a fixed number of decimals, or the fewest. One style has one
// representation for each number, so values need comparing only in a column that mixes styles.
class NumberCollisionDetector {
 public:
  // Records the styles of `cells`, which must be numbers or blank. Returns the index of a cell if no style
  // fits all the cells recorded so far. Thread-safe.
  std::optional<int64_t> CheckStyle(Cells cells) const;

  // Records the styles and values of `cells`. A column with over `max_value_count` distinct values is taken
  // to hold measurements, and its values are no longer compared.
  void AddValues(Cells cells, size_t max_value_count);
  void Merge(const NumberCollisionDetector& other, size_t max_value_count);
  // Frees the recorded values. No more can be added.
  void ReleaseValues() { text_by_value_ = decltype(text_by_value_)(); }

  bool has_mixed_styles() const { return styles_ == 0; }
  // Two different cells that have one value.
  const std::optional<std::pair<std::string, std::string>>& collision() const { return collision_; }

 private:
  void AddValueText(uint64_t value_bits, std::string_view text, size_t max_value_count);
  void StopComparing();

  mutable uint64_t styles_ = ~uint64_t{0};                   // A bit for each style that fits all cells.
  std::unordered_map<uint64_t, std::string> text_by_value_;  // The key is the value's bit pattern.
  bool has_too_many_values_ = false;
  std::optional<std::pair<std::string, std::string>> collision_;
};

}  // namespace hivize
