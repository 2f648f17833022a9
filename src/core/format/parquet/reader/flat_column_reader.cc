#include "core/format/parquet/reader/flat_column_reader.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/builder_binary.h>
#include <arrow/util/bitmap_ops.h>

#include "core/format/parquet/reader/data_page_reader.h"
#include "core/types/text_column.h"

namespace hivize {
namespace {

using arrow::bit_util::BytesForBits;
using ArrayDataPtr = std::shared_ptr<arrow::ArrayData>;

// Assembles batches from pages. A subclass decodes the non-NULL values.
template <class Physical>
class FlatColumnReaderBase : public FlatColumnReader {
 public:
  FlatColumnReaderBase(const ColumnChunkRef& chunk, TypePtr type)
      : type_(std::move(type)), pool_(chunk.pool), pages_(chunk) {}

  void SkipRows(int64_t row_count, int64_t batch_row_count) final {
    for (int64_t count = pages_.SkipPages(row_count); count > 0; count -= batch_row_count) {
      ThrowIfCancelled();
      ReadRows(std::min(count, batch_row_count));
    }
  }

  ArrayDataPtr ReadRows(int64_t row_count) final {
    Bytes validity(pool_);
    std::fill_n(validity.Resize(BytesForBits(row_count)), BytesForBits(row_count), UINT8_MAX);
    BeginBatch(row_count);
    int64_t value_count = 0;
    for (int64_t row = 0; row < row_count;) {
      if (IsAtEnd()) FailAsCorruptColumn("fewer rows than the footer declares");
      const int64_t count = std::min(row_count - row, pages_.row_count() - page_row_index_);
      int64_t page_value_count = count;
      if (pages_.validity() != nullptr) {
        arrow::internal::CopyBitmap(pages_.validity(), page_row_index_, count, validity.data(), row);
        page_value_count = arrow::internal::CountSetBits(pages_.validity(), page_row_index_, count);
      }
      if (page_value_count > 0 &&
          DecodeValues(value_count, static_cast<int>(page_value_count)) != page_value_count)
        FailAsCorruptColumn("a page has fewer values than non-NULL rows");
      value_count += page_value_count;
      row += count;
      page_row_index_ += count;
    }
    ArrayDataPtr array = EndBatch(value_count, validity.data(), row_count);
    array->null_count = row_count - value_count;
    if (value_count < row_count) array->buffers[0] = std::move(validity).MoveToArrowBuffer();
    return array;
  }

  bool IsAtEnd() final {
    if (page_row_index_ < pages_.row_count()) return false;
    page_row_index_ = 0;
    return !pages_.NextPage();
  }

 protected:
  virtual void BeginBatch(int64_t row_count) = 0;
  // Decodes up to `count` values to the index `offset` of the batch, and returns the number decoded.
  virtual int DecodeValues(int64_t offset, int count) = 0;
  virtual ArrayDataPtr EndBatch(int64_t value_count, const uint8_t* validity, int64_t row_count) = 0;

  TypePtr type_;
  arrow::MemoryPool& pool_;
  DataPageReader<Physical> pages_;

 private:
  int64_t page_row_index_ = 0;
};

// Decodes floats as integers of the same width, which all of their encodings allow. ArrowValue differs from
// the physical type for small integers and decimals.
template <class Physical, class ArrowValue>
class NumberColumnReader final : public FlatColumnReaderBase<Physical> {
 public:
  using FlatColumnReaderBase<Physical>::FlatColumnReaderBase;

 private:
  using ParquetValue = typename Physical::c_type;

  void BeginBatch(int64_t row_count) override { values_.Resize(row_count); }

  int DecodeValues(int64_t offset, int count) override {
    if constexpr (std::is_same_v<ParquetValue, ArrowValue>) {
      return this->pages_.GetDecoder().Decode(&values_[offset], count);
    } else {
      const int decoded_count = this->pages_.GetDecoder().Decode(parquet_values_.Resize(count), count);
      std::transform(parquet_values_.data(), parquet_values_.data() + decoded_count, &values_[offset],
                     [&](ParquetValue value) { return ToArrowValue(value); });
      return decoded_count;
    }
  }

