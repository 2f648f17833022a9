// The input is a PageDescription, a dictionary page and a data page. They are wrapped in a valid file, so
// that they reach the decoders. The pages may be rejected, but any data that is decoded must be valid.

#include <arrow/array/data.h>
#include <arrow/record_batch.h>
#include <unistd.h>

#include <array>

#include "core/base/bytes.h"
#include "core/format/parquet/reader/page_iterators.h"
#include "core/format/parquet/writer/page_writer.h"
#include "core/format/parquet/writer/parquet_writer.h"
#include "fuzz/require.h"

namespace hivize {
namespace {

struct PageDescription {
  uint8_t type_index;
  uint8_t is_optional;
  uint8_t encoding;
  uint8_t row_count;
  uint8_t dictionary_entry_count;
  uint8_t dictionary_size;
};

void WriteFile(const fs::path& path, const TypePtr& type, const PageDescription& description,
               std::string_view pages) {
  arrow::MemoryPool& pool = *arrow::system_memory_pool();
  const WriterConfig config(arrow::schema({arrow::field("value", type, description.is_optional % 2 == 1)}),
                            {}, {.compression = Compression::kNone});
  PageWriter page_writer(config, pool);
  EncodedRowGroup row_group{.row_count = description.row_count};
  EncodedColumnChunk& chunk = row_group.chunks.emplace_back(pool);
  const std::string_view dictionary = pages.substr(0, description.dictionary_size);
  if (!dictionary.empty()) {
    page_writer.BeginDictionaryPage().Append(dictionary.data(), std::ssize(dictionary));
    page_writer.EndDictionaryPage(description.dictionary_entry_count, chunk);
  }
  pages.remove_prefix(dictionary.size());
  page_writer.BeginDataPage({}, /*is_optional=*/false).Append(pages.data(), std::ssize(pages));
  int fast_page_count = 0;
  page_writer.EndDataPage(row_group.row_count, parquet::Encoding::type(description.encoding % 10), chunk,
                          fast_page_count);
  ParquetWriter writer(CreateWritableFile(path), config, path.parent_path());
  writer.AppendRowGroup(row_group);
  writer.Close();
}

void ReadAsBatches(const ParquetReader& file) {
  MemoryBudget memory(64 * kMiB);
  int64_t row_count = 0;
  file.ReadBatches(file.GetRowGroupRange(0), memory, [&](const arrow::RecordBatch& batch) {
    // Full validation would also reject a decimal with more digits than its precision.
    const bool is_decimal = batch.schema()->field(0)->type()->id() == arrow::Type::DECIMAL128;
    Require((is_decimal ? batch.Validate() : batch.ValidateFull()).ok(), "batches are valid Arrow data");
    row_count += batch.num_rows();
  });
  Require(row_count == file.row_count(), "every row is read");
}

void ReadAsPages(const ParquetReader& file) {
  const arrow::Type::type type = file.schema()->field(0)->type()->id();
  if (type == arrow::Type::INT64) {
    const Int64PageIterator pages = ReadInt64Pages(file, 0, 0, /*scale=*/1, /*null_value=*/0);
    Require(std::ssize(pages()) == file.row_count(), "a page has all of its rows");
  } else if (type == arrow::Type::BINARY) {
    const TextPageIterator pages = ReadTextPages(file, 0, 0);
    const TextPage page = pages();
    std::string value;
    const uint8_t* suffix = page.suffixes;
    for (size_t i = 0; i < page.prefix_sizes.size(); suffix += page.suffix_sizes[i++]) {
      Require(page.prefix_sizes[i] <= value.size(), "a prefix lies within the previous value");
      value.resize(page.prefix_sizes[i]);
      value += AsStringView(suffix, page.suffix_sizes[i]);
      Require(std::ssize(value) <= page.max_value_size, "no value is longer than longest_value");
    }
  }
}

void CheckPages(const PageDescription& description, std::string_view pages) {
  const std::array types = {arrow::int32(), arrow::int64(), arrow::binary(), arrow::decimal128(38, 2),
                            arrow::int8()};
  const fs::path path = fs::temp_directory_path() / fmt::format("hivize-page-fuzzer-{}.parquet", getpid());
  WriteFile(path, types[description.type_index % types.size()], description, pages);
  const ParquetReader file(path, "input.parquet");
  fs::remove(path);
  for (const auto read : {ReadAsBatches, ReadAsPages}) {
    try {
      read(file);
    } catch (const Error& error) {
      Require(std::string_view(error.what()).contains("input.parquet"), "errors name the file");
    }
  }
}

}  // namespace
}  // namespace hivize

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using hivize::PageDescription;
  if (size < sizeof(PageDescription)) return 0;
  hivize::CheckPages(hivize::LoadUnaligned<PageDescription>(data),
                     hivize::AsStringView(data, size).substr(sizeof(PageDescription)));
  return 0;
}
