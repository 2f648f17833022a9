#include <fmt/ranges.h>

#include <map>
#include <numeric>
#include <ranges>

#include "core/io/file.h"
#include "core/source/batch_source.h"
#include "core/types/to_text.h"
#include "jobs/cluster/cluster.h"
#include "support.h"

namespace hivize {
namespace {

using testing::ElementsAre;

class EmbeddedClusterTest : public testing::Test {
 protected:
  std::unique_ptr<Cluster> OpenCluster(ClusterAccess access = {.read_limit_bytes = kGiB}) const {
    return OpenEmbeddedCluster({.name = "local", .warehouse = directory_ / "warehouse"}, std::move(access));
  }

  // Returns the header and the rows of `source` as comma-separated lines.
  static std::vector<std::string> ReadLines(Cluster& cluster, const RowInput& source) {
    std::vector<std::string> lines;
    const auto on_schema = [&](const std::shared_ptr<arrow::Schema>& schema) {
      lines.push_back(fmt::to_string(fmt::join(schema->field_names(), ",")));
    };
    const auto on_batch = [&](const arrow::RecordBatch& batch) {
      std::vector<std::vector<std::string>> rows(batch.num_rows());
      for (const auto& column : batch.columns()) {
        const auto text = ToText(column);
        for (int64_t row = 0; row < batch.num_rows(); ++row) rows[row].push_back(text->GetString(row));
      }
      for (const auto& row : rows) lines.push_back(fmt::to_string(fmt::join(row, ",")));
    };
    cluster.ReadRows(source, {on_schema, on_batch});
    return lines;
  }

  static LocalRows MakeLocalRows(const std::shared_ptr<arrow::Table>& table) {
    return {"rows", true, [table] { return OpenTableSource("rows", table); }};
  }

  fs::path SaveDataset(const fs::path& name) const {
    fs::create_directories(directory_ / name);
    SaveParquet(*MakeTable({{"n", MakeInt64Array({7})}}), directory_ / name / "part-0.parquet");
    return directory_ / name;
  }

