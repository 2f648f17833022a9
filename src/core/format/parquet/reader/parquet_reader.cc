#include "core/format/parquet/reader/parquet_reader.h"

#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/reader.h>
#include <parquet/column_reader.h>
#include <parquet/size_statistics.h>

#include <algorithm>
#include <array>

#include "core/base/buffer.h"
#include "core/base/bytes.h"
#include "core/base/string_util.h"
#include "core/format/parquet/file_schema.h"
#include "core/format/parquet/reader/int96_options.h"
#include "core/format/parquet/reader/row_group_reader.h"
#include "core/format/parquet/reader/snappy_page_reader.h"

namespace hivize {
namespace {

constexpr int64_t kBatchBytes = kMiB;
constexpr int64_t kMaxBatchRowCount = 16384;

// Adapts `file` to Arrow's interface, with buffers from `pool`, so that each thread can use its own budget.
class PooledFile final : public arrow::io::RandomAccessFile {
 public:
  PooledFile(std::shared_ptr<const ReadableFile> file, arrow::MemoryPool& pool)
      : file_(std::move(file)), pool_(pool) {}

  arrow::Result<int64_t> GetSize() override { return file_->GetSize(); }
  arrow::Result<int64_t> ReadAt(int64_t position, int64_t size, void* out) override {
    file_->ReadAt(position, {static_cast<uint8_t*>(out), static_cast<size_t>(size)});
    return size;
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t position, int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> buffer, arrow::AllocateBuffer(size, &pool_));
    ARROW_RETURN_NOT_OK(ReadAt(position, size, buffer->mutable_data()));
    return buffer;
  }
  // Parquet's reader never asks for bytes past the end, so no read is short.
  arrow::Result<int64_t> ReadAt(int64_t position, int64_t size, bool /*allow_short*/, void* out) override {
    return ReadAt(position, size, out);
  }
  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t position, int64_t size,
                                                       bool /*allow_short*/) override {
    return ReadAt(position, size);
  }

  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Status Seek(int64_t) override { return MakeNoPositionError(); }
  arrow::Result<int64_t> Tell() const override { return MakeNoPositionError(); }
  arrow::Result<int64_t> Read(int64_t, void*) override { return MakeNoPositionError(); }
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t) override { return MakeNoPositionError(); }

 private:
  static arrow::Status MakeNoPositionError() {
    return arrow::Status::NotImplemented("a shared file supports only positional reads");
  }

  std::shared_ptr<const ReadableFile> file_;
  arrow::MemoryPool& pool_;
};

// Returns whether, according to the footer, all pages of `chunk` use a small dictionary.
bool HasSmallDictionary(const parquet::ColumnChunkMetaData& chunk) {
  if (!chunk.has_dictionary_page() ||
      chunk.data_page_offset() - chunk.dictionary_page_offset() > kMaxSmallDictionaryBytes) {
    return false;
  }
  // Some writers omit the encoding statistics. Indices take a few bytes per row, and fallback text more.
  if (chunk.encoding_stats().empty()) return chunk.total_uncompressed_size() < 4 * chunk.num_values() + kKiB;
  return std::ranges::all_of(chunk.encoding_stats(), [](const parquet::PageEncodingStats& pages) {
    return pages.page_type == parquet::PageType::DICTIONARY_PAGE ||
           pages.encoding == parquet::Encoding::RLE_DICTIONARY ||
           pages.encoding == parquet::Encoding::PLAIN_DICTIONARY;
  });
}

int64_t ComputeBatchRowCount(const parquet::RowGroupMetaData& row_group, const std::vector<int>& columns) {
  int64_t bytes = 1;
  for (const int column : columns) {
    const auto chunk = row_group.ColumnChunk(column);
    const auto sizes = HasSmallDictionary(*chunk) ? nullptr : chunk->size_statistics();
    bytes += std::max({chunk->total_uncompressed_size(), 6 * chunk->num_values(),
                       sizes ? sizes->unencoded_byte_array_data_bytes.value_or(0) : 0});
  }
  // Each column of a batch also has a fixed overhead.
  const int64_t batch_bytes = std::clamp(32 * kKiB * std::ssize(columns), kBatchBytes / 2, 2 * kBatchBytes);
  return std::clamp<int64_t>(batch_bytes / (bytes / std::max<int64_t>(1, row_group.num_rows()) + 1), 1,
                             kMaxBatchRowCount);
}

// Each column's page is held three times: compressed, decompressed and, for a dictionary, decoded.
int64_t EstimatePageMemory(const parquet::RowGroupMetaData& row_group, const std::vector<int>& columns,
                           int64_t max_page_bytes) {
  int64_t bytes = 0;
  for (const int column : columns) {
    bytes += 3 * std::min(row_group.ColumnChunk(column)->total_uncompressed_size(), max_page_bytes);
  }
  return bytes;
}

}  // namespace

