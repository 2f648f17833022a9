#include "batch/memory_groups.h"

#include "core/base/memory_budget.h"
#include "support.h"

namespace hivize {
namespace {

TEST(MemoryGroupRules, SelectsSmallestGroupThatHoldsScaledEstimate) {
  const MemoryGroupRules rules = {.mem_factor = 2, .max_group_gb = 128};
  EXPECT_EQ(rules.SelectGroup(0), 8);
  EXPECT_EQ(rules.SelectGroup(4 * kGiB), 8);
  EXPECT_EQ(rules.SelectGroup(4 * kGiB + 1), 16);
  EXPECT_EQ(rules.SelectGroup(32 * kGiB), 64);
  EXPECT_EQ(rules.SelectGroup(32 * kGiB + 1), 128);
  EXPECT_EQ(rules.SelectGroup(5000 * kGiB), 128);
  EXPECT_EQ((MemoryGroupRules{2, 16}).SelectGroup(5000 * kGiB), 16);
}

RC_GTEST_PROP(PackIntoTasks, AssignsEachPartitionOnceWithinTaskLimit, ()) {
  std::vector<PartitionEstimate> partitions;
  for (const int64_t mib :
       *rc::gen::nonEmpty(rc::gen::container<std::vector<int64_t>>(rc::gen::inRange<int64_t>(0, 9000)))) {
    partitions.push_back({.estimated_bytes = mib * kMiB, .group_gb = 8});
  }
  const int64_t max_task_count = *rc::gen::inRange<int64_t>(1, 20);
  const std::vector<int64_t> task_ends = PackIntoTasks(partitions, {3, 8}, max_task_count);
  RC_ASSERT(std::ssize(task_ends) <= max_task_count);
  RC_ASSERT(task_ends.front() > 0 && task_ends.back() == std::ssize(partitions));
  RC_ASSERT(std::ranges::adjacent_find(task_ends, std::greater_equal()) == task_ends.end());
}

}  // namespace
}  // namespace hivize
