#include "core/format/parquet/reader/page_iterators.h"

#include <algorithm>

#include "core/format/parquet/reader/data_page_reader.h"

namespace hivize {
namespace {

using parquet::Encoding;

// Advances `pages`, and returns whether the page has values in `delta_encoding`.
bool AdvanceToPage(auto& pages, Encoding::type delta_encoding) {
  if (!pages.NextPage()) FailAsCorruptColumn("fewer rows than the footer declares");
  return pages.encoding() == delta_encoding && pages.value_count() > 0;
}

// Returns a cursor on a copy of `values` in `buffer`, which has the padding that DecodeDeltas requires.
PageCursor CopyToPaddedBuffer(std::span<const uint8_t> values, Bytes& buffer) {
  std::ranges::copy(values, buffer.Resize(std::ssize(values)));
  return PageCursor(buffer.span());
}

// Supports every encoding.
void DecodeWithArrow(auto& pages, auto& values) {
  const auto count = static_cast<int>(pages.value_count());
  values.Resize(count);
  if (count > 0 && pages.GetDecoder().Decode(values.data(), count) != count) {
    FailAsCorruptColumn("a page has fewer values than non-NULL rows");
  }
}

struct Int64PageReader {
  std::span<const int64_t> NextPage() {
    if (AdvanceToPage(pages, Encoding::DELTA_BINARY_PACKED)) {
      PageCursor cursor = CopyToPaddedBuffer(pages.encoded_values(), padded_page);
      DecodeDeltas(cursor, pages.value_count(), values);
    } else {
      DecodeWithArrow(pages, values);
    }
    int64_t* const out = values.Resize(pages.row_count());
    if (scale != 1)
      std::for_each_n(out, pages.value_count(), [factor = scale](int64_t& value) { value *= factor; });
    ExpandWithNulls(out, pages.value_count(), pages.validity(), pages.row_count(), null_value);
    return values.span();
  }

  DataPageReader<parquet::Int64Type> pages;
  uint64_t scale;
  int64_t null_value;
  Bytes padded_page{pages.pool()};
  Buffer<int64_t> values{pages.pool()};
};

struct TextPageReader {
  TextPage NextPage() {
    const bool is_delta = AdvanceToPage(pages, Encoding::DELTA_BYTE_ARRAY);
    const std::span<const uint8_t> suffixes = is_delta ? DecodeDeltaPage() : DecodeOtherPage();
    int64_t size = 0;
    int64_t max_value_size = 0;
    uint64_t suffix_bytes = 0;
    bool has_invalid_prefix = false;
    for (int64_t i = 0; i < pages.value_count(); ++i) {
      has_invalid_prefix |= prefix_sizes[i] > size;
      size = int64_t{prefix_sizes[i]} + suffix_sizes[i];
      max_value_size = std::max(max_value_size, size);
      suffix_bytes += suffix_sizes[i];
    }
    if (has_invalid_prefix || suffix_bytes > suffixes.size())
      FailAsCorruptColumn("a page has invalid lengths");
    return {prefix_sizes.span(), suffix_sizes.data(), suffixes.data(), max_value_size,
            pages.value_count() < pages.row_count()};
  }

  std::span<const uint8_t> DecodeDeltaPage() {
    PageCursor cursor = CopyToPaddedBuffer(pages.encoded_values(), padded_page);
    DecodeDeltas(cursor, pages.value_count(), prefix_sizes);
    DecodeDeltas(cursor, pages.value_count(), suffix_sizes);
    return cursor.remaining_bytes();
  }

  std::span<const uint8_t> DecodeOtherPage() {
    DecodeWithArrow(pages, decoded_values);
    std::fill_n(prefix_sizes.Resize(decoded_values.size()), decoded_values.size(), 0);
    suffix_sizes.Clear();
    padded_page.Resize(0);
    for (const parquet::ByteArray& value : decoded_values) {
      suffix_sizes.PushBack(value.len);
      padded_page.Append(value.ptr, value.len);
    }
    return padded_page.span();
  }

  DataPageReader<parquet::ByteArrayType> pages;
  Bytes padded_page{pages.pool()};
  Buffer<uint32_t> prefix_sizes{pages.pool()};
  Buffer<uint32_t> suffix_sizes{pages.pool()};
  Buffer<parquet::ByteArray> decoded_values{pages.pool()};
};

template <class Work>
auto RunWithFileNameInErrors(const ParquetReader& file, Work work) try {
  return work();
} catch (const std::exception& error) {
  Fail("{}: {}", file.name(), error.what());
}

template <class Reader, class... Settings>
auto MakePageIterator(const ParquetReader& file, int row_group, int column, Settings... settings) {
  const RowGroupFooter footer = file.GetRowGroup(row_group);
  const ColumnChunkRef chunk = {file, footer, column, *arrow::system_memory_pool()};
  const std::shared_ptr<Reader> reader(
      RunWithFileNameInErrors(file, [&] { return new Reader{decltype(Reader::pages)(chunk), settings...}; }));
  return [&file, reader] { return RunWithFileNameInErrors(file, [&] { return reader->NextPage(); }); };
}

}  // namespace

Int64PageIterator ReadInt64Pages(const ParquetReader& file, int row_group, int column, uint64_t scale,
                                 int64_t null_value) {
  return MakePageIterator<Int64PageReader>(file, row_group, column, scale, null_value);
}

TextPageIterator ReadTextPages(const ParquetReader& file, int row_group, int column) {
  return MakePageIterator<TextPageReader>(file, row_group, column);
}

}  // namespace hivize
