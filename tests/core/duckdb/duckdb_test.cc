#include "core/duckdb/duckdb.h"

#include <arrow/scalar.h>
#include <arrow/table.h>
#include <gmock/gmock.h>

#include <thread>

#include "core/base/cancellation.h"
#include "core/base/memory_budget.h"
#include "support.h"

namespace hivize {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

std::string GetFirstCell(const std::shared_ptr<arrow::Table>& table) {
  return UnwrapResult(table->column(0)->GetScalar(0))->ToString();
}

TEST(DuckDb, BindsParametersAsValues) {
  DuckDb db(1, 64 * kMiB);
  EXPECT_EQ(GetFirstCell(db.RunQuery("SELECT ? || ?", {"it's", "; --"})), "it's; --");
}

TEST(DuckDb, ReturnsAllRows) {
  EXPECT_EQ(DuckDb(1, 64 * kMiB).RunQuery("FROM range(10000)")->num_rows(), 10000);
}

TEST(DuckDb, StaysUsableAfterAnError) {
  DuckDb db(1, 64 * kMiB);
  EXPECT_THAT([&] { db.RunQuery("FROM nowhere"); }, ThrowsMessage<SqlError>(HasSubstr("nowhere")));
  EXPECT_EQ(GetFirstCell(db.RunQuery("SELECT 7")), "7");
}

TEST(DuckDb, DisablesExtensionsAndSpillingByDefault) {
  DuckDb db(1, 64 * kMiB);
  const auto get_setting = [&](const char* name) {
    return GetFirstCell(db.RunQuery("SELECT value FROM duckdb_settings() WHERE name = ?", {name}));
  };
  EXPECT_EQ(get_setting("autoinstall_known_extensions"), "false");
  EXPECT_EQ(get_setting("autoload_known_extensions"), "false");
  EXPECT_EQ(get_setting("temp_directory"), "");
  EXPECT_EQ(get_setting("threads"), "1");
}

TEST(DuckDb, DoesNotAnswerFromTruncatedStatistics) {
  DuckDb db(1, 64 * kMiB);
  db.RunQuery("CREATE TABLE dates AS SELECT unnest(['2024-01-05', '2024-03-17']) AS s");
  const TemporaryDirectory directory;
  const std::string path = QuoteSqlString((directory / "dates.parquet").string());
  db.RunQuery("COPY dates TO " + path);
  EXPECT_EQ(GetFirstCell(db.RunQuery("SELECT max(s) FROM " + path)), "2024-03-17");
}

TEST(DuckDb, ThrowsForErrorInMiddleOfStream) {
  DuckDb db(1, 64 * kMiB);
  const RowStream rows =
      db.StreamQuery("SELECT CASE WHEN range < 3000000 THEN 1 ELSE error('late') END FROM range(4000000)");
  EXPECT_GT(rows.read_next_batch()->num_rows(), 0);
  EXPECT_THAT(
      [&] {
        while (rows.read_next_batch()) continue;
      },
      ThrowsMessage<SqlError>(HasSubstr("late")));
}

TEST(DuckDb, CancelsQueryAtTimeout) {
  const CancellationScope cancellation(/*timeout_seconds=*/1.0);
  DuckDb db(1, 64 * kMiB);
  EXPECT_THAT([&] { db.RunQuery("SELECT sum(hash(range)) FROM range(1e13::BIGINT)"); }, FailsWith("timeout"));
}

TEST(DuckDb, CancelsQueryThroughStopToken) {
  const std::stop_source stop_source;
  const CancellationScope cancellation(stop_source.get_token());
  DuckDb db(1, 64 * kMiB);
  const std::jthread stopper([source = stop_source]() mutable {
    SleepFor(std::chrono::milliseconds(200));
    source.request_stop();
  });
  EXPECT_THAT([&] { db.RunQuery("SELECT sum(hash(range)) FROM range(1e13::BIGINT)"); },
              FailsWith("cancelled"));
}

TEST(DuckDb, RestrictedConnectionAccessesOnlySpillAndAllowedDirectories) {
  const TemporaryDirectory directory;
  for (const char* name : {"in", "inside"}) {
    fs::create_directory(directory / name);
    SaveParquet(*MakeTable({{"n", MakeInt64Array({7})}}), directory / name / "[a]*");
  }
  DuckDb db(1, 64 * kMiB, directory / "spill");
  db.RestrictFileAccess({directory / "in"});
  const auto read = [&](const char* path) {
    return db.RunQuery("FROM read_parquet(" + FormatSqlFileList({directory / path}) + ")");
  };
  EXPECT_EQ(GetFirstCell(read("in/[a]*")), "7");
  EXPECT_THAT([&] { read("inside/[a]*"); }, FailsWith("Permission"));
  EXPECT_THAT([&] { read("in/../inside/[a]*"); }, FailsWith("Permission"));
  EXPECT_THAT([&] { db.RunQuery("SET enable_external_access = true"); }, FailsWith("locked"));
  db.RunQuery("CREATE TABLE big AS SELECT hash(range) FROM range(10000000)");
  EXPECT_FALSE(fs::is_empty(directory / "spill"));
}

TEST(DuckDb, QuotedIdentifiersAndStringsRoundTrip) {
  DuckDb db(1, 64 * kMiB);
  const std::string name = R"(a"'; --\)";
  const auto result = db.RunQuery(
      fmt::format("SELECT {} AS {}", QuoteSqlString(name + '\0' + name), QuoteSqlIdentifier(name)));
  EXPECT_EQ(result->field(0)->name(), name);
  EXPECT_EQ(GetFirstCell(result), name + '\0' + name);
}

}  // namespace
}  // namespace hivize