  static ArrowValue ToArrowValue(int64_t value) { return static_cast<ArrowValue>(value); }
  ArrowValue ToArrowValue(parquet::FixedLenByteArray big_endian) const {
    ArrowValue value = big_endian.ptr[0] >= 0x80 ? -1 : 0;
    for (int i = 0; i < width_; ++i) value = value << 8 | big_endian.ptr[i];
    return value;
  }

  ArrayDataPtr EndBatch(int64_t value_count, const uint8_t* validity, int64_t row_count) override {
    ExpandWithNulls(values_.data(), value_count, validity, row_count);
    return arrow::ArrayData::Make(this->type_, row_count, {nullptr, std::move(values_).MoveToArrowBuffer()});
  }

  int width_ = this->pages_.column().type_length();
  Buffer<ParquetValue> parquet_values_{this->pool_};
  Buffer<ArrowValue> values_{this->pool_};
};

class TextColumnReader final : public FlatColumnReaderBase<parquet::ByteArrayType> {
 public:
  using FlatColumnReaderBase::FlatColumnReaderBase;

 private:
  void LoadSmallDictionary() {
    if (pages_.dictionary() == nullptr || pages_.dictionary_bytes() > kMaxSmallDictionaryBytes) return;
    const parquet::ByteArray* entries = nullptr;
    int32_t count = 0;
    pages_.dictionary()->GetDictionary(&entries, &count);
    arrow::BinaryBuilder builder(&pool_);
    for (const parquet::ByteArray& entry : std::span(entries, count)) {
      CheckStatus(builder.Append(std::string_view(entry)));
    }
    dictionary_ = UnwrapResult(builder.Finish())->data()->Copy();
    dictionary_->type = type_;
  }

  void BeginBatch(int64_t row_count) override { slots_.Resize(row_count + 1); }

  int DecodeValues(int64_t offset, int count) override {
    if (!std::exchange(has_checked_dictionary_, true)) LoadSmallDictionary();
    parquet::TypedDecoder<parquet::ByteArrayType>& decoder = pages_.GetDecoder();
    if (dictionary_ && pages_.is_dictionary_encoded()) {
      const int decoded_count = pages_.dictionary()->DecodeIndices(count, &slots_[offset]);
      uint32_t max_index = 0;
      for (const uint32_t index : slots_.span().subspan(offset, decoded_count))
        max_index = std::max(max_index, index);
      if (max_index >= dictionary_->length) FailAsCorruptColumn("a dictionary index is out of range");
      return decoded_count;
    }
    if (dictionary_) MaterializeIndices(offset);
    if (offset == 0) bytes_.Reserve(expected_bytes_);
    const int decoded_count = decoder.Decode(values_.Resize(count), count);
    for (int i = 0; i < decoded_count; ++i) AppendValue(offset + i, std::string_view(values_[i]));
    return decoded_count;
  }

  void AppendValue(int64_t index, std::string_view value) {
    if (bytes_.size() + value.size() > INT32_MAX)
      Fail<MemoryLimitExceeded>("a batch has more than 2 GiB of text");
    slots_[index] = static_cast<int32_t>(bytes_.size());
    bytes_.Append(value.data(), std::ssize(value));
  }

  // Replaces the first `count` dictionary indices with their values, because the writer fell back from
  // dictionary encoding within this batch.
  void MaterializeIndices(int64_t count) {
    const ArrayDataPtr dictionary = std::move(dictionary_);
    const TextColumn entries(*dictionary);
    for (int64_t i = 0; i < count; ++i) AppendValue(i, entries.GetEntry(slots_[i]));
  }