  TemporaryDirectory directory_;
};

TEST_F(EmbeddedClusterTest, StageOutputPreservesHeadersAndRowOrder) {
  std::vector<int64_t> numbers(50'000);
  std::iota(numbers.begin(), numbers.end(), 0);
  const auto cluster = OpenCluster();
  cluster->WriteTable(
      {.source = MakeLocalRows(MakeTable({{"n", MakeInt64Array(numbers)}})), .target = {"d", "t"}});
  const StageOutput output{{"mobilize", "out"}};
  ASSERT_TRUE(cluster->RunScript({"select n, -n as n, 'x' from d.t order by 2"}, output));

  std::vector<std::string> expected = {"n,n,_c2"};
  for (const int64_t n : numbers | std::views::reverse) expected.push_back(fmt::format("{},{},x", n, -n));
  EXPECT_EQ(ReadLines(*cluster, output), expected);
  EXPECT_THAT(ReadLines(*cluster, Script{"select min(n_2) m from mobilize.out"}), ElementsAre("m", "-49999"));
}

TEST_F(EmbeddedClusterTest, CastErrorInLastRowFailsTheWrite) {
  std::vector<std::string> texts(300'000, "1");
  texts.back() = "x";
  const auto cluster = OpenCluster();
  cluster->WriteTable(
      {.source = MakeLocalRows(MakeTable({{"s", MakeStringArray(texts)}})), .target = {"d", "t"}});
  const TableWrite write{
      .source = Script{"select s from d.t"}, .target = {"d", "u"}, .schema = {{"s", arrow::int32()}}};
  EXPECT_THAT([&] { cluster->WriteTable(write); }, FailsWith("data row 300000: 'x' in column 's'"));
  EXPECT_FALSE(cluster->DescribeTable({"d", "u"}));
}

TEST_F(EmbeddedClusterTest, EmptyQueryResultTruncatesTableButEmptyFileDoesNot) {
  const auto cluster = OpenCluster();
  cluster->WriteTable({.source = Script{"select 1 n"}, .target = {"d", "t"}});
  LocalRows empty_rows = MakeLocalRows(MakeTable({{"n", MakeInt64Array({})}}));
  cluster->WriteTable({.source = empty_rows, .target = {"d", "t"}});
  EXPECT_THAT(ReadLines(*cluster, TableName{"d", "t"}), ElementsAre("n", "1"));
  empty_rows.is_query_result = true;
  cluster->WriteTable({.source = empty_rows, .target = {"d", "t"}});
  EXPECT_THAT(ReadLines(*cluster, TableName{"d", "t"}), ElementsAre("n"));
}

TEST_F(EmbeddedClusterTest, ScriptWithoutResultIsRejectedBeforeItRuns) {
  const TableWrite write{.source = Script{"create table t (n int)"}, .target = {"d", "u"}};
  EXPECT_THAT([&] { OpenCluster()->WriteTable(write); }, FailsWith("returns no rows"));
  EXPECT_FALSE(OpenCluster()->DescribeTable({"default", "t"}));
}

TEST_F(EmbeddedClusterTest, RejectsAnotherUser) {
  EXPECT_THAT([&] { OpenCluster({.user = "other"}); }, FailsWith("cannot run as 'other'"));
}

TEST_F(EmbeddedClusterTest, EachPartitionHasTheRowsOfItsLastWrite) {
  int table_count = 0;
  const auto cluster = OpenCluster();
  const auto property = [&] {
    const TableName name = {"d", fmt::format("t{}", ++table_count)};
    std::map<std::string, std::vector<std::string>> model;
    int64_t serial = 0;
    for (int write_count = *rc::gen::inRange(1, 4); write_count > 0; --write_count) {
      const auto keys = *rc::gen::resize(4, rc::gen::nonEmpty(rc::gen::container<std::vector<std::string>>(
                                                rc::gen::element<std::string>("a", "b", "c"))));
      const bool drop = *rc::gen::inRange(0, 4) == 0;
      if (drop) model.clear();
      for (const std::string& key : keys) model.erase(key);
      std::vector<int64_t> values;
      for (const std::string& key : keys)
        model[key].push_back(fmt::format("{},{}", values.emplace_back(++serial), key));
      const LocalRows rows =
          MakeLocalRows(MakeTable({{"K", MakeStringArray(keys)}, {"v", MakeInt64Array(values)}}));
      cluster->WriteTable({.source = rows, .target = name, .partition_columns = {"k"}, .drop = drop});
    }
    std::vector<std::string> expected = {"v,k"};
    for (const auto& [key, lines] : model) expected.insert(expected.end(), lines.begin(), lines.end());
    RC_ASSERT(ReadLines(*cluster, name) == expected);
  };
  EXPECT_TRUE(rc::check(property));
}

TEST_F(EmbeddedClusterTest, HdfsPathCannotEscapeItsRoot) {
  EXPECT_THAT([&] { OpenCluster()->WriteFile(Script{"select 1"}, {"/a/../../x"}); },
              FailsWith("above the root"));
  EXPECT_THAT([&] { OpenCluster()->ReadTextFile({"/../.lock"}); }, FailsWith("above the root"));
  EXPECT_THAT([&] { OpenCluster()->WriteFile(Script{"select 1"}, {"/.x.hivize/journal"}); },
              FailsWith("is reserved"));
  OpenCluster()->WriteFile(Script{"select 1 n"}, {"/a/../b/x"});
  EXPECT_EQ(ReadWholeFile(directory_ / "warehouse/_hdfs/b/x"), "n\n1\n");
  EXPECT_THAT([&] { OpenCluster({.read_limit_bytes = 3})->ReadTextFile({"/b/x"}); }, FailsWith("read_limit"));
}

class ConfinedClusterTest : public EmbeddedClusterTest {
 protected:
  std::unique_ptr<Cluster> OpenConfinedCluster() const {
    return OpenCluster(
        {.read_limit_bytes = kGiB, .readable_files = ReadAccessPolicy{{directory_ / "shared"}}});
  }

  static Script BuildAttachScript(const fs::path& location) {
    return {fmt::format("create external table t location '{}'; select * from t", location.string())};
  }
};

TEST_F(ConfinedClusterTest, ReadsDatasetInFileRoots) {
  EXPECT_THAT(ReadLines(*OpenConfinedCluster(), BuildAttachScript(SaveDataset("shared/hive"))),
              ElementsAre("n", "7"));
}

TEST_F(ConfinedClusterTest, DoesNotReplayJournalInFileRoots) {
  const fs::path dataset = SaveDataset("shared/hive");
  fs::create_directory(directory_ / "shared/.hive.hivize");
  WriteFileDurably(directory_ / "shared/.hive.hivize/journal", "");
  EXPECT_THAT([&] { ReadLines(*OpenConfinedCluster(), BuildAttachScript(dataset)); },
              FailsWith("incomplete commit"));
}

TEST_F(ConfinedClusterTest, RejectsLocationOutsideFileRoots) {
  const fs::path hidden = SaveDataset("shared-not/hive");
  fs::create_directories(directory_ / "shared/files");
  fs::create_directories(directory_ / "shared/keys");
  fs::create_symlink(hidden, directory_ / "shared/link");
  fs::create_symlink(hidden, directory_ / "shared/keys/k=1");
  fs::create_symlink(hidden / "part-0.parquet", directory_ / "shared/files/part-0.parquet");
  for (const char* location : {"shared-not/hive", "shared/../shared-not/hive", "shared/link", "shared/keys",
                               "shared/files", "shared-not/absent"}) {
    EXPECT_THAT([&] { ReadLines(*OpenConfinedCluster(), BuildAttachScript(directory_ / location)); },
                FailsWith("file_roots"))
        << location;
  }
  EXPECT_THAT([&] { ReadLines(*OpenConfinedCluster(), BuildAttachScript("shared")); }, FailsWith("absolute"));
}

TEST_F(ConfinedClusterTest, RejectsExistingExternalTableOutsideFileRoots) {
  ReadLines(*OpenCluster(), BuildAttachScript(SaveDataset("private")));
  ReadLines(*OpenCluster(), Script{"create view v as select * from t"});
  for (const RowInput& source : {RowInput(Script{"select * from t"}), RowInput(TableName{"default", "t"}),
                                 RowInput(TableName{"default", "v"})}) {
    EXPECT_THAT([&] { ReadLines(*OpenConfinedCluster(), source); }, FailsWith("file_roots"));
  }
}

TEST_F(ConfinedClusterTest, SymlinksCannotRedirectWritesOutOfWarehouse) {
  ReadLines(*OpenCluster(), Script{"create table t (n bigint) partitioned by (k int)"});
  const fs::path shared = SaveDataset("shared");
  for (const char* link : {"_hdfs", "linked.db", "default.db/u", "default.db/t/k=1"}) {
    fs::create_symlink(shared, directory_ / "warehouse" / link);
  }
  EXPECT_THAT([&] { OpenConfinedCluster()->WriteFile(Script{"select 1"}, {"/x"}); },
              FailsWith("may not write"));
  for (const char* statement :
       {"create table linked.t (n int)", "insert into t values (1, 1)", "drop database linked"}) {
    EXPECT_THAT([&] { ReadLines(*OpenConfinedCluster(), Script{statement}); }, FailsWith("may not write"))
        << statement;
  }
  EXPECT_THAT([&] { ReadLines(*OpenConfinedCluster(), Script{"create table u (n int)"}); },
              FailsWith("is a symbolic link"));
  ReadLines(*OpenConfinedCluster(), Script{"drop table t"});
  EXPECT_EQ(std::distance(fs::directory_iterator(shared), {}), 1);
}

}  // namespace
}  // namespace hivize
