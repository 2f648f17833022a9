#include "jobs/config/config.h"

#include "core/io/file.h"
#include "hivize/jobs.h"
#include "support.h"

namespace hivize {
namespace {

using testing::Contains;
using testing::ElementsAre;

class ConfigTest : public testing::Test {
 protected:
  void WriteFile(const std::string& name, std::string_view text) const {
    fs::create_directories((home_ / name).parent_path());
    WriteFileDurably(home_ / name, text);
  }
  Config Load(const std::string& environment = "") const { return LoadConfig("", environment, home_); }

  TemporaryDirectory scratch_;
  fs::path home_ = ResolveRealPath(scratch_.path());
};

TEST_F(ConfigTest, SampleFilesMatchTheDefaults) {
  for (const bool has_files : {false, true}) {
    if (has_files) hivize::Setup(home_ / "config");
    const Config config = Load();
    EXPECT_EQ(config.has_files, has_files);
    ASSERT_EQ(config.clusters.size(), 1);
    EXPECT_EQ(config.clusters[0].name, "local");
    EXPECT_EQ(config.clusters[0].warehouse, home_ / "warehouse");
    EXPECT_EQ(config.clusters[0].output_db, "mobilize");
    EXPECT_EQ(config.read_limit, 1'000'000'000);
    EXPECT_EQ(config.runner_read_freq, 300);
  }
}

TEST_F(ConfigTest, ResolvesPathsAgainstTheParentOfTheConfigDirectory) {
  WriteFile("project/config/jobtracker.yml", "development: {file_roots: data}");
  const Config config = LoadConfig(home_ / "project/config/", "", home_ / "elsewhere");
  EXPECT_EQ(config.clusters[0].warehouse, home_ / "project/warehouse");
  EXPECT_EQ(config.state_directory, home_ / "project/.hivize/development");
  EXPECT_THAT(config.file_roots, ElementsAre(home_ / "project/data"));
  EXPECT_THAT([&] { LoadConfig(home_ / "typo", "", home_); }, FailsWith("is not a directory"));
}

TEST_F(ConfigTest, MergesClusterEntriesInTheMobilizeLayout) {
  WriteFile("config/mobilize/hive.yml", R"(
usual: &usual {max_slots: 2, output_db: Outputs}
production:
  prepends: ["a.b=c d", "set e=f;", "add jar x.jar"]
  clusters:
    zebra: {<<: *usual, max_slots: 3, exec_path: bin/beeline, exec_args: [-u, "jdbc:hive2://h"]}
    ant: {exec_path: bin/hive}
)");
  WriteFile("config/mobilize/hadoop.yml", R"(
production:
  output_cluster: zebra
  output_dir: /outputs
  read_limit: 2_000
  clusters:
    zebra: {namenode: {name: nn, port: 8020}, gateway_node: edge, exec_path: /opt/hadoop}
    archive: {gateway_node: egde}
)");
  WriteFile("config/mobilize/ssh.yml", R"(
production:
  nodes:
    edge:
      sudoers: [ann]
      su_all_users: true
      host: {name: h, key: config/mobilize/key, port: 2222, user: u}
      gateway: {name: jump}
)");
  const Config config = Load("production");
  const ClusterConfig& zebra = config.GetCluster("");
  EXPECT_THAT((std::vector{zebra.name, zebra.output_db, zebra.exec_path, zebra.hadoop_path, zebra.namenode}),
              ElementsAre("zebra", "outputs", "bin/beeline", "/opt/hadoop", "nn:8020"));
  EXPECT_EQ(zebra.max_slots, 3);
  EXPECT_THAT(zebra.exec_args, ElementsAre("-u", "jdbc:hive2://h"));
  EXPECT_THAT(zebra.prepends, ElementsAre("SET a.b=c d", "set e=f", "add jar x.jar"));
  ASSERT_TRUE(zebra.gateway_node && zebra.gateway_node->gateway);
  EXPECT_THAT(zebra.gateway_node->sudoers, ElementsAre("ann"));
  EXPECT_EQ(zebra.gateway_node->host.port, 2222);
  EXPECT_EQ(zebra.gateway_node->host.key, home_ / "config/mobilize/key");
  EXPECT_THAT(config.secret_paths, Contains(home_ / "config/mobilize/key"));
  EXPECT_EQ(config.GetCluster("ant").exec_path, home_ / "bin/hive");
  EXPECT_THAT(config.GetCluster("archive").config_error, testing::HasSubstr("did you mean 'edge'?"));
  EXPECT_EQ(config.read_limit, 2000);
}

TEST_F(ConfigTest, ReportsErrorsWithLineNumbers) {
  const std::string cluster = "development:\n  clusters:\n    a:\n      warehouse: w\n      ";
  const std::vector<std::array<std::string, 3>> cases = {
      {"hive.yml", cluster + "max_slot: 2",
       "hive.yml, line 5: max_slot is not a key of a; did you mean 'max_slots'?"},
      {"hive.yml", cluster + "max_slots: 0", "line 5: max_slots must be an integer"},
      {"hive.yml", cluster + "max_slots: many", "not 'many'"},
      {"hive.yml", cluster + "warehouse: x", "warehouse is given twice"},
      {"hive.yml", cluster + "exec_path: hive", "not both"},
      {"hive.yml", cluster + "output_db: a;b", "letters, digits and _"},
      {"hive.yml", "development: {clusters: {../a: {warehouse: w}}}", "not a valid cluster name"},
      {"hive.yml", "development: {clusters: [a]}", "key: value"},
      {"hive.yml", "development: &a {clusters: *a}", "recursive alias"},
      {"hive.yml", "development: [", "invalid YAML"},
      {"hive.yml", "clusters: {}", "belongs under the name of an environment"},
      {"hive.yml", "production: {}", "no environment 'development'"},
      {"hive.yaml", "development: {}", "rename"},
      {"hadoop.yml", "developmnet: {read_limit: 1}", "did you mean 'developmnet'?"},
      {"hadoop.yml", "development: {clusters: {local: {}}}", "is an embedded cluster"},
      {"ssh.yml", "development: {nodes: {a: {host: {port: 22}}}}", "host requires the key 'name'"},
      {"gsheet.yml", "development: {credential: key.json}", "did you mean 'credentials'?"},
  };
  for (const auto& [name, text, message] : cases) {
    WriteFile("config/" + name, text);
    EXPECT_THAT([&] { Load(); }, FailsWith(message)) << text;
    fs::remove_all(home_ / "config");
  }
}

}  // namespace
}  // namespace hivize
