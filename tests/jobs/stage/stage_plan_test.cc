#include "jobs/stage/stage_plan.h"

#include "core/base/word_matching.h"
#include "core/io/file.h"
#include "jobs/stage/access_checks.h"
#include "support.h"

namespace hivize {
namespace {

using testing::ElementsAre;

class StagePlanTest : public testing::Test {
 protected:
  StagePlanTest() { fs::create_directories(home_); }

  void EnterRunner() {
    job_.runner_key = home_ / "runner";
    job_.default_workbook = "runner";
  }

  StagePlan MakePlan(const std::string& text) const { return PlanStage(ParseStage(text), job_); }
  auto DeferPlan(const std::string& text) const {
    return [this, text] { MakePlan(text); };
  }

  std::vector<std::string> GetCandidates(const std::string& source) const {
    std::vector<std::string> candidates;
    for (const StagePath& path : MakePlan("hive.write target:a/b, source:'" + source + "'").source) {
      candidates.push_back(FormatPath(path));
    }
    return candidates;
  }

  std::string MakeFileUrl(const std::string& name) const { return "file://" + (home_ / name).string(); }

  TemporaryDirectory scratch_;
  fs::path home_ = ResolveRealPath(scratch_ / "home");
  Config config_{.clusters = {{.name = "local", .warehouse = home_ / "warehouse"},
                              {.name = "far-1", .exec_path = "hive"},
                              {.name = "files"}}};

  JobContext job_{.config = config_, .base_directory = home_, .job_name = "daily"};
};

TEST_F(StagePlanTest, SourceWithSchemeHasOneCandidate) {
  EnterRunner();
  const std::string url = "https://docs.google.com/spreadsheets/d/1a/edit#gid=0";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"hive://Shop.Sales", "hive://local/shop/sales"},
      {"HIVE://far-1/shop/sales/", "hive://far-1/shop/sales"},
      {"hive://far-1.shop.sales", "hive://far-1/shop/sales"},
      {"hive://local/sales", "hive://local/local/sales"},
      {"hdfs://user/a", "hdfs://local/user/a"},
      {"hdfs://far-1/user//./a", "hdfs://far-1/user/a"},
      {"hdfs:///far-1/a", "hdfs://local/far-1/a"},
      {"gsheet://in", "gsheet://runner/in"},
      {"gsheet:///in/out", "gsheet://runner/in/out"},
      {"gsheet://" + url + "/in", "gsheet://" + url + "/in"},
      {url + "/in", "gsheet://" + url + "/in"},
      {"file://a/b.csv", MakeFileUrl("a/b.csv")},
  };
  for (const auto& [text, expected] : cases) EXPECT_THAT(GetCandidates(text), ElementsAre(expected));
  EXPECT_THAT([&] { GetCandidates(url); }, FailsWith("lacks the name of a tab"));
}

TEST_F(StagePlanTest, SourceWithoutSchemeHasSeveralCandidates) {
  EXPECT_THAT(GetCandidates("a/b"), ElementsAre("hive://local/a/b", "gsheet://a/b", MakeFileUrl("a/b")));
  EXPECT_THAT(GetCandidates("a.csv"), ElementsAre("hive://local/a/csv", MakeFileUrl("a.csv")));
  EXPECT_THAT(GetCandidates("a.HQL"), ElementsAre(MakeFileUrl("a.HQL")));
  EXPECT_THAT(GetCandidates("/a/b"), ElementsAre("file:///a/b"));
  EnterRunner();
  EXPECT_THAT(GetCandidates("a.in"), ElementsAre("hive://local/a/in", "gsheet://runner/a.in"));
  EXPECT_THAT(GetCandidates("My book/a.in"), ElementsAre("gsheet://My book/a.in"));
  EXPECT_THAT([&] { GetCandidates("/a/b"); }, FailsWith("needs file://"));
}

TEST_F(StagePlanTest, StageTypeDeterminesTheTargetKind) {
  const auto table =
      std::get<TablePath>(MakePlan("hive.write source:s, target:far-1/db/t/date/Product").target);
  EXPECT_EQ(FormatPath(table), "hive://far-1/db/t");
  EXPECT_THAT(table.partitions, ElementsAre("date", "Product"));
  EXPECT_EQ(FormatPath(MakePlan("hdfs.write source:s, target:db/t, cluster:far-1").target),
            "hdfs://far-1/db/t");
  EXPECT_EQ(FormatPath(MakePlan("gsheet.write source:s, target:db/t").target), "gsheet://db/t");
}

