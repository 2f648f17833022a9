#include "core/types/text_parser.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/util.h>
#include <arrow/buffer.h>
#include <arrow/type.h>
#include <arrow/type_traits.h>
#include <arrow/util/bit_util.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <optional>
#include <utility>

#include "core/base/buffer.h"
#include "core/base/string_util.h"
#include "core/types/hive_type.h"
#include "core/types/number_parser.h"
#include "core/types/time_parser.h"
#include "core/types/type_coercion.h"

namespace hivize {
namespace {

using ParseFunction = std::function<ParsedCells(Cells, arrow::MemoryPool&)>;

constexpr int64_t kEpochSecondsPerDay = 86'400;

std::shared_ptr<arrow::Buffer> AllocateArrowBuffer(int64_t bytes, arrow::MemoryPool& pool) {
  return UnwrapResult(arrow::AllocateBuffer(bytes, &pool));
}

// Builds a validity bitmap, which is allocated only at the first NULL.
class ValidityBuilder {
 public:
  ValidityBuilder(int64_t row_count, arrow::MemoryPool& pool) : row_count_(row_count), pool_(pool) {}

  void SetNull(int64_t row) {
    if (null_count_++ == 0) {
      validity_ = AllocateArrowBuffer(arrow::bit_util::BytesForBits(row_count_), pool_);
      std::memset(validity_->mutable_data(), 0xFF, validity_->size());
    }
    arrow::bit_util::ClearBit(validity_->mutable_data(), row);
  }

  template <class... Buffers>
  ParsedCells MakeArray(const TypePtr& type, Buffers... buffers) const {
    return {arrow::MakeArray(
        arrow::ArrayData::Make(type, row_count_, {validity_, std::move(buffers)...}, null_count_))};
  }

