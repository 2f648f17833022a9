#include "core/format/parquet/encodings.h"

#include <parquet/column_reader.h>
#include <parquet/encoding.h>

#include <numeric>
#include <random>

#include "core/format/parquet/reader/page_decoding.h"
#include "support.h"

// Arrow's decoders are the test oracle.
namespace hivize {
namespace {

// Returns values of `bit_width` bits, in runs of random lengths.
template <class T>
std::vector<T> MakeRandomValues(uint32_t seed, int bit_width) {
  std::mt19937_64 random(seed);
  std::vector<T> values(random() % 700);
  for (size_t i = 0; i < values.size();) {
    const T value = bit_width == 0 ? 0 : random() >> (64 - bit_width);
    for (size_t run = random() % 4 == 0 ? 1 + random() % 70 : 1; run > 0 && i < values.size(); --run) {
      values[i++] = value;
    }
  }
  return values;
}

template <class ParquetType>
void CheckDeltas(uint32_t seed) {
  using T = typename ParquetType::c_type;
  for (int bit_width = 0; bit_width <= 8 * sizeof(T); ++bit_width) {
    const auto values = MakeRandomValues<std::make_unsigned_t<T>>(seed + bit_width, bit_width);
    Bytes encoded(*arrow::system_memory_pool());
    EncodeDeltas(values, encoded);
    const auto decoder = parquet::MakeTypedDecoder<ParquetType>(parquet::Encoding::DELTA_BINARY_PACKED);
    decoder->SetData(std::ssize(values), encoded.data(), encoded.size());
    std::vector<T> decoded(values.size());
    RC_ASSERT(decoder->Decode(decoded.data(), std::ssize(decoded)) == std::ssize(values));
    RC_ASSERT(decoded == std::vector<T>(values.begin(), values.end()));
  }
}

RC_GTEST_PROP(Encodings, DeltasOfEveryWidthDecode, (uint32_t seed)) {
  CheckDeltas<parquet::Int32Type>(seed);
  CheckDeltas<parquet::Int64Type>(seed);
}

RC_GTEST_PROP(Encodings, DictionaryIndicesOfEveryWidthDecode, (uint32_t seed)) {
  for (int bit_width = 0; bit_width <= 20; ++bit_width) {
    const auto indices = MakeRandomValues<uint32_t>(seed + bit_width, bit_width);
    Bytes encoded(*arrow::system_memory_pool());
    EncodeDictionaryIndices(indices, 1U << bit_width, encoded);
    const auto decoder = parquet::MakeDictDecoder<parquet::Int32Type>();
    decoder->SetData(std::ssize(indices), encoded.data(), encoded.size());
    std::vector<int32_t> decoded(indices.size());
    decoder->DecodeIndices(std::ssize(decoded), decoded.data());
    RC_ASSERT(decoded == std::vector<int32_t>(indices.begin(), indices.end()));
  }
}

RC_GTEST_PROP(Encodings, ValidityDecodesAsLevels, (const std::vector<bool>& valid)) {
  std::vector<uint8_t> bitmap(valid.size() / 8 + 1);
  for (size_t i = 0; i < valid.size(); ++i) arrow::bit_util::SetBitTo(bitmap.data(), i, valid[i]);
  Bytes encoded(*arrow::system_memory_pool());
  EncodeValidity(std::ranges::count(valid, false) > 0 ? bitmap.data() : nullptr, std::ssize(valid), encoded);
  parquet::LevelDecoder decoder;
  RC_ASSERT(decoder.SetData(parquet::Encoding::RLE, 1, std::ssize(valid), encoded.data(), encoded.size()) ==
            encoded.size());
  std::vector<int16_t> levels(valid.size());
  decoder.Decode(std::ssize(levels), levels.data());
  RC_ASSERT(levels == std::vector<int16_t>(valid.begin(), valid.end()));

  Bytes decoded(*arrow::system_memory_pool());
  const std::span<const uint8_t> runs = encoded.span().subspan(sizeof(uint32_t));
  DecodeValidity(runs, std::ssize(valid), decoded);
  for (size_t i = 0; i < valid.size(); ++i) RC_ASSERT(arrow::bit_util::GetBit(decoded.data(), i) == valid[i]);
  if (valid.empty()) return;
  RC_ASSERT_THROWS_AS(DecodeValidity(runs.first(runs.size() - 1), std::ssize(valid), decoded),
                      parquet::ParquetException);
}

RC_GTEST_PROP(Encodings, DecodeDeltasInvertsEncodeDeltas, (uint32_t seed)) {
  for (int bit_width = 0; bit_width <= 64; ++bit_width) {
    const auto values = MakeRandomValues<uint64_t>(seed + bit_width, bit_width);
    Bytes encoded(*arrow::system_memory_pool());
    EncodeDeltas(values, encoded);
    PageCursor cursor(encoded.span());
    Buffer<int64_t> decoded(*arrow::system_memory_pool());
    DecodeDeltas(cursor, std::ssize(values), decoded);
    RC_ASSERT(std::vector<uint64_t>(decoded.begin(), decoded.end()) == values);
    RC_ASSERT(cursor.remaining_bytes().empty());
  }
}

TEST(Encodings, DeltaPageWithMoreLengthsThanRowsIsRejected) {
  using parquet::Encoding;
  const auto check = [](Encoding::type encoding, std::initializer_list<size_t> length_counts) {
    Bytes page(*arrow::system_memory_pool());
    for (const size_t count : length_counts) {
      std::vector<uint32_t> lengths(count);
      for (size_t i = 0; i < count; ++i) lengths[i] = i % 7;
      EncodeDeltas(lengths, page);
    }
    CheckDeltaLengthCounts(encoding, page.span(), /*row_count=*/200);
  };
  EXPECT_NO_THROW(check(Encoding::DELTA_LENGTH_BYTE_ARRAY, {200}));
  EXPECT_NO_THROW(check(Encoding::DELTA_BYTE_ARRAY, {200, 200}));
  EXPECT_THROW(check(Encoding::DELTA_LENGTH_BYTE_ARRAY, {201}), parquet::ParquetException);
  EXPECT_THROW(check(Encoding::DELTA_BYTE_ARRAY, {201, 200}), parquet::ParquetException);
  EXPECT_THROW(check(Encoding::DELTA_BYTE_ARRAY, {200, 201}), parquet::ParquetException);
}

}  // namespace
}  // namespace hivize