  ArrayDataPtr EndBatch(int64_t value_count, const uint8_t* validity, int64_t row_count) override {
    if (dictionary_ && dictionary_->length > 0) {
      ExpandWithNulls(slots_.data(), value_count, validity, row_count);
      if (!dictionary_type_) dictionary_type_ = arrow::dictionary(arrow::int32(), type_);
      ArrayDataPtr array = arrow::ArrayData::Make(dictionary_type_, row_count,
                                                  {nullptr, std::move(slots_).MoveToArrowBuffer()});
      array->dictionary = dictionary_;
      return array;
    }
    slots_[row_count] = slots_[value_count] = static_cast<int32_t>(bytes_.size());
    for (int64_t row = row_count - 1; row >= value_count; --row) {
      value_count -= (validity[row / 8] >> (row % 8)) & 1;
      slots_[row] = slots_[value_count];
    }
    expected_bytes_ = std::min(bytes_.size() + bytes_.size() / 8, 4 * kMiB);
    bytes_.Reserve(0);
    return arrow::ArrayData::Make(
        type_, row_count,
        {nullptr, std::move(slots_).MoveToArrowBuffer(), std::move(bytes_).MoveToArrowBuffer()});
  }

  bool has_checked_dictionary_ = false;
  ArrayDataPtr dictionary_;  // Set while rows are read as dictionary indices.
  TypePtr dictionary_type_;
  Buffer<int32_t> slots_{pool_};  // Dictionary indices if dictionary_ is set, and offsets otherwise.
  Bytes bytes_{pool_};
  int64_t expected_bytes_ = 0;
  Buffer<parquet::ByteArray> values_{pool_};
};

template <class Physical, class ArrowValue = typename Physical::c_type>
std::unique_ptr<FlatColumnReader> OpenNumberColumn(const ColumnChunkRef& chunk, const TypePtr& type) {
  return std::make_unique<NumberColumnReader<Physical, ArrowValue>>(chunk, type);
}

}  // namespace

std::unique_ptr<FlatColumnReader> OpenFlatColumnReader(const ColumnChunkRef& chunk, const TypePtr& type) {
  using parquet::Int32Type;
  using parquet::Int64Type;
  const parquet::ColumnDescriptor& column = chunk.descriptor();
  const int width = arrow::is_primitive(*type) ? type->byte_width() : 0;
  const bool is_decimal = type->id() == arrow::Type::DECIMAL128;
  if (column.max_repetition_level() > 0) return nullptr;
  switch (column.physical_type()) {
    case parquet::Type::INT32:
      if (is_decimal) return OpenNumberColumn<Int32Type, __int128>(chunk, type);
      if (width == 1) return OpenNumberColumn<Int32Type, int8_t>(chunk, type);
      if (width == 2) return OpenNumberColumn<Int32Type, int16_t>(chunk, type);
      [[fallthrough]];
    case parquet::Type::FLOAT:
      return width == 4 ? OpenNumberColumn<Int32Type>(chunk, type) : nullptr;
    case parquet::Type::INT64:
      if (is_decimal) return OpenNumberColumn<Int64Type, __int128>(chunk, type);
      [[fallthrough]];
    case parquet::Type::DOUBLE:
      return width == 8 ? OpenNumberColumn<Int64Type>(chunk, type) : nullptr;
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      if (!is_decimal || column.type_length() > 16) return nullptr;
      return OpenNumberColumn<parquet::FLBAType, __int128>(chunk, type);
    case parquet::Type::BYTE_ARRAY:
      // Arrow cannot read DELTA pages as a dictionary, but only its reader preserves an ordered dictionary.
      if (const auto* dictionary = dynamic_cast<const arrow::DictionaryType*>(type.get())) {
        return dictionary->ordered() ? nullptr : OpenFlatColumnReader(chunk, dictionary->value_type());
      }
      if (!arrow::is_base_binary_like(type->id()) && !arrow::is_binary_view_like(*type)) return nullptr;
      return std::make_unique<TextColumnReader>(chunk, GetStorageType(type));
    default:
      return nullptr;
  }
}

}  // namespace hivize
