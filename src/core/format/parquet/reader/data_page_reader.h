#pragma once

#include <parquet/column_page.h>
#include <parquet/column_reader.h>
#include <parquet/encoding.h>

#include <memory>
#include <span>

#include "core/format/parquet/reader/page_decoding.h"
#include "core/format/parquet/reader/parquet_reader.h"

namespace hivize {

// Moves the first `value_count` elements of `values` to the rows whose bit in `validity` is set, and stores
// `null_value` in the other rows. `validity` may be null if `value_count` equals `row_count`.
template <class T>
void ExpandWithNulls(T* values, int64_t value_count, const uint8_t* validity, int64_t row_count,
                     T null_value = 0) {
  assert(value_count == row_count || (value_count < row_count && validity != nullptr));
  for (int64_t row = row_count - 1; row >= value_count; --row) {
    const int is_valid = (validity[row / 8] >> (row % 8)) & 1;
    value_count -= is_valid;
    values[row] = ((values[value_count] ^ null_value) & -static_cast<T>(is_valid)) ^ null_value;
  }
}

// Iterates over the data pages of a flat column chunk, and splits each page into its validity bitmap and its
// encoded values. `Physical` is Parquet's Int32Type, Int64Type, ByteArrayType or FLBAType.
template <class Physical>
class DataPageReader {
 public:
  explicit DataPageReader(const ColumnChunkRef& chunk);

  // Skips the whole pages within the first `row_count` rows, reading only their headers. Returns the number
  // of rows left to skip. Call it at most once, before NextPage; it may advance to a page itself.
  int64_t SkipPages(int64_t row_count);

  // Advances to the next data page that has rows. Returns false at the end of the chunk.
  bool NextPage();

  const parquet::ColumnDescriptor& column() const { return column_; }
  arrow::MemoryPool& pool() const { return pool_; }
  int64_t row_count() const { return row_count_; }
  // The number of non-NULL rows in the current page.
  int64_t value_count() const { return value_count_; }
  // The validity bitmap of the current page, or null if the page has no NULL.
  const uint8_t* validity() const { return value_count_ < row_count_ ? validity_.data() : nullptr; }
  parquet::Encoding::type encoding() const { return encoding_; }
  std::span<const uint8_t> encoded_values() const { return encoded_values_; }
  // Returns a decoder that is positioned at the next value of the current page.
  parquet::TypedDecoder<Physical>& GetDecoder();

  // The decoder of the dictionary page, or null if the chunk has none.
  parquet::DictDecoder<Physical>* dictionary() const { return dictionary_.get(); }
  int64_t dictionary_bytes() const { return dictionary_bytes_; }
  bool is_dictionary_encoded() const {
    return encoding_ == parquet::Encoding::RLE_DICTIONARY || encoding_ == parquet::Encoding::PLAIN_DICTIONARY;
  }

 private:
  void ReadDictionary(const parquet::DictionaryPage& page);
  std::span<const uint8_t> ReadLevels(const parquet::DataPage& page);

  const parquet::ColumnDescriptor& column_;
  std::shared_ptr<parquet::FileMetaData> footer_slice_;  // Outlives pages_.
  std::unique_ptr<parquet::PageReader> pages_;
  arrow::MemoryPool& pool_;
  std::unique_ptr<parquet::DictDecoder<Physical>> dictionary_;
  int64_t dictionary_bytes_ = 0;
  std::unique_ptr<parquet::TypedDecoder<Physical>> fallback_decoder_;
  parquet::Encoding::type fallback_encoding_ = parquet::Encoding::PLAIN;

  std::shared_ptr<parquet::Page> page_;
  int64_t row_count_ = 0;
  int64_t value_count_ = 0;
  Bytes validity_{pool_};
  parquet::Encoding::type encoding_ = parquet::Encoding::PLAIN;
  std::span<const uint8_t> encoded_values_;
  parquet::TypedDecoder<Physical>* decoder_ = nullptr;  // Set by the first GetDecoder call for the page.
};

}  // namespace hivize
