// The input is a delimited text file. It may be rejected, but what is read from it must be consistent.

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>

#include "core/base/bytes.h"
#include "core/format/csv/csv_source.h"
#include "core/io/file.h"
#include "fuzz/require.h"

namespace hivize {
namespace {

void CheckTextFile(std::string_view text) try {
  const File file = File::CreateInMemory(text);
  MemoryBudget memory(64 * kMiB);
  const std::unique_ptr<Source> source = OpenCsvSource({{file.path(), "input.csv"}}, {});
  source->InferSchemaFromAllRows(/*threads=*/1, memory.limit_bytes());
  const std::shared_ptr<arrow::Schema> schema = source->schema();
  Require(schema->HasDistinctFieldNames(), "columns have distinct names");
  int64_t row_count = 0;
  source->Rewind();
  while (const std::optional<Split> split = source->NextSplit(memory)) {
    split->read([&](const arrow::RecordBatch& batch) {
      Require(batch.ValidateFull().ok(), "batches are valid Arrow data");
      Require(schema->CanReferenceFieldsByNames(batch.schema()->field_names()).ok(),
              "batches have the source's columns");
      row_count += batch.num_rows();
    });
  }
  const int64_t line_count = std::ranges::count_if(text, [](char c) { return c == '\n' || c == '\r'; }) + 1;
  const bool may_be_compressed = !text.empty() && std::string_view(
                                                      "\x1f\x28\x04"
                                                      "B")
                                                      .contains(text[0]);
  Require(may_be_compressed || row_count <= line_count, "no line counts twice");
} catch (const InferredSchemaMismatch&) {
  Require(false, "types inferred from all rows fit all rows");
} catch (const Error& error) {
  Require(std::string_view(error.what()).contains("input.csv"), "errors name the file");
}

}  // namespace
}  // namespace hivize

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hivize::CheckTextFile(hivize::AsStringView(data, size));
  return 0;
}
