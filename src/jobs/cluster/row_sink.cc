#include "jobs/cluster/row_sink.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <arrow/util/byte_size.h>

#include "core/base/bytes.h"
#include "core/base/string_util.h"
#include "core/format/csv/csv_writer.h"
#include "core/source/batch_source.h"

namespace hivize {

void CheckReadLimit(int64_t size_bytes, const ClusterAccess& access) {
  if (size_bytes <= access.read_limit_bytes) return;
  Fail("the result exceeds the read_limit of {}; select less data, or raise read_limit in hadoop.yml",
       FormatCount(access.read_limit_bytes, "byte", "bytes"));
}

RowSink ApplyReadLimit(const RowSink& sink, const ClusterAccess& access) {
  return {sink.on_schema, [on_batch = sink.on_batch, &access,
                           size_bytes = int64_t{0}](const arrow::RecordBatch& batch) mutable {
            ThrowIfCancelled();
            size_bytes += UnwrapResult(arrow::util::ReferencedBufferSize(batch));
            CheckReadLimit(size_bytes, access);
            on_batch(batch);
          }};
}

void ReadIntoSink(Source& source, const RowSink& sink) {
  sink.on_schema(source.schema());
  ReadInOrder(source, [&](const arrow::RecordBatch& batch) {
    ThrowIfCancelled();
    sink.on_batch(batch);
  });
}

int64_t WriteTsvRows(const RowFeed& feed, const File& file) {
  int64_t size_bytes = 0;
  int64_t row_count = 0;
  const auto append_text = [&](std::string_view text) {
    file.WriteAt(size_bytes, {AsBytes(text), text.size()});
    size_bytes += std::ssize(text);
  };
  const auto write_header = [&](const std::shared_ptr<arrow::Schema>& schema) {
    if (schema->num_fields() > 0) append_text(FormatCsvHeader(schema->field_names(), CsvStyle::kTsv));
  };
  const auto write_batch = [&](const arrow::RecordBatch& batch) {
    std::string text;
    AppendCsvRows(batch, CsvStyle::kTsv, text);
    append_text(text);
    row_count += batch.num_rows();
  };
  feed({write_header, write_batch});
  return row_count;
}

}  // namespace hivize
