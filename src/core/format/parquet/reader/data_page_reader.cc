#include "core/format/parquet/reader/data_page_reader.h"

#include <arrow/util/bit_util.h>
#include <arrow/util/bitmap_ops.h>

#include "core/base/bytes.h"

namespace hivize {

using parquet::Encoding;

namespace {

// BIT_PACKED levels start at the most significant bit of each byte, and Arrow's bitmaps at the least.
uint8_t ReverseBits(uint8_t byte) {
  uint8_t reversed = 0;
  for (int bit = 0; bit < 8; ++bit) reversed |= ((byte >> bit) & 1) << (7 - bit);
  return reversed;
}

}  // namespace

template <class Physical>
DataPageReader<Physical>::DataPageReader(const ColumnChunkRef& chunk)
    : column_(chunk.descriptor()),
      footer_slice_(chunk.row_group.slice),
      pages_(chunk.file.OpenPages(chunk.row_group, chunk.column, chunk.pool)),
      pool_(chunk.pool) {
  assert(column_.max_repetition_level() == 0);
}

template <class Physical>
int64_t DataPageReader<Physical>::SkipPages(int64_t row_count) {
  assert(!page_);
  const auto skip_count = std::make_shared<int64_t>(row_count);
  pages_->set_data_page_filter([skip_count](const parquet::DataPageStats& page) {
    if (page.num_values > *skip_count) return false;
    *skip_count -= page.num_values;
    return true;
  });
  if (row_count > 0) NextPage();
  return std::exchange(*skip_count, 0);
}

template <class Physical>
bool DataPageReader<Physical>::NextPage() {
  for (row_count_ = 0; row_count_ == 0;) {
    page_ = pages_->NextPage();
    if (!page_) return false;
    if (page_->type() == parquet::PageType::DICTIONARY_PAGE) {
      ReadDictionary(static_cast<const parquet::DictionaryPage&>(*page_));
      continue;
    }
    const auto& page = static_cast<const parquet::DataPage&>(*page_);
    value_count_ = row_count_ = page.num_values();
    encoding_ = page.encoding();
    decoder_ = nullptr;
    encoded_values_ = ReadLevels(page);
  }
  return true;
}

template <class Physical>
parquet::TypedDecoder<Physical>& DataPageReader<Physical>::GetDecoder() {
  if (decoder_ != nullptr) return *decoder_;
  if (is_dictionary_encoded()) {
    if (!dictionary_) FailAsCorruptColumn("a dictionary-encoded page has no dictionary page");
  } else if (!fallback_decoder_ || fallback_encoding_ != encoding_) {
    fallback_encoding_ = encoding_;
    fallback_decoder_ = parquet::MakeTypedDecoder<Physical>(encoding_, &column_, &pool_);
  }
  CheckDeltaLengthCounts(encoding_, encoded_values_, row_count_);
  decoder_ = is_dictionary_encoded() ? dictionary_.get() : fallback_decoder_.get();
  decoder_->SetData(static_cast<int>(row_count_), encoded_values_.data(),
                    static_cast<int>(encoded_values_.size()));
  return *decoder_;
}

template <class Physical>
void DataPageReader<Physical>::ReadDictionary(const parquet::DictionaryPage& page) {
  if (dictionary_) FailAsCorruptColumn("more than one dictionary page");
  if (page.num_values() > page.size()) FailAsCorruptColumn("the dictionary page has more entries than bytes");
  const auto plain_decoder = parquet::MakeTypedDecoder<Physical>(Encoding::PLAIN, &column_, &pool_);
  plain_decoder->SetData(page.num_values(), page.data(), page.size());
  dictionary_ = parquet::MakeDictDecoder<Physical>(&column_, &pool_);
  dictionary_->SetDict(plain_decoder.get());
  dictionary_bytes_ = page.size();
}

// Decodes the levels of `page` into validity_, and returns the encoded values that follow them.
template <class Physical>
std::span<const uint8_t> DataPageReader<Physical>::ReadLevels(const parquet::DataPage& page) {
  PageCursor cursor({page.data(), static_cast<size_t>(page.size())});
  const bool is_optional = column_.max_definition_level() > 0;
  if (const auto* v2 = dynamic_cast<const parquet::DataPageV2*>(&page)) {
    cursor.ReadBytes(v2->repetition_levels_byte_length());
    const std::span<const uint8_t> levels = cursor.ReadBytes(v2->definition_levels_byte_length());
    if (is_optional) DecodeValidity(levels, row_count_, validity_);
  } else if (!is_optional) {
    return cursor.remaining_bytes();
  } else if (static_cast<const parquet::DataPageV1&>(page).definition_level_encoding() ==
             Encoding::BIT_PACKED) {
    const std::span<const uint8_t> bits = cursor.ReadBytes(arrow::bit_util::BytesForBits(row_count_));
    std::ranges::transform(bits, validity_.Resize(std::ssize(bits)), ReverseBits);
  } else {
    const auto size = LoadUnaligned<uint32_t>(cursor.ReadBytes(sizeof(uint32_t)).data());
    DecodeValidity(cursor.ReadBytes(size), row_count_, validity_);
  }
  if (is_optional) value_count_ = arrow::internal::CountSetBits(validity_.data(), 0, row_count_);
  return cursor.remaining_bytes();
}

template class DataPageReader<parquet::Int32Type>;
template class DataPageReader<parquet::Int64Type>;
template class DataPageReader<parquet::ByteArrayType>;
template class DataPageReader<parquet::FLBAType>;

}  // namespace hivize
