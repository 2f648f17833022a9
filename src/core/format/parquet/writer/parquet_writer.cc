#include "core/format/parquet/writer/parquet_writer.h"

#include <algorithm>
#include <array>
#include <string>

#include "core/base/bytes.h"
#include "core/base/memory_budget.h"
#include "core/base/string_util.h"
#include "core/format/parquet/encodings.h"
#include "core/format/parquet/footer_layout.h"

namespace hivize {
namespace {

FooterLayout ScanSerializedFooter(std::string_view footer) {
  return ScanFooterLayout(std::ssize(footer), [&](int64_t offset, std::span<uint8_t> out) {
    std::copy_n(AsBytes(footer) + offset, out.size(), out.data());
  });
}

}  // namespace

ParquetWriter::ParquetWriter(std::unique_ptr<WritableFile> file, const WriterConfig& config,
                             fs::path spill_directory)
    : file_(std::move(file)),
      config_(config),
      spill_directory_(std::move(spill_directory)),
      builder_(parquet::FileMetaDataBuilder::Make(config.descriptor.get(), config.properties)) {
  Write("PAR1");
}

void ParquetWriter::Write(std::span<const uint8_t> bytes) {
  file_->Append(bytes);
  written_bytes_ += std::ssize(bytes);
}

void ParquetWriter::Write(std::string_view bytes) { Write(std::span(AsBytes(bytes), bytes.size())); }

void ParquetWriter::AppendRowGroup(const EncodedRowGroup& row_group) {
  assert(std::ssize(row_group.chunks) == config_.descriptor->num_columns());
  if (builder_bytes_ > kMiB) SpillFooterEntries();
  parquet::RowGroupMetaDataBuilder* const group_metadata = builder_->AppendRowGroup();
  group_metadata->set_num_rows(row_group.row_count);
  int64_t uncompressed_bytes = 0;
  for (const EncodedColumnChunk& chunk : row_group.chunks) {
    const int64_t offset = written_bytes_;
    Write(chunk.dictionary_page.span());
    Write(chunk.data_pages.span());
    const bool has_dictionary = !chunk.dictionary_page.empty();
    parquet::ColumnChunkMetaDataBuilder* const column = group_metadata->NextColumnChunk();
    if (chunk.statistics.is_set() && column->descr()->sort_order() != parquet::SortOrder::UNKNOWN) {
      column->SetStatistics(chunk.statistics);
    }
    column->Finish(chunk.value_count, has_dictionary ? offset : 0, /*index_page_offset=*/-1,
                   offset + chunk.dictionary_page.size(), chunk.size_bytes(), chunk.uncompressed_bytes,
                   has_dictionary, /*dictionary_fallback=*/false, chunk.dictionary_page_counts,
                   chunk.data_page_counts);
    uncompressed_bytes += chunk.uncompressed_bytes;
    builder_bytes_ += kKiB + std::ssize(chunk.statistics.min()) + std::ssize(chunk.statistics.max());
  }
  group_metadata->Finish(uncompressed_bytes);
  row_count_ += row_group.row_count;
  ++row_group_count_;
  file_->StartWriteback();
}

void ParquetWriter::SpillFooterEntries() {
  const std::string footer = builder_->Finish()->SerializeToString();
  const std::vector<int64_t> offsets = ScanSerializedFooter(footer).row_group_offsets;
  if (!spill_file_) spill_file_ = File::CreateTemporary(spill_directory_);
  spill_file_->WriteAt(spilled_bytes_, {AsBytes(footer) + offsets.front(), AsBytes(footer) + offsets.back()});
  spilled_bytes_ += offsets.back() - offsets.front();
  builder_ = parquet::FileMetaDataBuilder::Make(config_.descriptor.get(), config_.properties);
  builder_bytes_ = 0;
}

// Writes `footer`, which has only the last row groups, with the spilled ones first and with corrected counts.
void ParquetWriter::WriteSpilledFooter(std::string_view footer) {
  const FooterLayout layout = ScanSerializedFooter(footer);
  const std::string_view tail = footer.substr(layout.row_group_offsets.front());
  Bytes part(*arrow::system_memory_pool());
  part.Append(footer.data(), layout.row_count_begin);
  EncodeZigZag(row_count_, part);
  part.Append(&footer[layout.row_count_end], layout.list_begin - layout.row_count_end);
  AppendRowGroupListHeader(row_group_count_, part);
  if (const int64_t size = part.size() + spilled_bytes_ + std::ssize(tail); size > INT32_MAX) {
    Fail("the footer of an output file would take {}, and the limit is 2 GiB; set [[max_rows_per_file]]",
         FormatBytes(size));
  }
  Write(part.span());
  for (int64_t offset = 0; offset < spilled_bytes_; offset += part.size()) {
    part.Resize(std::min(spilled_bytes_ - offset, kMiB));
    spill_file_->ReadAt(offset, part.span());
    Write(part.span());
  }
  spill_file_.reset();
  Write(tail);
}

int64_t ParquetWriter::Close() {
  const int64_t footer_offset = written_bytes_;
  const std::string footer = builder_->Finish(config_.footer_entries)->SerializeToString();
  spill_file_ ? WriteSpilledFooter(footer) : Write(footer);
  Write(std::bit_cast<std::array<uint8_t, 4>>(static_cast<uint32_t>(written_bytes_ - footer_offset)));
  Write("PAR1");
  file_->Close();
  return written_bytes_;
}

}  // namespace hivize
