#include "core/types/number_collisions.h"

#include <atomic>
#include <bit>
#include <cassert>
#include <cmath>

#include "core/base/string_util.h"
#include "core/types/number_parser.h"

namespace hivize {
namespace {

constexpr uint64_t kAnyStyle = ~uint64_t{0};
// Bit N below these two stands for exactly N decimals.
constexpr uint64_t kFewestDecimals = uint64_t{1} << 63;       // 3 and 3.25
constexpr uint64_t kFewestButOneDecimal = uint64_t{1} << 62;  // 3.0 and 3.25

// Reads only the digits before the decimal mark. `number` must not be empty, and the result is meaningless
// if it has an exponent or trailing spaces.
uint64_t GetPositionalStyles(std::string_view number) {
  assert(!number.empty());
  size_t mark = 0;
  while (mark < number.size() && (number[mark] | 2) != '.') ++mark;  // Matches ',' too.
  if (mark == number.size()) return kFewestDecimals | 1;
  const size_t decimal_count = number.size() - mark - 1;
  const uint64_t fixed = decimal_count < 62 ? uint64_t{1} << decimal_count : 0;
  if (number.back() != '0') return fixed | kFewestDecimals | kFewestButOneDecimal;
  return decimal_count == 1 ? fixed | kFewestButOneDecimal : fixed;
}

uint64_t GetNumberStyles(std::string_view cell) {
  cell = TrimWhitespace(cell);
  if (cell.empty() || cell.back() > '9') return kAnyStyle;  // NaN or infinity.
  const size_t exponent = cell.find_first_of("eE");
  if (exponent == std::string_view::npos) return GetPositionalStyles(cell);
  // Every style has exponents for very small or large numbers. 2e10 is more likely a code.
  const bool has_mark_or_sign = cell.find_first_of(".,+-", 1) != std::string_view::npos;
  return has_mark_or_sign || ParseInteger<int64_t>(cell.substr(exponent + 1), {}) >= 15 ? kAnyStyle : 0;
}

}  // namespace

std::optional<int64_t> NumberCollisionDetector::CheckStyle(Cells cells) const {
  const std::atomic_ref shared_styles(styles_);
  uint64_t styles = shared_styles.load();
  for (int64_t row = 0; row < std::ssize(cells); ++row) {
    const std::string_view cell = cells[row];
    if (cell.empty()) continue;
    // Most cells are fractions that eliminate no style, which shows without a search for an exponent.
    const uint64_t quick_styles = GetPositionalStyles(cell);
    if ((styles & ~quick_styles) == 0 && (quick_styles & 1) == 0 && cell.back() > ' ' && styles != 0)
        [[likely]]
      continue;
    styles &= GetNumberStyles(cell);
    if (styles == 0) {
      shared_styles.store(0);
      return row;
    }
  }
  if ((shared_styles.fetch_and(styles) & styles) == 0 && !cells.empty()) return 0;
  return std::nullopt;
}

void NumberCollisionDetector::AddValues(Cells cells, size_t max_value_count) {
  CheckStyle(cells);
  for (std::string_view cell : cells) {
    if (has_too_many_values_) return;
    cell = TrimWhitespace(cell);
    const auto value = ParseFloat<double>(cell, {.decimal_mark = cell.contains(',') ? ',' : '.'});
    if (value && std::isfinite(*value)) AddValueText(std::bit_cast<uint64_t>(*value), cell, max_value_count);
  }
}

void NumberCollisionDetector::Merge(const NumberCollisionDetector& other, size_t max_value_count) {
  styles_ &= other.styles_;
  if (other.has_too_many_values_) StopComparing();
  if (has_too_many_values_) return;
  if (!collision_) collision_ = other.collision_;
  for (const auto& [value_bits, text] : other.text_by_value_) AddValueText(value_bits, text, max_value_count);
}

void NumberCollisionDetector::AddValueText(uint64_t value_bits, std::string_view text,
                                           size_t max_value_count) {
  if (has_too_many_values_) return;
  // 3, 3.0 and 3.00 are one value even as versions, so a fraction of only zeros is not compared.
  if (const size_t last = text.find_last_not_of('0');
      last != std::string_view::npos && last > 0 && (text[last] == '.' || text[last] == ',')) {
    text = text.substr(0, last);
  }
  const std::string& first_text = text_by_value_.try_emplace(value_bits, text).first->second;
  if (first_text != text && !collision_) collision_.emplace(first_text, text);
  if (text_by_value_.size() > max_value_count) StopComparing();
}

void NumberCollisionDetector::StopComparing() {
  has_too_many_values_ = true;
  // Whether a collision came before the limit depends on the order of the rows, and the result must not.
  collision_.reset();
  ReleaseValues();
}

}  // namespace hivize