bool HasParquetMagic(const fs::path& path) {
  const std::unique_ptr<ReadableFile> file = OpenReadableFile(path);
  std::array<uint8_t, 4> magic{};
  if (file->GetSize() >= std::ssize(magic)) file->ReadAt(0, magic);
  return AsStringView(magic.data(), magic.size()) == "PAR1";
}

ParquetReader::ParquetReader(const fs::path& path, std::string name)
    : name_(std::move(name)), file_(OpenReadableFile(path)) {
  try {
    footer_reader_ =
        std::make_unique<FooterReader>(std::make_shared<PooledFile>(file_, *arrow::system_memory_pool()));
    file_schema_ = std::make_shared<FileSchema>(metadata(), parquet_schema(), MakeArrowProperties());
    for (int index = 0; file_schema_->has_range_index() && index < row_group_count(); ++index) {
      first_row_indices_.push_back(first_row_indices_.back() + GetRowGroup(index)->num_rows());
    }
    if (const auto entries = footer_entries(); entries && entries->Contains(kHivizeMetadataKey)) {
      hivize_metadata_ = ParseHivizeMetadata(GetMetadataValue(entries, kHivizeMetadataKey));
    }
  } catch (const Error& error) {
    Fail("{}: {}", name_, error.what());
  } catch (const std::exception& error) {
    Fail<CorruptFileError>("{} is truncated, corrupt or not Parquet: {}", name_, error.what());
  }
}

parquet::ReaderProperties ParquetReader::MakeReaderProperties(arrow::MemoryPool& pool) const {
  parquet::ReaderProperties properties(&pool);
  properties.enable_buffered_stream();
  properties.set_buffer_size(std::clamp<int64_t>(kMiB / (metadata().num_columns() + 1), kKiB, 16 * kKiB));
  properties.set_page_checksum_verification(true);
  return properties;
}

parquet::ArrowReaderProperties ParquetReader::MakeArrowProperties() const {
  parquet::ArrowReaderProperties properties(/*use_threads=*/false);
  properties.set_pre_buffer(false);
  properties.set_arrow_extensions_enabled(true);
  if (int96_as_microseconds_) properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
  return properties;
}

const SchemaPtr& ParquetReader::schema() const { return file_schema_->schema(); }

int ParquetReader::GetFieldIndex(int column) const {
  return parquet_schema().group_node()->FieldIndex(*parquet_schema().GetColumnRoot(column));
}

void ParquetReader::SetInt96Options(const Int96ReadOptions& options) {
  if (options == Int96ReadOptions()) return;
  int96_as_microseconds_ = options.as_microseconds;
  const parquet::SchemaDescriptor stored_schema = parquet_schema();
  footer_reader_->EditSchema(
      [options](parquet::SchemaDescriptor& schema) { options.RetypeOpaqueColumns(schema); });
  file_schema_ = std::make_shared<FileSchema>(metadata(), stored_schema, MakeArrowProperties());
}

std::unique_ptr<parquet::PageReader> ParquetReader::OpenPages(const RowGroupFooter& row_group, int column,
                                                              arrow::MemoryPool& pool) const {
  using parquet::ApplicationVersion;
  const auto chunk = row_group->ColumnChunk(column);
  // Arrow's reader works around the incorrect sizes and flags of early writers.
  const ApplicationVersion& writer_version = metadata().writer_version();
  if (chunk->compression() != parquet::Compression::SNAPPY || chunk->crypto_metadata() ||
      writer_version.VersionLt(ApplicationVersion::PARQUET_816_FIXED_VERSION()) ||
      writer_version.VersionLt(ApplicationVersion::PARQUET_CPP_10353_FIXED_VERSION())) {
    return OpenSlice(row_group, pool)->RowGroup(row_group.index)->GetColumnPageReader(column);
  }
  const int64_t dictionary_offset = chunk->has_dictionary_page() ? chunk->dictionary_page_offset() : 0;
  const int64_t start = dictionary_offset > 0 ? std::min(dictionary_offset, chunk->data_page_offset())
                                              : chunk->data_page_offset();
  parquet::ReaderProperties properties = MakeReaderProperties(pool);
  auto stream =
      properties.GetStream(std::make_shared<PooledFile>(file_, pool), start, chunk->total_compressed_size());
  return MakeSnappyPageReader(
      parquet::PageReader::Open(std::move(stream), chunk->num_values(), parquet::Compression::UNCOMPRESSED,
                                properties, *parquet_schema().Column(column)),
      pool);
}

