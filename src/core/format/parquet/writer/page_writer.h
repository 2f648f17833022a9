#pragma once

#include <arrow/type_fwd.h>
#include <arrow/util/compression.h>
#include <zstd.h>

#include <initializer_list>
#include <memory>
#include <span>

#include "core/format/parquet/writer/encoded_row_group.h"
#include "core/format/parquet/writer/writer_config.h"

namespace hivize {

// Compresses pages, and appends them with their headers to column chunks. Shared by one thread's encoders.
//
// Arrow's writer creates a zstd context per dictionary page, which costs more than compressing a small page.
class PageWriter {
 public:
  PageWriter(const WriterConfig& config, arrow::MemoryPool& pool);

  // Starts a data page with the definition levels of `column`, whose offset must be 0. Returns the buffer to
  // which the caller appends the non-NULL values.
  Bytes& BeginDataPage(const arrow::ArrayData& column, bool is_optional);
  // Appends the page to `chunk`. `fast_page_count` is per-column state: the number of upcoming pages to
  // compress at a fast zstd level because the data is incompressible.
  void EndDataPage(int64_t row_count, parquet::Encoding::type encoding, EncodedColumnChunk& chunk,
                   int& fast_page_count);

  // Returns the buffer to which the caller appends the PLAIN-encoded dictionary entries.
  Bytes& BeginDictionaryPage();
  void EndDictionaryPage(int32_t entry_count, EncodedColumnChunk& chunk);

 private:
  std::span<const uint8_t> CompressBody(int zstd_level);
  // Appends a page to `out`, and returns its uncompressed size. `header_fields` are the header fields that
  // are specific to `type`.
  int64_t WritePage(parquet::PageType::type type, std::initializer_list<int64_t> header_fields,
                    std::span<const uint8_t> compressed, Bytes& out);

  bool plain_pages_;
  Bytes body_;
  Bytes compressed_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd_;
  std::unique_ptr<arrow::util::Codec> arrow_codec_;
};

}  // namespace hivize
