#include "core/types/number_parser.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>

#include "core/base/error.h"
#include "core/base/string_util.h"

namespace hivize {
namespace {

bool IsDecimalDigit(char c) { return c >= '0' && c <= '9'; }

bool SkipNumberPrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool SkipGroupMark(std::string_view& text, char mark) {
  return SkipNumberPrefix(text, {&mark, 1}) ||
         (mark == ' ' && (SkipNumberPrefix(text, "\u00A0") || SkipNumberPrefix(text, "\u202F")));
}

// A normalized decimal number: digits() times ten to the power of exponent().
class DecimalNumber {
 public:
  // Returns false if `text` is not a number in `format`.
  bool Parse(std::string_view text, const NumberFormat& format) {
    negative_ = SkipNumberPrefix(text, "-") || SkipNumberPrefix(text, "\u2212");
    if (!negative_ && !format.canonical_only) SkipNumberPrefix(text, "+");
    const bool has_leading_zero = text.starts_with('0');
    const int64_t integer_digit_count = ConsumeDigits(text);
    if (format.group_mark != 0 && !has_leading_zero && integer_digit_count >= 1 && integer_digit_count <= 3) {
      while (SkipGroupMark(text, format.group_mark)) {
        if (ConsumeDigits(text) != 3) return false;
      }
    }
    written_as_integer_ = text.empty();
    const bool has_mark = SkipNumberPrefix(text, {&format.decimal_mark, 1});
    const int64_t fraction_digit_count = has_mark ? ConsumeDigits(text) : 0;
    for (; digit_count_ > 0 && digits_[digit_count_ - 1] == '0'; --digit_count_) ++trailing_zero_count_;
    exponent_ = trailing_zero_count_ - fraction_digit_count;
    const bool is_like_part_number =
        !has_mark && text.size() > 1 && text[0] == 'E' && IsDecimalDigit(text[1]);
    const bool has_exponent = SkipNumberPrefix(text, "e") || SkipNumberPrefix(text, "E");
    if (has_exponent && !ConsumeExponent(text)) return false;
    if (format.canonical_only &&
        ((integer_digit_count > 1 && (has_leading_zero || (has_exponent && !has_mark))) ||
         (has_mark && fraction_digit_count == 0) || is_like_part_number)) {
      return false;
    }
    return text.empty() && integer_digit_count + fraction_digit_count > 0;
  }

  bool negative() const { return negative_; }
  bool written_as_integer() const { return written_as_integer_; }
  // The significant digits, without leading or trailing zeros. Empty for zero.
  std::string_view digits() const { return {digits_.data(), digit_count_}; }
  int64_t exponent() const { return digit_count_ == 0 ? 0 : exponent_; }

  // Returns the number times 10^scale, if that is an integer of at most `precision` digits.
  std::optional<__int128> ToScaledInteger(int precision, int scale) const {
    if (digit_count_ == 0) return 0;
    const int64_t zero_count = exponent_ + scale;
    if (zero_count < 0 || static_cast<int64_t>(digit_count_) + zero_count > precision) return std::nullopt;
    __int128 value = 0;
    for (const char digit : digits()) value = value * 10 + (digit - '0');
    for (int64_t i = 0; i < zero_count; ++i) value *= 10;
    return negative_ ? -value : value;
  }

  static constexpr size_t kMaxDigitCount = 64;

 private:
  // Returns the number of digits consumed. Stops at an excess significant digit, which makes Parse fail.
  int64_t ConsumeDigits(std::string_view& text) {
    size_t count = 0;
    for (; count < text.size() && IsDecimalDigit(text[count]); ++count) {
      if (digit_count_ < kMaxDigitCount) [[likely]] {
        digits_[digit_count_] = text[count];
        digit_count_ += (digit_count_ | (text[count] - '0')) != 0 ? 1 : 0;
      } else if (text[count] == '0') {
        ++trailing_zero_count_;
      } else {
        break;
      }
    }
    text.remove_prefix(count);
    return static_cast<int64_t>(count);
  }

  bool ConsumeExponent(std::string_view& text) {
    const bool negative = SkipNumberPrefix(text, "-");
    if (!negative) SkipNumberPrefix(text, "+");
    uint16_t power = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), power);
    text = {end, text.end()};
    exponent_ += negative ? -power : power;
    return error == std::errc();
  }

  std::array<char, kMaxDigitCount> digits_;
  size_t digit_count_ = 0;
  int64_t trailing_zero_count_ = 0;
  int64_t exponent_ = 0;
  bool negative_ = false;
  bool written_as_integer_ = false;
};

// Fast path for up to 18 digits, which cannot overflow and mean the same in every format. Returns -1 for any
// other `text`.
int64_t ParseShortDigits(std::string_view text) {
  if (text.empty() || text.size() > 18 || (text[0] == '0' && text.size() > 1)) return -1;
  int64_t value = 0;
  for (const char c : text) {
    if (!IsDecimalDigit(c)) return -1;
    value = value * 10 + (c - '0');
  }
  return value;
}

using NumberTextBuffer = std::array<char, DecimalNumber::kMaxDigitCount + 32>;

