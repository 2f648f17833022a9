#include "jobs/cluster/remote/parquet_transfer.h"

#include <arrow/array/array_binary.h>
#include <arrow/compute/cast.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <parquet/arrow/writer.h>

#include "core/base/bytes.h"
#include "core/format/parquet/reader/parquet_source.h"
#include "core/source/batch_source.h"
#include "core/types/to_text.h"
#include "jobs/cluster/row_sink.h"

namespace hivize {

std::string GetTransferType(const std::string& type) {
  return type == "timestamp" || type.starts_with("varchar") || type.starts_with("char") ? "string" : type;
}

void WriteTransferFile(CastSource& source, const File& file) try {
  constexpr int64_t kRowGroupBytes = 64 * kMiB;
  arrow::FieldVector fields;
  for (const auto& field : source.schema()->fields()) {
    const bool is_timestamp = field->type()->id() == arrow::Type::TIMESTAMP;
    fields.push_back(
        arrow::field(GetIndexedColumnName(fields.size()), is_timestamp ? arrow::utf8() : field->type()));
  }
  const SchemaPtr schema = arrow::schema(fields);
  const auto stream = UnwrapResult(arrow::io::FileOutputStream::Open(GetDescriptorPath(file.descriptor())));
  // Hive reads only INT96 timestamps.
  const auto writer = UnwrapResult(parquet::arrow::FileWriter::Open(
      *schema, arrow::default_memory_pool(), stream,
      parquet::WriterProperties::Builder().compression(parquet::Compression::SNAPPY)->build(),
      parquet::ArrowWriterProperties::Builder().enable_deprecated_int96_timestamps()->build()));
  int64_t row_group_bytes = 0;
  ReadInOrder(source, [&](const arrow::RecordBatch& batch) {
    ThrowIfCancelled();
    arrow::ArrayVector arrays;
    for (const ArrayPtr& values : batch.columns()) {
      const TypePtr& type = fields[arrays.size()]->type();
      const bool is_timestamp = values->type_id() == arrow::Type::TIMESTAMP;
      arrays.push_back(is_timestamp ? ToText(values) : UnwrapResult(arrow::compute::Cast(*values, type)));
    }
    if (row_group_bytes > kRowGroupBytes) {
      CheckStatus(writer->NewBufferedRowGroup());
      row_group_bytes = 0;
    }
    row_group_bytes += arrow::util::TotalBufferSize(batch);
    CheckStatus(writer->WriteRecordBatch(*arrow::RecordBatch::Make(schema, batch.num_rows(), arrays)));
  });
  CheckStatus(writer->Close());
  CheckStatus(stream->Close());
} catch (const CastError&) {
  source.ThrowFirstCastError();
  throw;
}

void FetchTransferFiles(const Gateway& gateway, const std::string& directory,
                        const std::vector<Column>& columns, const RowSink& sink) {
  const Hdfs hdfs(gateway);
  const std::vector<Hdfs::Entry> files = hdfs.ListDataFiles(directory);
  // Rejects most oversized results before the download: a file is at most its rows plus its footer.
  int64_t min_bytes = 0;
  for (const Hdfs::Entry& file : files) min_bytes += file.size_bytes / 2 - 8 * kKiB * std::ssize(columns);
  CheckReadLimit(min_bytes, gateway.access());

  const std::vector<ColumnSpec> specs = ToColumnSpecs(columns);
  const SchemaPtr schema = ToArrowSchema(specs);
  const RowSink limited_sink = ApplyReadLimit(sink, gateway.access());
  limited_sink.on_schema(schema);
  const auto emit_batch = [&](const arrow::RecordBatch& batch) {
    arrow::ArrayVector arrays;
    for (size_t i = 0; i < specs.size(); ++i)
      arrays.push_back(StrictCast(batch.column(i), specs[i], *arrow::default_memory_pool()));
    limited_sink.on_batch(*arrow::RecordBatch::Make(schema, batch.num_rows(), arrays));
  };

  auto file = files.begin();
  File copy = File::CreateTemporary(fs::temp_directory_path());
  int64_t copied_bytes = 0;
  hdfs.StreamOutput(hdfs.BuildCatCommand(files), [&](std::string_view bytes) {
    while (!bytes.empty()) {
      if (file == files.end())
        Fail("hadoop fs returned more bytes than the listed size of the files in {}", directory);
      const std::string_view part = bytes.substr(0, file->size_bytes - copied_bytes);
      copy.WriteAt(copied_bytes, {AsBytes(part), part.size()});
      bytes.remove_prefix(part.size());
      copied_bytes += part.size();
      if (copied_bytes < file->size_bytes) continue;
      ReadInOrder(*OpenParquetSource({{GetDescriptorPath(copy.descriptor()), file++->path}}), emit_batch);
      copy = File::CreateTemporary(fs::temp_directory_path());
      copied_bytes = 0;
    }
    return true;
  });
  if (file != files.end()) Fail("hadoop fs returned fewer bytes than the listed size of {}", file->path);
}

}  // namespace hivize
