#include "jobs/stage/stage.h"

#include "jobs/stage/format_stage_syntax.h"
#include "support.h"

namespace hivize {
namespace {

using testing::ElementsAre;
using testing::Pair;

TEST(Stage, ParsesEveryOption) {
  const Stage stage = ParseStage(R"(hive.write source:"Runner_a(test)/in.tab",target: db/t , partitions:"a/b",
      schema:'s', drop:TRUE, compress:no, cluster:main, user:ann, retries:3, delay:0.5, timeout:"60",
      save_logs:true, params:{'date': '2013-03-01', "at":'12:30', @n:007, none:''},)");
  EXPECT_EQ(stage.call, Stage::Call::kHiveWrite);
  EXPECT_THAT((std::vector{stage.source, stage.target, stage.schema, stage.cluster, stage.user}),
              ElementsAre("Runner_a(test)/in.tab", "db/t", "s", "main", "ann"));
  EXPECT_THAT(stage.partitions, ElementsAre("a", "b"));
  EXPECT_TRUE(stage.drop && !stage.compress && stage.save_logs);
  EXPECT_THAT((std::vector<double>{1.0 * stage.max_retries, stage.delay_seconds, *stage.timeout_seconds}),
              ElementsAre(3, 0.5, 60));
  EXPECT_THAT(stage.params, ElementsAre(Pair("at", "12:30"), Pair("date", "2013-03-01"), Pair("n", "007"),
                                        Pair("none", "")));
}

TEST(Stage, ParsesEveryPartitionsSyntax) {
  for (const std::string form : {"a/b", "a.b", "'a, b'", "[a, 'b']", "[ a,b, ]"}) {
    EXPECT_THAT(ParseStage("hive.write source:s, target:t, partitions:" + form).partitions,
                ElementsAre("a", "b"));
  }
}

TEST(Stage, PreservesQuotedText) {
  EXPECT_EQ(ParseStage("hive.run cmd:\"select 'a:b', '\\\\d\\t'\n  -- x, y:z\nfrom t\"").hql,
            "select 'a:b', '\\\\d\\t'\n  -- x, y:z\nfrom t");
  EXPECT_EQ(ParseStage(R"(hive.run hql:"select \"a\", '\\'")").hql, R"(select "a", '\\')");
  EXPECT_EQ(ParseStage(R"(hive.run hql:'select ''a'', "b"')").hql, R"(select 'a', "b")");
}

TEST(Stage, ParsesUnquotedValuesAndNoBreakSpaces) {
  const Stage stage = ParseStage(" HDFS.Write\u00A0Source: my tab\u00A0,\r\ntarget:hdfs://a/b.tsv\n");
  EXPECT_EQ(stage.source, "my tab");
  EXPECT_EQ(stage.target, "hdfs://a/b.tsv");
}

TEST(Stage, RejectsInvalidStages) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "a call such as hive.run"},
      {"hive.rnu hql:x", "did you mean 'hive.run'?"},
      {"ssh.run cmd:ls", "choose from hive.run, hive.write"},
      {"hive.write source:a, target:b, partition:c", "did you mean 'partitions'?"},
      {"hive.run hql:x, target:b", "hive.run has no option 'target'"},
      {"hive.run", "needs hql or a source"},
      {"gsheet.write source:a", "needs a target"},
      {"hive.run hql:x, source:y", "only one of"},
      {"hive.run hql:x, HQL:y", "hql is given twice"},
      {"hive.run hql:' '", "hql is empty"},
      {"hive.run hql:", "expected a value"},
      {"hive.run hql:[a]", "takes a single value"},
      {"hive.run hql:\"select 1", "never closed"},
      {"hive.run hql:select a, b from t", "needs quotes"},
      {"hive.run hql:'select 'a''", "expected a comma"},
      {"hive.run hql:“select 1”", "straight quote"},
      {"hive.write source:a target:b", "lacks a comma"},
      {"hive.write source:a, target:b, drop:maybe", "true or false"},
      {"hive.write source:a, target:b, partitions:a//b", "empty name"},
      {"hive.run hql:x, retries:1.5", "must be an integer"},
      {"hive.run hql:x, delay:-1", "seconds"},
      {"hive.run hql:x, delay:1e999", "seconds"},
      {"hive.run hql:x, timeout:5m", "seconds"},
      {"hive.run hql:x, params:a", "takes a map"},
      {"hive.run hql:x, params:{a:1", "expected }"},
      {"hive.run hql:x, params:{a:[1]}", "a single value"},
      {"hive.run hql:x, params:{a:1, @a:2}", "given twice"},
      {"hive.run hql:x, params:{'a b':1}", "invalid parameter name"},
  };
  for (const auto& [text, message] : cases) {
    EXPECT_THAT([&] { ParseStage(text); }, testing::ThrowsMessage<UsageError>(testing::HasSubstr(message)))
        << text;
  }
}

RC_GTEST_PROP(Stage, ArbitraryValuesRoundTrip,
              (const std::string& single, const std::vector<std::string>& list, const std::string& value)) {
  const StageSyntax stage{"hive.run",
                          {{.key = "a", .scalar = single},
                           {.key = "b", .kind = StageOption::Kind::kList, .list = list},
                           {.key = "c", .kind = StageOption::Kind::kMap, .map = {{"k" + single, value}}}}};
  RC_ASSERT(ParseStageSyntax(FormatStageSyntax(stage)) == stage);
}

}  // namespace
}  // namespace hivize
