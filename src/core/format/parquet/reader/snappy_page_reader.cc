#include "core/format/parquet/reader/snappy_page_reader.h"

#include <parquet/column_page.h>
#include <snappy.h>
#include <sys/uio.h>

#include "core/base/buffer.h"
#include "core/base/bytes.h"
#include "core/format/parquet/reader/page_decoding.h"

namespace hivize {
namespace {

class SnappyPageReader final : public parquet::PageReader {
 public:
  SnappyPageReader(std::unique_ptr<parquet::PageReader> compressed_pages, arrow::MemoryPool& pool)
      : compressed_pages_(std::move(compressed_pages)), pool_(pool), body_(pool) {}

  std::shared_ptr<parquet::Page> NextPage() override {
    if (data_page_filter_) compressed_pages_->set_data_page_filter(std::exchange(data_page_filter_, nullptr));
    std::shared_ptr<parquet::Page> page = compressed_pages_->NextPage();
    if (const auto* dictionary_page = dynamic_cast<const parquet::DictionaryPage*>(page.get())) {
      return std::make_shared<parquet::DictionaryPage>(
          DecompressPage(*page, 0), dictionary_page->num_values(), dictionary_page->encoding());
    }
    if (const auto* v1 = dynamic_cast<const parquet::DataPageV1*>(page.get())) {
      return std::make_shared<parquet::DataPageV1>(DecompressPage(*page, 0), v1->num_values(), v1->encoding(),
                                                   v1->definition_level_encoding(),
                                                   v1->repetition_level_encoding(), v1->uncompressed_size());
    }
    const auto* v2 = dynamic_cast<const parquet::DataPageV2*>(page.get());
    if (v2 == nullptr || !v2->is_compressed()) return page;
    const int32_t definition_bytes = v2->definition_levels_byte_length();
    const int32_t repetition_bytes = v2->repetition_levels_byte_length();
    return std::make_shared<parquet::DataPageV2>(
        DecompressPage(*page, int64_t{definition_bytes} + repetition_bytes), v2->num_values(),
        v2->num_nulls(), v2->num_rows(), v2->encoding(), definition_bytes, repetition_bytes,
        v2->uncompressed_size());
  }

  void set_max_page_header_size(uint32_t size) override { compressed_pages_->set_max_page_header_size(size); }

 private:
  // The first `level_bytes` bytes of `page` are not compressed.
  std::shared_ptr<arrow::Buffer> DecompressPage(const parquet::Page& page, int64_t level_bytes) {
    if (level_bytes < 0 || level_bytes > page.size()) FailAsCorruptColumn("a page is truncated");
    const std::string_view compressed = AsStringView(page.data(), page.size()).substr(level_bytes);
    if (compressed.empty()) return page.buffer();
    // Snappy expands 3 bytes to at most 64.
    const size_t max_size = std::min<size_t>(22 * compressed.size(), INT32_MAX - level_bytes);
    iovec out{};
    bool is_valid = snappy::GetUncompressedLength(compressed.data(), compressed.size(), &out.iov_len) &&
                    out.iov_len <= max_size;
    if (is_valid) {
      const auto size = static_cast<int64_t>(level_bytes + out.iov_len);
      if (size > body_.capacity()) body_ = Bytes(pool_);
      out.iov_base = std::copy_n(page.data(), level_bytes, body_.Resize(size));
      is_valid = snappy::RawUncompressToIOVec(compressed.data(), compressed.size(), &out, 1);
    }
    if (!is_valid) FailAsCorruptColumn("a page has invalid Snappy data");
    return body_.WrapInArrowBuffer();
  }

  std::unique_ptr<parquet::PageReader> compressed_pages_;
  arrow::MemoryPool& pool_;
  Bytes body_;
};

}  // namespace

std::unique_ptr<parquet::PageReader> MakeSnappyPageReader(
    std::unique_ptr<parquet::PageReader> compressed_pages, arrow::MemoryPool& pool) {
  return std::make_unique<SnappyPageReader>(std::move(compressed_pages), pool);
}

}  // namespace hivize
