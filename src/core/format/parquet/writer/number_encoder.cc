#include <arrow/array/data.h>

#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "core/base/word_dictionary.h"
#include "core/format/parquet/encodings.h"
#include "core/format/parquet/writer/column_encoder.h"
#include "core/types/text_column.h"

namespace hivize {
namespace {

// Encodes the types that fit Parquet's INT32, INT64, FLOAT or DOUBLE. T defines the sort order of the
// statistics. ArrowValue is the in-memory type, where its width differs from that of T.
template <class T, class ArrowValue = T>
class NumberEncoder final : public ColumnEncoder {
 public:
  // `width` is the size of one PLAIN-encoded value in bytes.
  NumberEncoder(const arrow::Field& field, EncoderContext& context, int width = sizeof(T))
      : ColumnEncoder(field, context), width_(width) {}

 private:
  // Decimals are stored as big-endian byte arrays.
  static constexpr bool kIsDecimal = std::is_same_v<ArrowValue, __int128>;
  using Word = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
  static constexpr bool kIsFloat = std::is_floating_point_v<T>;
  static constexpr T kMaxValue =
      kIsFloat ? std::numeric_limits<T>::infinity() : std::numeric_limits<T>::max();
  static constexpr T kMinValue = kIsFloat ? -kMaxValue : std::numeric_limits<T>::min();

  void LoadPage(const arrow::ArrayData& column) override {
    values_ = {column.GetValues<Word>(1), static_cast<size_t>(column.length)};
    auto* const scratch = reinterpret_cast<Word*>(context_.words.Resize(column.length));
    if constexpr (sizeof(ArrowValue) != sizeof(T)) {
      const auto* const arrow_values = column.GetValues<uint8_t>(1);
      for (int64_t i = 0; i < column.length; ++i)
        scratch[i] = static_cast<T>(LoadUnaligned<ArrowValue>(arrow_values + i * sizeof(ArrowValue)));
      values_ = {scratch, values_.size()};
    }
    if (const NullMask nulls(column); nulls.has_nulls())
      values_ = {scratch, nulls.CopyNonNullValues(values_, scratch)};
  }

  template <class InputWord>
  void AppendPlain(std::span<const InputWord> words, Bytes& out) const {
    // A decimal is narrower than a Word, so the last store extends into the padding of `out`.
    assert(width_ > 0 && width_ <= sizeof(Word));
    uint8_t* destination = out.Extend(std::ssize(words) * width_);
    const int width = kIsDecimal ? width_ : sizeof(Word);
    for (const Word word : words) {
      StoreUnaligned(destination, kIsDecimal ? ToBigEndian<Word>(word << 8 * (sizeof(Word) - width)) : word);
      destination += width;
    }
  }

  std::string EncodeBound(T bound) const {
    Bytes bytes(context_.pool);
    AppendPlain<Word>(std::array{std::bit_cast<Word>(bound)}, bytes);
    return std::string(AsStringView(bytes.data(), bytes.size()));
  }

  bool AssignDictionaryIndices(Buffer<uint32_t>& indices) override {
    uint32_t* const out = indices.Resize(std::ssize(values_));
    for (size_t i = 0; (i += dictionary_.FindIndices(values_.subspan(i), out + i)) < values_.size(); ++i) {
      out[i] = dictionary_.AddWord(values_[i]);
      if (IsDictionaryTooLarge(i + 1, std::ssize(values_))) return false;
    }
    return true;
  }

  parquet::Encoding::type EncodeWithoutDictionary(Bytes& out) override {
    UpdateBounds(values_);
    if (kIsFloat || kIsDecimal || context_.config.plain_pages || values_.empty()) {
      AppendPlain(values_, out);
      return parquet::Encoding::PLAIN;
    }
    EncodeDeltas(values_, out);
    return parquet::Encoding::DELTA_BINARY_PACKED;
  }

  int32_t GetDictionaryEntryCount() const override { return static_cast<int32_t>(dictionary_.size()); }
  // Returns the memory usage of the hash table, and not the size of the dictionary page.
  int64_t GetDictionaryBytes() const override { return dictionary_.size_bytes(); }

  void EncodeDictionary(Bytes& out) const override { AppendPlain<uint64_t>(dictionary_.words().span(), out); }

  void FinishStatistics(parquet::EncodedStatistics& statistics) override {
    UpdateBounds<uint64_t>(dictionary_.words().span());
    // DuckDB orders NaN above all numbers, and would skip NaN rows because of a max that excludes NaN.
    if (min_value_ <= max_value_ && !has_nan_) {
      // Parquet requires bounds that include both -0.0 and +0.0.
      if (min_value_ == 0) min_value_ = -T{0};
      if (max_value_ == 0) max_value_ = 0;
      statistics.set_min(EncodeBound(min_value_)).set_max(EncodeBound(max_value_));
    }
    statistics.set_is_signed(std::is_signed_v<T>);
    min_value_ = kMaxValue;
    max_value_ = kMinValue;
    has_nan_ = false;
    dictionary_.Clear();
  }

  template <class InputWord>
  HIVIZE_HOT void UpdateBounds(std::span<const InputWord> values) {
    T min_value = min_value_;
    T max_value = max_value_;
    bool has_nan = false;
    for (const InputWord word : values) {
      const auto value = std::bit_cast<T>(static_cast<Word>(word));
      min_value = std::min(min_value, value);
      max_value = std::max(max_value, value);
      if constexpr (kIsFloat) has_nan |= std::isnan(value);
    }
    has_nan_ |= has_nan;
    min_value_ = min_value;
    max_value_ = max_value;
  }

  int width_;
  std::span<const Word> values_;
  WordDictionary dictionary_{context_.pool};
  T min_value_ = kMaxValue;
  T max_value_ = kMinValue;
  bool has_nan_ = false;
};

}  // namespace

std::unique_ptr<ColumnEncoder> MakeNumberEncoder(const arrow::Field& field, EncoderContext& context) {
  using arrow::Type;
  const TypePtr type = GetStorageType(field.type());
  switch (type->id()) {
    case Type::INT8:
      return std::make_unique<NumberEncoder<int32_t, int8_t>>(field, context);
    case Type::INT16:
      return std::make_unique<NumberEncoder<int32_t, int16_t>>(field, context);
    case Type::DECIMAL128: {
      const int width =
          arrow::DecimalType::DecimalSize(static_cast<const arrow::DecimalType&>(*type).precision());
      return width > 8 ? nullptr : std::make_unique<NumberEncoder<int64_t, __int128>>(field, context, width);
    }
    case Type::INT32:
    case Type::DATE32:
      return std::make_unique<NumberEncoder<int32_t>>(field, context);
    case Type::FLOAT:
      return std::make_unique<NumberEncoder<float>>(field, context);
    case Type::DOUBLE:
      return std::make_unique<NumberEncoder<double>>(field, context);
    case Type::UINT32:
      return std::make_unique<NumberEncoder<uint32_t>>(field, context);
    case Type::UINT64:
      return std::make_unique<NumberEncoder<uint64_t>>(field, context);
    case Type::TIMESTAMP:
      if (static_cast<const arrow::TimestampType&>(*type).unit() == arrow::TimeUnit::SECOND) return nullptr;
      [[fallthrough]];
    case Type::INT64:
    case Type::TIME64:
    case Type::DURATION:
      return std::make_unique<NumberEncoder<int64_t>>(field, context);
    default:
      return nullptr;
  }
}

}  // namespace hivize