template <class Float>
std::optional<Float> RoundToFloat(const DecimalNumber& number) {
  // If the digits and the power of ten are both exact, one division rounds correctly.
  constexpr std::array<Float, 11> kPowers = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10};
  const int64_t decimal_count = -number.exponent();
  if (number.digits().size() <= std::numeric_limits<Float>::digits10 && decimal_count >= 0 &&
      decimal_count < std::ssize(kPowers)) {
    const Float value =
        static_cast<Float>(std::max<int64_t>(ParseShortDigits(number.digits()), 0)) / kPowers[decimal_count];
    return number.negative() ? -value : value;
  }
  NumberTextBuffer text;
  text[0] = '0';
  char* end = std::ranges::copy(number.digits(), text.data() + 1).out;
  *end++ = 'e';
  end = std::to_chars(end, text.end(), number.exponent()).ptr;
  Float value = 0;
  if (std::from_chars(text.data(), end, value).ec != std::errc()) return std::nullopt;
  return number.negative() ? -value : value;
}

template <class Float, class... Precision>
bool RoundTripsAs(const DecimalNumber& number, Float value, Precision... precision) {
  NumberTextBuffer text;
  const char* end =
      std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific, precision...).ptr;
  DecimalNumber printed;
  return printed.Parse({text.data(), end}, {}) && printed.digits() == number.digits() &&
         printed.exponent() == number.exponent();
}

// Fast path for a long fraction in shortest round-trip form, which most programs print.
template <class Float>
std::optional<Float> ParseShortestFraction(std::string_view text) {
  Float value = 0;
  NumberTextBuffer printed;
  if (std::from_chars(text.begin(), text.end(), value, std::chars_format::fixed).ptr != text.end())
    return std::nullopt;
  const auto [end, error] = std::to_chars(printed.begin(), printed.end(), value, std::chars_format::fixed);
  const bool is_same = error == std::errc() && text == std::string_view(printed.data(), end);
  return is_same && text.find('.') != std::string_view::npos ? std::optional(value) : std::nullopt;
}

template <class Float>
std::optional<Float> ParseNonFinite(std::string_view text) {
  if (text == "NaN" || text == "nan") return std::numeric_limits<Float>::quiet_NaN();
  const Float sign = SkipNumberPrefix(text, "-") ? -1 : 1;
  if (text != "inf" && text != "Inf" && text != "Infinity") return std::nullopt;
  return sign * std::numeric_limits<Float>::infinity();
}

}  // namespace

NumberFormat ParseNumberFormat(std::string_view pattern) {
  NumberFormat format;
  std::string_view rest = pattern;
  if (rest.size() >= 5 && rest[0] == '#' && std::string_view(",. '").contains(rest[1]) &&
      rest.substr(2, 2) == "##") {
    format.group_mark = rest[1];
    format.decimal_mark = rest[1] == '.' ? ',' : '.';
    rest.remove_prefix(2);
  }
  const size_t mark = rest.find_first_not_of("#0");
  if (mark == std::string_view::npos) return format;
  format.decimal_mark = rest[mark];
  if ((rest[mark] != '.' && rest[mark] != ',') || rest[mark] == format.group_mark ||
      rest.find_first_not_of("#0", mark + 1) != std::string_view::npos) {
    Fail("{} is not a number format; write one such as 0,00 or #,##0.00 or #.##0,00", QuoteValue(pattern));
  }
  return format;
}

template <class Integer>
std::optional<Integer> ParseInteger(std::string_view text, const NumberFormat& format) {
  if (const int64_t value = ParseShortDigits(text); value >= 0) [[likely]] {
    return value;
  }
  DecimalNumber number;
  if (!number.Parse(text, format) || (format.canonical_only && !number.written_as_integer()))
    return std::nullopt;
  if (format.canonical_only && number.negative() && number.digits().empty()) return std::nullopt;
  const std::optional<__int128> wide = number.ToScaledInteger(20, 0);
  if (!wide || *wide != static_cast<Integer>(*wide)) return std::nullopt;
  return static_cast<Integer>(*wide);
}

template <class Float>
std::optional<Float> ParseFloat(std::string_view text, const NumberFormat& format) {
  using Limits = std::numeric_limits<Float>;
  if (text.size() > Limits::digits10 + 1 && format.decimal_mark == '.') {
    if (const std::optional<Float> value = ParseShortestFraction<Float>(text)) return value;
  }
  DecimalNumber number;
  if (!number.Parse(text, format)) return ParseNonFinite<Float>(text);
  const std::optional<Float> value = RoundToFloat<Float>(number);
  if (!value) return std::nullopt;
  // Above this limit only some integers are representable, and inference must not depend on which ids occur.
  constexpr auto kMaxExactInteger = static_cast<Float>(uint64_t{1} << Limits::digits);
  if (format.canonical_only && number.written_as_integer() && std::abs(*value) > kMaxExactInteger) {
    return std::nullopt;
  }

  const int digit_count = static_cast<int>(number.digits().size());
  if (digit_count == 0 || (digit_count <= Limits::digits10 && std::isnormal(*value))) return value;
  if (RoundTripsAs(number, *value) || RoundTripsAs(number, *value, digit_count - 1)) return value;
  return std::nullopt;
}

std::optional<__int128> ParseDecimal(std::string_view text, const NumberFormat& format, int precision,
                                     int scale) {
  assert(precision <= 38);
  DecimalNumber number;
  return number.Parse(text, format) ? number.ToScaledInteger(precision, scale) : std::nullopt;
}

template std::optional<int64_t> ParseInteger(std::string_view, const NumberFormat&);
template std::optional<uint64_t> ParseInteger(std::string_view, const NumberFormat&);
template std::optional<float> ParseFloat(std::string_view, const NumberFormat&);
template std::optional<double> ParseFloat(std::string_view, const NumberFormat&);

}  // namespace hivize
