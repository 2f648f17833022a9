#include "core/types/type_inference.h"

#include <arrow/array/builder_primitive.h>
#include <arrow/memory_pool.h>
#include <arrow/type.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <utility>
#include <vector>

#include "core/base/string_util.h"
#include "core/types/number_parser.h"
#include "core/types/time_parser.h"
#include "core/types/value_pattern.h"

namespace hivize {
namespace {

enum TypeCandidate {
  kPreferred,
  kBlank,
  kEmptyText,  // No value but "", which is NULL in every other type.
  kBoolean,
  kInteger,
  kAmbiguousNumber,  // Stays text, unless another value shows what the mark means.
  kPointNumber,
  kCommaNumber,
  kDate,
  kMicroseconds,
  kNanoseconds,
  kUtcMicroseconds,
  kUtcNanoseconds,
  kLocalDate,      // The same whether the day or the month comes first.
  kAmbiguousDate,  // Stays text, unless another value shows the order.
  kDayFirstDate,
  kMonthFirstDate,
  kText,
};

constexpr uint32_t ToCandidateBit(int candidate) { return uint32_t{1} << candidate; }

constexpr uint32_t kDoubleBits = ToCandidateBit(kPointNumber) | ToCandidateBit(kCommaNumber);
constexpr uint32_t kTextBits =
    ToCandidateBit(kAmbiguousNumber) | ToCandidateBit(kAmbiguousDate) | ToCandidateBit(kText);

TextParser MakeCanonicalParser(std::shared_ptr<arrow::DataType> type, std::string format = {}) {
  return {{.type = std::move(type), .format = std::move(format)}, TextParser::Strictness::kCanonical};
}

bool MayBeWholeNumber(std::string_view cell, DecimalMark mark) {
  cell = TrimWhitespace(cell);
  if (cell.empty() ||
      ParseInteger<int64_t>(cell, {.decimal_mark = '.', .group_mark = ',', .canonical_only = true})) {
    return true;
  }
  return mark == DecimalMark::kProbablyComma &&
         ParseInteger<int64_t>(cell, {.decimal_mark = ',', .group_mark = '.', .canonical_only = true});
}

// For kAmbiguousDate, returns either of the two dates.
std::optional<int32_t> ParseDateAs(int candidate, std::string_view cell) {
  if (candidate == kMonthFirstDate) return ParseLocalDate(cell, DateOrder::kMonthFirst);
  const std::optional<int32_t> day_first = ParseLocalDate(cell, DateOrder::kDayFirst);
  if (candidate == kDayFirstDate || !day_first) return day_first;
  const std::optional<int32_t> month_first = ParseLocalDate(cell, DateOrder::kMonthFirst);
  return candidate == kAmbiguousDate || month_first == day_first ? month_first : std::nullopt;
}

ParsedCells ParseLocalDates(int candidate, Cells cells, arrow::MemoryPool& pool) {
  arrow::Date32Builder dates(&pool);
  CheckStatus(dates.Reserve(std::ssize(cells)));
  for (int64_t row = 0; row < std::ssize(cells); ++row) {
    if (const std::string_view cell = TrimWhitespace(cells[row]); cell.empty()) {
      dates.UnsafeAppendNull();
    } else if (const std::optional<int32_t> date = ParseDateAs(candidate, cell)) {
      dates.UnsafeAppend(*date);
    } else {
      return {.error_index = row};
    }
  }
  return {UnwrapResult(dates.Finish())};
}

// Whether most of the first cells that are not blank are numbers or dates, perhaps followed by a unit.
bool StartsWithValues(Cells cells) {
  constexpr int kCheckedCellCount = 8;
  constexpr size_t kMaxUnitLength = 3;
  int non_blank_count = 0;
  int value_count = 0;
  for (size_t row = 0; row < cells.size() && non_blank_count < kCheckedCellCount; ++row) {
    std::string_view cell = TrimWhitespace(cells[row]);
    if (cell.empty()) continue;
    ++non_blank_count;
    const size_t space = cell.rfind(' ');
    if (space != std::string_view::npos && cell.size() - space - 1 <= kMaxUnitLength)
      cell = cell.substr(0, space);
    value_count += LooksLikeValue(cell) || !GetValuePattern(cell).empty();
  }
  return 2 * value_count >= std::max(non_blank_count, 1);
}

}  // namespace

TypeInference::TypeInference(const std::shared_ptr<arrow::DataType>& preferred, DecimalMark mark)
    : mark_(mark), candidates_(ToCandidateBit(kText + 1) - 1) {
  const auto* dictionary = dynamic_cast<const arrow::DictionaryType*>(preferred.get());
  std::shared_ptr<arrow::DataType> type = dictionary != nullptr ? dictionary->value_type() : preferred;
  if (type != nullptr && type->id() == arrow::Type::STRING_VIEW) type = arrow::utf8();
  if (type != nullptr && TextParser::SupportsType(*type)) {
    preferred_ = std::make_shared<TextParser>(MakeCanonicalParser(type));
  } else {
    candidates_ &= ~ToCandidateBit(kPreferred);
  }
  if (mark == DecimalMark::kPoint)
    candidates_ &= ~(ToCandidateBit(kAmbiguousNumber) | ToCandidateBit(kCommaNumber));
}

const TextParser& TypeInference::GetParser(int candidate) const {
  using arrow::TimeUnit;
  static const std::array<TextParser, kText> parsers = {
      MakeCanonicalParser(arrow::null()),
      MakeCanonicalParser(arrow::utf8()),
      MakeCanonicalParser(arrow::boolean()),
      MakeCanonicalParser(arrow::int64()),
      MakeCanonicalParser(arrow::utf8()),
      MakeCanonicalParser(arrow::float64()),
      MakeCanonicalParser(arrow::float64(), "0,0"),
      MakeCanonicalParser(arrow::date32()),
      MakeCanonicalParser(arrow::timestamp(TimeUnit::MICRO)),
      MakeCanonicalParser(arrow::timestamp(TimeUnit::NANO)),
      MakeCanonicalParser(arrow::timestamp(TimeUnit::MICRO, "UTC")),
      MakeCanonicalParser(arrow::timestamp(TimeUnit::NANO, "UTC")),
      MakeCanonicalParser(arrow::date32()),
      MakeCanonicalParser(arrow::utf8()),
      MakeCanonicalParser(arrow::date32()),
      MakeCanonicalParser(arrow::date32()),
      MakeCanonicalParser(arrow::utf8()),
  };
  return candidate == kPreferred ? *preferred_ : parsers[candidate - kBlank];
}

ParsedCells TypeInference::ParseAs(int candidate, Cells cells, arrow::MemoryPool& pool) const {
  const auto is_excluded = [&](std::string_view cell) {
    if (candidate == kBlank) return cell.empty() && cell.data() != nullptr;
    return candidate == kEmptyText ? !TrimWhitespace(cell).empty() : !MayBeWholeNumber(cell, mark_);
  };
  if (candidate == kBlank || candidate == kEmptyText || candidate == kAmbiguousNumber) {
    const auto excluded = std::ranges::find_if(cells, is_excluded);
    if (excluded != cells.end()) return {.error_index = excluded - cells.begin()};
  }
  if (candidate >= kLocalDate && candidate <= kMonthFirstDate) {
    ParsedCells dates = ParseLocalDates(candidate, cells, pool);
    if (candidate != kAmbiguousDate || dates.values == nullptr) return dates;
  }
  return GetParser(candidate).Parse(cells, pool);
}

void TypeInference::AllowOnlyText() { candidates_ &= ToCandidateBit(kBlank) | ToCandidateBit(kText); }

void TypeInference::ExcludeDoubles() {
  candidates_ &= ~kDoubleBits;
  starts_with_values_ = false;  // The caller reports the reason.
}

void TypeInference::Observe(Cells cells, arrow::MemoryPool& pool) {
  if (candidates_ == ToCandidateBit(kText)) return;
  std::vector<std::string_view> without_placeholders;
  for (size_t row = 0; row < cells.size(); ++row) {
    if (!IsNullPlaceholder(TrimWhitespace(cells[row]))) continue;
    if (without_placeholders.empty()) without_placeholders.assign(cells.begin(), cells.end());
    placeholders_.emplace(TrimWhitespace(std::exchange(without_placeholders[row], {})));
  }
  int64_t last_error_index = -1;
  for (int candidate = kPreferred; candidate < kText; ++candidate) {
    if ((candidates_ & ToCandidateBit(candidate)) == 0) continue;
    const bool checks_all_cells = candidate == kPreferred || without_placeholders.empty();
    const Cells checked_cells = checks_all_cells ? cells : without_placeholders;
    const ParsedCells parsed = ParseAs(candidate, checked_cells, pool);
    if (parsed.values != nullptr) continue;
    candidates_ &= ~ToCandidateBit(candidate);
    if (candidate > kEmptyText) last_error_index = std::max(last_error_index, parsed.error_index);
    if (candidate == kEmptyText) starts_with_values_ = StartsWithValues(checked_cells);
  }
  constexpr size_t kMaxReportedBytes = 100;
  if (last_error_index >= 0) last_mismatch_ = cells[last_error_index].substr(0, kMaxReportedBytes);
}

void TypeInference::Merge(const TypeInference& other) {
  assert(mark_ == other.mark_);
  if ((candidates_ & ~other.candidates_) != 0) last_mismatch_ = other.last_mismatch_;
  starts_with_values_ |= other.starts_with_values_;
  candidates_ &= other.candidates_;
  placeholders_.insert(other.placeholders_.begin(), other.placeholders_.end());
}

int TypeInference::GetBestCandidate() const {
  const int best = std::countr_zero(candidates_);
  return best == kPreferred || placeholders_.empty() ? best : kText;
}

const std::shared_ptr<arrow::DataType>& TypeInference::type() const {
  return GetParser(GetBestCandidate()).type();
}

bool TypeInference::IsInferredDouble() const {
  return (ToCandidateBit(GetBestCandidate()) & kDoubleBits) != 0;
}

bool TypeInference::MayBecomeDouble() const {
  return (candidates_ & kDoubleBits) != 0 && placeholders_.empty();
}

ParsedCells TypeInference::Parse(Cells cells, arrow::MemoryPool& pool) const {
  return ParseAs(GetBestCandidate(), cells, pool);
}

std::optional<std::string> TypeInference::GetBlockingValue() const {
  if ((ToCandidateBit(std::countr_zero(candidates_)) & kTextBits) == 0 || !starts_with_values_)
    return std::nullopt;
  return last_mismatch_;
}

std::set<std::string> TypeInference::GetBlockingPlaceholders() const {
  const int best = std::countr_zero(candidates_);
  const bool would_be_typed = best > kEmptyText && (ToCandidateBit(best) & kTextBits) == 0;
  return would_be_typed ? placeholders_ : std::set<std::string>();
}

}  // namespace hivize