std::unique_ptr<parquet::arrow::FileReader> ParquetReader::OpenArrowReader(const RowGroupFooter& row_group,
                                                                           int64_t batch_row_count,
                                                                           arrow::MemoryPool& pool) const {
  parquet::ArrowReaderProperties properties = MakeArrowProperties();
  properties.set_batch_size(batch_row_count);
  // Arrow's reader does not see a dictionary type that comes from the pandas entry.
  const parquet::schema::GroupNode& root = *parquet_schema().group_node();
  for (int index = 0; index < root.field_count(); ++index) {
    if (schema()->field(index)->type()->id() != arrow::Type::DICTIONARY) continue;
    properties.set_read_dictionary(parquet_schema().ColumnIndex(*root.field(index)), true);
  }
  return UnwrapResult(parquet::arrow::FileReader::Make(&pool, OpenSlice(row_group, pool), properties));
}

std::unique_ptr<parquet::ParquetFileReader> ParquetReader::OpenSlice(const RowGroupFooter& row_group,
                                                                     arrow::MemoryPool& pool) const {
  return parquet::ParquetFileReader::Open(std::make_shared<PooledFile>(file_, pool),
                                          MakeReaderProperties(pool), row_group.slice);
}

RowGroupFooter ParquetReader::GetRowGroup(int row_group) const try {
  return footer_reader_->GetRowGroup(row_group);
} catch (const parquet::ParquetException& error) {
  Fail<CorruptFileError>("{} is corrupt: {}", name_, error.what());
}

RowGroupRange ParquetReader::GetRowGroupRange(int row_group) const {
  return {row_group, 0, GetRowGroup(row_group)->num_rows()};
}

void ParquetReader::ReadBatches(RowGroupRange range, MemoryBudget& memory, const BatchSink& sink,
                                const std::vector<std::string>& projection) const {
  std::vector<int> columns;
  for (int column = 0; column < metadata().num_columns(); ++column) {
    const auto has_name = std::bind_front(EqualsIgnoringCase, parquet_schema().GetColumnRoot(column)->name());
    if (projection.empty() || std::ranges::any_of(projection, has_name)) columns.push_back(column);
  }
  // A batch needs at least one column to have a row count.
  if (columns.empty() && metadata().num_columns() > 0) columns = {0};
  const RowGroupFooter row_group = GetRowGroup(range.row_group);
  if (range.end < 0)
    Fail("{} is corrupt: row group {} has the row count {}", name_, range.row_group, range.end);
  assert(range.begin >= 0 && range.begin <= range.end && range.end <= row_group->num_rows());
  if (columns.empty() || range.begin == range.end) return;

  // The parsed footer slice is on the heap, at several times its serialized size. This reservation, which is
  // never touched, accounts for it in `memory`.
  const int64_t footer_bytes = 8 * int64_t{row_group.slice->size()};
  memory.RequireLimit(memory.bytes_allocated() + footer_bytes + kBatchBytes, name_ + ": the footer");
  Bytes footer_reservation(memory);
  footer_reservation.Reserve(footer_bytes);

  int64_t batch_row_count = ComputeBatchRowCount(*row_group.metadata, columns);
  std::optional<RowGroupReader> batches;
  while (true) {
    ThrowIfCancelled();
    std::shared_ptr<arrow::RecordBatch> batch;
    try {
      if (!batches) batches.emplace(*this, row_group, range, columns, batch_row_count, memory);
      batch = batches->NextBatch();
      if (batch && file_schema_->changes_values()) {
        const int64_t first_row_index =
            file_schema_->has_range_index() ? first_row_indices_[range.row_group] : 0;
        batch = file_schema_->ApplyToBatch(*batch, parquet_schema(), first_row_index + range.begin, memory);
      }
    } catch (const MemoryLimitExceeded& error) {
      // The footer gives only the average row size, so retry with smaller batches. A reader is unusable after
      // a failure and must be reopened.
      if (batch_row_count == 1) {
        memory.RequireLimit(
            EstimatePageMemory(*row_group.metadata, columns, memory.largest_rejected_bytes() + 2 * kMiB),
            name_ + ": a row or page");
        Fail<MemoryLimitExceeded>("{}: {}", name_, error.what());
      }
      batch_row_count = std::max<int64_t>(1, batch_row_count / 16);
      batches.reset();
      continue;
    } catch (const Error& error) {
      Fail("{}: {}", name_, error.what());
    }
    if (!batch) return;
    range.begin += batch->num_rows();
    sink(*batch);
  }
}

}  // namespace hivize