 private:
  int64_t row_count_;
  arrow::MemoryPool& pool_;
  int64_t null_count_ = 0;
  std::shared_ptr<arrow::Buffer> validity_;
};

std::string_view TrimIfNeeded(std::string_view cell) {
  return cell.empty() || (cell.front() > ' ' && cell.back() > ' ') ? cell : TrimWhitespace(cell);
}

// `parse` takes a trimmed, non-empty cell, and returns an optional value.
template <class Parse>
ParseFunction MakeFixedWidthParser(const TypePtr& type, const Parse& parse) {
  return [type, parse](Cells cells, arrow::MemoryPool& pool) -> ParsedCells {
    using Value = typename decltype(parse(""))::value_type;
    const int64_t row_count = std::ssize(cells);
    ValidityBuilder validity(row_count, pool);
    auto values = AllocateArrowBuffer(row_count * sizeof(Value), pool);
    std::memset(values->mutable_data(), 0, values->size());
    auto* out = values->template mutable_data_as<Value>();
    for (int64_t row = 0; row < row_count; ++row) {
      const std::string_view cell = TrimIfNeeded(cells[row]);
      if (cell.empty()) {
        validity.SetNull(row);
      } else if (const auto value = parse(cell); !value) {
        return {.error_index = row};
      } else if constexpr (std::is_same_v<Value, bool>) {
        arrow::bit_util::SetBitTo(values->mutable_data(), row, *value);
      } else {
        out[row] = *value;
      }
    }
    return validity.MakeArray(type, std::move(values));
  };
}

int64_t CountUtf8Characters(std::string_view text) {
  return std::ranges::count_if(text, [](char byte) { return (byte & 0xC0) != 0x80; });
}

template <class Offset>
ParseFunction MakeStringParser(const TypePtr& type, int max_length) {
  return [type, max_length](Cells cells, arrow::MemoryPool& pool) -> ParsedCells {
    const int64_t row_count = std::ssize(cells);
    int64_t total_bytes = 0;
    for (int64_t row = 0; row < row_count; ++row) {
      total_bytes += std::ssize(cells[row]);
      if (max_length > 0 && CountUtf8Characters(cells[row]) > max_length) return {.error_index = row};
    }
    if (total_bytes > std::numeric_limits<Offset>::max()) Fail("a batch has more than 2 GiB of text");
    ValidityBuilder validity(row_count, pool);
    auto offsets = AllocateArrowBuffer((row_count + 1) * sizeof(Offset), pool);
    auto bytes = AllocateArrowBuffer(total_bytes, pool);
    auto* ends = offsets->template mutable_data_as<Offset>();
    uint8_t* out = bytes->mutable_data();
    Offset end = ends[0] = 0;
    for (int64_t row = 0; row < row_count; ++row) {
      const std::string_view cell = cells[row];
      if (cell.data() == nullptr) {
        validity.SetNull(row);
      } else {
        std::memcpy(out + end, cell.data(), cell.size());
      }
      ends[row + 1] = end += static_cast<Offset>(cell.size());
    }
    return validity.MakeArray(type, std::move(offsets), std::move(bytes));
  };
}

ParsedCells ParseBlankCells(Cells cells, arrow::MemoryPool& /*pool*/) {
  const auto non_blank = std::ranges::find_if(cells, [](auto cell) { return !TrimIfNeeded(cell).empty(); });
  if (non_blank != cells.end()) return {.error_index = non_blank - cells.begin()};
  const int64_t row_count = std::ssize(cells);
  return {arrow::MakeArray(arrow::ArrayData::Make(arrow::null(), row_count, {nullptr}, row_count))};
}

std::optional<bool> ParseBoolean(std::string_view cell, bool canonical_only) {
  if (EqualsIgnoringCase(cell, "true")) return true;
  if (EqualsIgnoringCase(cell, "false")) return false;
  if (canonical_only || cell.size() > 3) return std::nullopt;
  const std::string word = ToLowercase(cell);
  if (word == "1" || word == "t" || word == "y" || word == "yes") return true;
  if (word == "0" || word == "f" || word == "n" || word == "no") return false;
  return std::nullopt;
}

template <class Integer>
ParseFunction MakeIntegerParser(const TypePtr& type, const NumberFormat& format) {
  return MakeFixedWidthParser(type, [format](std::string_view cell) -> std::optional<Integer> {
    const auto wide =
        ParseInteger<std::conditional_t<std::is_signed_v<Integer>, int64_t, uint64_t>>(cell, format);
    if (!wide || !std::in_range<Integer>(*wide)) return std::nullopt;
    return static_cast<Integer>(*wide);
  });
}

ParseFunction MakeNumberParser(const TypePtr& type, const NumberFormat& format) {
  switch (type->id()) {
    case arrow::Type::INT8:
      return MakeIntegerParser<int8_t>(type, format);
    case arrow::Type::INT16:
      return MakeIntegerParser<int16_t>(type, format);
    case arrow::Type::INT32:
      return MakeIntegerParser<int32_t>(type, format);
    case arrow::Type::INT64:
      return MakeIntegerParser<int64_t>(type, format);
    case arrow::Type::UINT8:
      return MakeIntegerParser<uint8_t>(type, format);
    case arrow::Type::UINT16:
      return MakeIntegerParser<uint16_t>(type, format);
    case arrow::Type::UINT32:
      return MakeIntegerParser<uint32_t>(type, format);
    case arrow::Type::UINT64:
      return MakeIntegerParser<uint64_t>(type, format);
    case arrow::Type::FLOAT:
      return MakeFixedWidthParser(type, [=](auto cell) { return ParseFloat<float>(cell, format); });
    case arrow::Type::DOUBLE:
      return MakeFixedWidthParser(type, [=](auto cell) { return ParseFloat<double>(cell, format); });
    default:
      const auto& decimal = dynamic_cast<const arrow::Decimal128Type&>(*type);
      return MakeFixedWidthParser(
          type, [format, precision = decimal.precision(), scale = decimal.scale()](auto cell) {
            return ParseDecimal(cell, format, precision, scale);
          });
  }
}

ParseFunction MakeDateParser(const TimeFormat& format, bool canonical_only) {
  return MakeFixedWidthParser(arrow::date32(), [=](std::string_view cell) -> std::optional<int32_t> {
    const std::optional<ParsedTimestamp> parsed = format.Parse(cell);
    if (!parsed || (canonical_only && parsed->has_time)) return std::nullopt;
    if (parsed->seconds % kEpochSecondsPerDay != 0 || parsed->nanoseconds != 0) return std::nullopt;
    return static_cast<int32_t>(parsed->seconds / kEpochSecondsPerDay);
  });
}

ParseFunction MakeTimestampParser(const TypePtr& type, const TimeFormat& format, bool canonical_only) {
  const auto& timestamp = dynamic_cast<const arrow::TimestampType&>(*type);
  const bool has_time_zone = !timestamp.timezone().empty();
  int32_t ticks_per_second = 1;
  for (int unit = arrow::TimeUnit::SECOND; unit < timestamp.unit(); ++unit) ticks_per_second *= 1000;
  const int32_t nanoseconds_per_tick = 1'000'000'000 / ticks_per_second;
  return MakeFixedWidthParser(type, [=](std::string_view cell) -> std::optional<int64_t> {
    const std::optional<ParsedTimestamp> parsed = format.Parse(cell);
    if (!parsed || (canonical_only && parsed->has_zone != has_time_zone) ||
        parsed->nanoseconds % nanoseconds_per_tick != 0) {
      return std::nullopt;
    }
    const __int128 ticks =
        __int128{parsed->seconds} * ticks_per_second + parsed->nanoseconds / nanoseconds_per_tick;
    if (ticks != static_cast<int64_t>(ticks)) return std::nullopt;
    return static_cast<int64_t>(ticks);
  });
}

bool IsParsableNumberType(arrow::Type::type id) {
  return arrow::is_integer(id) || id == arrow::Type::FLOAT || id == arrow::Type::DOUBLE ||
         id == arrow::Type::DECIMAL128;
}

bool IsParsableTimeType(arrow::Type::type id) {
  return id == arrow::Type::DATE32 || id == arrow::Type::TIMESTAMP;
}

ParseFunction MakeParseFunction(const ColumnSpec& spec, bool canonical_only) {
  const arrow::Type::type id = spec.type->id();
  if (!TextParser::SupportsType(*spec.type)) Fail("text cannot be read as {}", GetHiveTypeName(*spec.type));
  if (IsParsableNumberType(id)) {
    NumberFormat format = ParseNumberFormat(spec.format);
    format.canonical_only = canonical_only;
    return MakeNumberParser(spec.type, format);
  }
  if (id == arrow::Type::DATE32) return MakeDateParser(TimeFormat(spec.format), canonical_only);
  if (id == arrow::Type::TIMESTAMP)
    return MakeTimestampParser(spec.type, TimeFormat(spec.format), canonical_only);
  if (!spec.format.empty()) {
    Fail("{} takes no format; only numbers, dates and timestamps do", GetHiveTypeName(*spec.type));
  }
  if (id == arrow::Type::NA) return ParseBlankCells;
  if (id == arrow::Type::BOOL)
    return MakeFixedWidthParser(spec.type, [=](auto cell) { return ParseBoolean(cell, canonical_only); });
  return arrow::is_large_binary_like(id) ? MakeStringParser<int64_t>(spec.type, spec.max_length)
                                         : MakeStringParser<int32_t>(spec.type, spec.max_length);
}

}  // namespace

TextParser::TextParser(ColumnSpec spec, Strictness strictness) : spec_(std::move(spec)) {
  RunWithErrorContext("column " + QuoteValue(spec_.name),
                      [&] { parse_ = MakeParseFunction(spec_, strictness == Strictness::kCanonical); });
}

bool TextParser::SupportsType(const arrow::DataType& type) {
  const arrow::Type::type id = type.id();
  return IsParsableNumberType(id) || IsParsableTimeType(id) || arrow::is_base_binary_like(id) ||
         id == arrow::Type::BOOL || id == arrow::Type::NA;
}

std::string TextParser::DescribeParseError(std::string_view value) const {
  const std::string subject = fmt::format("{} in column {}", QuoteValue(value), QuoteValue(spec_.name));
  if (spec_.max_length > 0) return fmt::format("{} is longer than {} characters", subject, spec_.max_length);
  const std::string problem =
      fmt::format("{} does not fit the type {}", subject, GetHiveTypeName(*spec_.type));
  if (!spec_.format.empty()) return fmt::format("{} with the format {}", problem, QuoteValue(spec_.format));
  const char* example = IsParsableTimeType(spec_.type->id())     ? ", or a format such as %d/%m/%Y"
                        : IsParsableNumberType(spec_.type->id()) ? ", or a format such as #.##0,00"
                                                                 : "";
  return FormatMessage("{}; correct it, or use [[schema]] to give another type{}", problem, example);
}

std::shared_ptr<arrow::Array> ParseStringArray(const arrow::Array& text, const ColumnSpec& spec,
                                               arrow::MemoryPool& pool) {
  const arrow::StringArray strings(text.data());
  Buffer<std::string_view> cells(pool);
  cells.Resize(strings.length());
  for (int64_t row = 0; row < strings.length(); ++row) {
    // An array of empty strings may have a null data pointer, which would mean NULL in a cell.
    const std::string_view value = strings.value_length(row) == 0 ? "" : strings.GetView(row);
    cells[row] = strings.IsNull(row) ? std::string_view() : value;
  }
  const TextParser parser(spec, TextParser::Strictness::kLenient);
  ParsedCells parsed = parser.Parse(cells.span(), pool);
  if (parsed.values == nullptr) throw Error(parser.DescribeParseError(cells[parsed.error_index]));
  return std::move(parsed.values);
}

}  // namespace hivize
