#include "core/format/parquet/writer/page_writer.h"

#include <arrow/array/data.h>
#include <isa-l/crc.h>

#include "core/format/parquet/encodings.h"

namespace hivize {

using parquet::Encoding;
using parquet::PageType;

PageWriter::PageWriter(const WriterConfig& config, arrow::MemoryPool& pool)
    : plain_pages_(config.plain_pages),
      body_(pool),
      compressed_(pool),
      zstd_(config.codec == parquet::Compression::ZSTD ? ZSTD_createCCtx() : nullptr, ZSTD_freeCCtx) {
  if (!zstd_)
    arrow_codec_ = parquet::GetCodec(
        config.codec, config.properties->compression_level(config.descriptor->Column(0)->path()));
}

Bytes& PageWriter::BeginDataPage(const arrow::ArrayData& column, bool is_optional) {
  assert(column.offset == 0);
  body_.Resize(0);
  if (is_optional) {
    EncodeValidity(column.GetNullCount() > 0 ? column.GetValues<uint8_t>(0) : nullptr, column.length, body_);
  }
  return body_;
}

std::span<const uint8_t> PageWriter::CompressBody(int zstd_level) {
  if (zstd_) {
    compressed_.Resize(ZSTD_compressBound(body_.size()));
    const size_t size = ZSTD_compressCCtx(zstd_.get(), compressed_.data(), compressed_.size(), body_.data(),
                                          body_.size(), zstd_level);
    if (ZSTD_isError(size) != 0) Fail("zstd failed: {}", ZSTD_getErrorName(size));
    return compressed_.span().first(size);
  }
  if (!arrow_codec_) return body_.span();
  compressed_.Resize(arrow_codec_->MaxCompressedLen(body_.size(), body_.data()));
  return compressed_.span().first(UnwrapResult(
      arrow_codec_->Compress(body_.size(), body_.data(), compressed_.size(), compressed_.data())));
}

int64_t PageWriter::WritePage(PageType::type type, std::initializer_list<int64_t> header_fields,
                              std::span<const uint8_t> compressed, Bytes& out) {
  // In Thrift's compact protocol, a field header has the field id delta and the type.
  constexpr uint8_t kNextInteger = 0x15;
  constexpr uint8_t kDataPageHeader = 0x1C;
  constexpr uint8_t kDictionaryPageHeader = 0x3C;
  constexpr uint8_t kEndOfStruct = 0;
  const auto put_integers = [&](std::initializer_list<int64_t> fields) {
    for (const int64_t field : fields) {
      out.PushBack(kNextInteger);
      EncodeZigZag(field, out);
    }
  };
  const int64_t start = out.size();
  const auto checksum = static_cast<int32_t>(crc32_gzip_refl(0, compressed.data(), compressed.size()));
  put_integers({type, body_.size(), std::ssize(compressed), checksum});
  out.PushBack(type == PageType::DATA_PAGE ? kDataPageHeader : kDictionaryPageHeader);
  put_integers(header_fields);
  std::fill_n(out.Extend(2), 2, kEndOfStruct);
  const int64_t header_size = out.size() - start;
  out.Append(compressed.data(), std::ssize(compressed));
  return header_size + body_.size();
}

void PageWriter::EndDataPage(int64_t row_count, Encoding::type encoding, EncodedColumnChunk& chunk,
                             int& fast_page_count) {
  // Bit-packed numbers are often incompressible. After such a page, the next few pages use a fast level.
  constexpr int kFastLevel = -200;
  constexpr int kFastPageCount = 7;
  const std::span<const uint8_t> compressed = CompressBody(fast_page_count > 0 ? kFastLevel : kZstdLevel);
  const bool is_incompressible = std::ssize(compressed) > body_.size() - body_.size() / 20;
  fast_page_count = !is_incompressible || body_.size() < 256 ? 0
                    : fast_page_count > 0                    ? fast_page_count - 1
                                                             : kFastPageCount;
  // PLAIN_DICTIONARY has the same layout, and old readers support it.
  if (encoding == Encoding::RLE_DICTIONARY && plain_pages_) encoding = Encoding::PLAIN_DICTIONARY;
  chunk.uncompressed_bytes += WritePage(
      PageType::DATA_PAGE, {row_count, encoding, Encoding::RLE, Encoding::RLE}, compressed, chunk.data_pages);
  chunk.value_count += row_count;
  ++chunk.data_page_counts[encoding];
}

Bytes& PageWriter::BeginDictionaryPage() {
  body_.Resize(0);
  return body_;
}

void PageWriter::EndDictionaryPage(int32_t entry_count, EncodedColumnChunk& chunk) {
  const Encoding::type encoding = plain_pages_ ? Encoding::PLAIN_DICTIONARY : Encoding::PLAIN;
  chunk.uncompressed_bytes += WritePage(PageType::DICTIONARY_PAGE, {entry_count, encoding},
                                        CompressBody(kZstdLevel), chunk.dictionary_page);
  ++chunk.dictionary_page_counts[encoding];
}

}  // namespace hivize
