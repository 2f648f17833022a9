#include "core/format/parquet/writer/parquet_writer.h"

#include <arrow/chunked_array.h>
#include <parquet/arrow/reader.h>

#include <numeric>

#include "core/format/parquet/writer/row_group_encoder.h"
#include "support.h"

namespace hivize {
namespace {

// The footer entries are spilled about once for every 1,000 column chunks.
TEST(ParquetWriter, SpilledFooterHasEveryRowGroup) {
  std::vector<int64_t> values(2500);
  std::iota(values.begin(), values.end(), 0);
  const TemporaryDirectory directory;
  const fs::path path = directory.path() / "output.parquet";
  const WriterConfig config(arrow::schema({arrow::field("value", arrow::int64())}), {}, {});
  RowGroupEncoder encoder(config, *arrow::system_memory_pool());
  ParquetWriter writer(CreateWritableFile(path), config, directory.path());
  for (const int64_t value : values) {
    encoder.AddPage({MakeArrayWith<arrow::Int64Builder, int64_t>({value})->data()});
    writer.AppendRowGroup(encoder.FinishRowGroup());
  }
  const int64_t size_bytes = writer.Close();
  EXPECT_EQ(size_bytes, fs::file_size(path));

  const auto reader = UnwrapResult(parquet::arrow::FileReader::Make(
      arrow::system_memory_pool(), parquet::ParquetFileReader::OpenFile(path.string())));
  EXPECT_EQ(reader->num_row_groups(), std::ssize(values));
  EXPECT_EQ(reader->parquet_reader()->metadata()->num_rows(), std::ssize(values));
  std::shared_ptr<arrow::ChunkedArray> column;
  CheckStatus(reader->ReadColumn(0, &column));
  EXPECT_TRUE(column->Equals(arrow::ChunkedArray(MakeArrayWith<arrow::Int64Builder>(values))));
}

}  // namespace
}  // namespace hivize
