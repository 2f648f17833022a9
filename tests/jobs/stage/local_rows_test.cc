#include "jobs/stage/local_rows.h"

#include "core/types/type_coercion.h"
#include "support.h"

namespace hivize {
namespace {

// Delivers one column "a", with each of `batches` as a separate batch.
RowFeed MakeSingleColumnFeed(std::vector<ArrayPtr> batches) {
  return [batches = std::move(batches)](const RowSink& sink) {
    const SchemaPtr schema = arrow::schema({arrow::field("a", arrow::utf8())});
    sink.on_schema(schema);
    for (const ArrayPtr& array : batches)
      sink.on_batch(*arrow::RecordBatch::Make(schema, array->length(), {array}));
  };
}

TEST(CollectGrid, ConcatenatesBatchesUpToMaxCells) {
  const RowFeed feed = MakeSingleColumnFeed({MakeStringArray({"x", "y"}), MakeStringArray({"z"})});
  const std::vector<GridRow> expected = {{Cell{"a"}}, {Cell{"x"}}, {Cell{"y"}}, {Cell{"z"}}};
  EXPECT_EQ(CollectGrid(feed, 4).rows, expected);
  EXPECT_THAT([&] { CollectGrid(feed, 3); }, FailsWith("max_cells"));
}

TEST(CollectGrid, NamesTheCellWithInvalidUtf8) {
  const RowFeed feed = MakeSingleColumnFeed({MakeStringArray({"x", "y"}), MakeStringArray({"\xFF"})});
  EXPECT_THAT([&] { CollectGrid(feed, 100); }, FailsWith("cell A4 of column 'a'"));
}

}  // namespace
}  // namespace hivize