TEST_F(StagePlanTest, RejectsInvalidStages) {
  job_.outputs = {""};
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"hive.run hql:x, cluster:far1", "did you mean 'far-1'?"},
      {"hive.run hql:x, cluster:files", "no tables"},
      {"hive.run hql:select @day", "@day has no value"},
      {"hive.run hql:-- nothing", "no statement"},
      {"hive.run source:hive://a/b", "not a tab or file"},
      {"hive.run source:stage1", "not a tab or file"},
      {"hive.write source:stage2, target:a/b", "does not come before"},
      {"hive.write source:stage99999999999, target:a/b", "does not come before"},
      {"hive.write hql:drop table a, target:a/b", "must end in a query"},
      {"hive.write source:s, target:sales", "db/table"},
      {"hive.write source:s, target:a/b c", "db/table"},
      {"hive.write source:s, target:hdfs://a/b", "must be a table"},
      {"hive.write source:s, target:a/b/c, partitions:d", "only one of them"},
      {"hive.write source:hive://a/b/c, target:a/b", "without partitions"},
      {"hive.write source:hfds://a, target:a/b", "did you mean 'hdfs'?"},
      {"hdfs.write source:s, target:a/../../b", "cannot be part"},
      {"hdfs.write source:s, target:hdfs://host:8020/a", "cannot be part"},
      {"hdfs.write source:s, target:hdfs://far-1", "lacks the name of a file"},
      {"gsheet.write source:s, target:out", "requires a workbook"},
      {"gsheet.write source:s, target:'other/ Jobs'", "jobs tab"},
  };
  for (const auto& [text, message] : cases) EXPECT_THAT(DeferPlan(text), FailsWith(message)) << text;
}

TEST_F(StagePlanTest, OutputPathRoundTrips) {
  const PathParser paths(job_, config_.clusters[0]);
  for (const std::string stage :
       {"hive.run hql:x", "hive.write hql:select 1, target:far-1/local/t",
        "hdfs.write source:s, target:/local/a", "gsheet.write source:s, target:b/t"}) {
    job_.outputs = {FormatPath(MakePlan(stage + ", cluster:far-1").target)};
    EXPECT_EQ(FormatPath(paths.ParseStageOutput(1)), job_.outputs[0]);
  }
  job_.outputs = {"hive://gone/db/t"};
  EXPECT_THAT([&] { paths.ParseStageOutput(1); }, FailsWith("unknown cluster 'gone'"));
}

TEST_F(StagePlanTest, RunnerReadsOnlyVisibleFilesUnderItsRoots) {
  EnterRunner();
  config_.file_roots = {ResolveRealPath(scratch_ / "exports")};
  config_.secret_paths = {home_ / "config", home_ / "key.json"};
  fs::create_directories(scratch_ / "private");
  fs::create_directory_symlink(scratch_ / "private", home_ / "link");
  for (const std::string path : {"a.csv", "runner/../a.csv", "../exports/a.csv"}) {
    EXPECT_THAT(GetCandidates("file://" + path), ElementsAre(MakeFileUrl(path)));
  }
  for (const std::string path :
       {"../private/a.csv", "../home2/a.csv", "link/a.csv", ".ssh/id", "config/hive.yml", "key.json"}) {
    for (const std::string stage :
         {"hive.run source:", "hive.write target:a/b, source:", "hive.write target:a/b, source:s, schema:"}) {
      EXPECT_THAT(DeferPlan(fmt::format("{}file://{}", stage, path)), FailsWith("a Runner may not read"))
          << path;
    }
  }
  job_.base_directory.clear();
  EXPECT_THAT([&] { GetCandidates("file://a.csv"); }, FailsWith("has no base directory"));
  EXPECT_THAT([&] { GetCandidates(MakeFileUrl("a.csv")); }, FailsWith("may not read"));
}

TEST_F(StagePlanTest, RunnerCannotRunShellCommandsOnARemoteCluster) {
  const std::string stage = "hive.run hql:'select 1; @more', params:{more:'!true'}, cluster:far-1";
  EXPECT_NO_THROW(MakePlan(stage));
  EnterRunner();
  EXPECT_THAT(DeferPlan(stage), FailsWith("may not use"));
}

TEST(AccessChecks, OnlySudoersSwitchUserAndNeverToRoot) {
  const ClusterConfig embedded{.name = "local", .warehouse = "/w"};
  const ClusterConfig direct{.name = "far"};
  const ClusterConfig with_gateway{.name = "far",
                                   .gateway_node = SshNode{.name = "edge", .sudoers = {"ann", "root"}}};
  for (const ClusterConfig& cluster : {embedded, direct, with_gateway}) {
    EXPECT_NO_THROW(CheckStageUser("bob", "bob", cluster));
    EXPECT_THROW(CheckStageUser("ann", "bob", cluster), UsageError);
  }
  EXPECT_NO_THROW(CheckStageUser("bob", "ann", with_gateway));
  for (const std::string user : {"root", "#0", "-s", "a b"}) {
    for (const std::string owner : {"ann", "root"})
      EXPECT_THROW(CheckStageUser(user, owner, with_gateway), UsageError);
  }
}

RC_GTEST_FIXTURE_PROP(StagePlanTest, OutputNamesAreDistinctIdentifiers,
                      (const std::string& runner, const std::string& job)) {
  job_.runner_key = runner;
  job_.job_name = job + " a";
  const std::string name = GetOutputName(job_);
  RC_ASSERT(IsWord(name) && name.size() <= 128 && name[0] != '_');
  job_.job_name = job + "_a";
  RC_ASSERT(GetOutputName(job_) != name);
  job_.job_name = job + " a";
  job_.runner_key = "other/" + runner;
  RC_ASSERT(GetOutputName(job_) != name);
}

}  // namespace
}  // namespace hivize
