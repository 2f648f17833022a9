#include "hivize/inventory.h"

#include "core/io/file.h"
#include "inventory/convert/inventory_plan.h"
#include "inventory/convert/task.h"
#include "inventory/model/scan_date.h"
#include "inventory/model/tld_list.h"
#include "support.h"

namespace hivize {
namespace {

using testing::ElementsAre;

RC_GTEST_PROP(TldList, RoundTripsAnyName, ()) {
  const auto name = rc::gen::resize(4, rc::gen::container<std::string>(rc::gen::element(
                                           'a', 'e', 'n', 's', ' ', '\t', '\n', '\r', '\\', ',')));
  const auto names = *rc::gen::container<std::vector<std::string>>(name);
  const TemporaryDirectory directory;
  WriteTldList(directory / "list", names);
  RC_ASSERT(ReadTldList(directory / "list") == names);
}

TEST(ScanDate, ComesFromTheNearestNameThatHasOne) {
  const auto find_date = [](const std::string& path) { return FindScanDate({{path, path}}); };
  EXPECT_EQ(find_date("/2020-01-01/list_slurm-15844227_2022-08-29-13:24:52/parquet/0.parquet"), "2022-08-29");
  EXPECT_EQ(find_date("/2020-01-01/scan_2022_08_30.log"), "2022-08-30");
  EXPECT_THAT([&] { find_date("/slurm-20220829/2022-02-30.log"); }, FailsWith(FormatMessage("[[acq]]")));
  EXPECT_THAT([&] { find_date("/2022-08-29_to_2022-08-30.log"); }, FailsWith("several dates"));
}

class InventoryTest : public testing::Test {
 protected:
  InventoryTest() {
    SaveParquet(*MakeTable({{"tld", MakeStringArray({"b", "a", "b", "a"})},
                            {"path", MakeStringArray({"/b/2", "/a/2", "/b/1", "/a/1"})},
                            {"pool", MakeStringArray({"w", "x", "y", "z"})}}),
                input, /*row_group_size=*/1);
  }

  bool PartitionContains(const std::string& tld, const std::vector<std::string>& pools) const {
    const auto paths = MakeStringArray({"/" + tld + "/1", "/" + tld + "/2"});
    return LoadParquet(dataset / FormatTldPartition(tld, "2026-01-15") / "part-00000.parquet")
        ->Equals(*MakeTable({{"path", paths}, {"pool", MakeStringArray(pools)}}));
  }

  TemporaryDirectory directory;
  fs::path input = directory / "scan-2026-01-15.parquet";
  fs::path dataset = directory / "hive";
};

TEST_F(InventoryTest, ArgumentsAreParsedWithoutRunningAnything) {
  const InventoryRequest request = ParseConvertToHiveArguments(
      {{"in", "out", "--tld", "a, b", "--mem-factor", "1.5", "--no-clobber", "--batch"}});
  EXPECT_THAT(request.inputs, ElementsAre("in"));
  EXPECT_THAT(request.tlds, ElementsAre("a", "b"));
  EXPECT_EQ(request.mem_factor, 1.5);
  EXPECT_TRUE(request.no_clobber);
  EXPECT_EQ(request.slurm.cpus_per_task, 2);
  EXPECT_THROW(ParseConvertToHiveArguments({{"in", "out", "--mem", "8G"}}), UsageError);
}

TEST_F(InventoryTest, ParsesProcessArgumentsByDefault) {
  // The process has GoogleTest's arguments, which name no input.
  EXPECT_THAT([] { ParseConvertToHiveArguments(); }, FailsWith("required"));
}

TEST_F(InventoryTest, TheCommandRunsFromAListOfArguments) {
  EXPECT_EQ(RunConvertToHive({{input, dataset}}), 0);
  EXPECT_TRUE(PartitionContains("a", {"z", "x"}));
  EXPECT_EQ(RunConvertToHive({{input, dataset}}), 1);
  EXPECT_EQ(RunConvertToHive({{input}}), 2);
}

TEST_F(InventoryTest, ConvertTldUsesItsNoClobberParameter) {
  const InventoryRequest request = {.inputs = {input}, .hive = dataset};
  EXPECT_EQ(ConvertTld(request, "b").converted.rows, 2);
  EXPECT_TRUE(PartitionContains("b", {"y", "w"}));
  EXPECT_FALSE(fs::exists(dataset / "tld=a"));
  EXPECT_THAT([&] { ConvertTld(request, "b"); }, FailsWith("no_clobber"));
  EXPECT_TRUE(ConvertTld(request, "b", /*no_clobber=*/true).nothing_to_do);
}

TEST_F(InventoryTest, SbatchOptionsRequireBatch) {
  const InventoryRequest request = {.inputs = {input}, .hive = dataset, .slurm = {.partition = "long"}};
  EXPECT_THAT([&] { ConvertInventory(request); }, FailsWith(FormatMessage("require [[batch]]")));
  EXPECT_EQ(ConvertTld(request, "b").converted.rows, 2);
}

TEST_F(InventoryTest, TasksRunHivizeAndNotTheCallingProgram) {
  const InventoryResult result = ConvertInventory({.inputs = {input}, .hive = dataset, .dry_run = true});
  EXPECT_THAT(ReadWholeFile(result.plan_dir / "task.sh"), testing::ContainsRegex("/hivize'? task "));
}

TEST_F(InventoryTest, ReduceTasksMergeTheDictionariesOfAllMapTasks) {
  const fs::path plan_dir =
      ConvertInventory({.inputs = {input}, .hive = dataset, .mem_factor = 1e12, .dry_run = true}).plan_dir;
  const InventoryPlan plan = LoadInventoryPlan(plan_dir);
  ASSERT_EQ(plan.arrays[0].task_count(), 4);
  for (const JobArray& array : plan.arrays) {
    for (int64_t task = array.task_count() - 1; task >= 0; --task) RunTask(plan_dir, array.name(), task);
  }
  EXPECT_TRUE(PartitionContains("a", {"z", "x"}));
  EXPECT_TRUE(PartitionContains("b", {"y", "w"}));
  EXPECT_FALSE(fs::exists(plan.GetSpillDirectory()));
  EXPECT_THAT(Status(dataset), testing::IsEmpty());
}

}  // namespace
}  // namespace hivize
