#include <atomic>

#include "core/base/buffer.h"
#include "core/base/memory_budget.h"
#include "core/base/parallel.h"
#include "core/base/word_dictionary.h"
#include "support.h"

namespace hivize {
namespace {

TEST(MemoryBudget, RejectsAllocationOverLimitAndReportsRequiredBytes) {
  MemoryBudget memory(8 * kMiB);
  Bytes first(memory);
  first.Reserve(5 * kMiB);
  EXPECT_THROW(Bytes(memory).Reserve(5 * kMiB), MemoryLimitExceeded);
  EXPECT_GT(memory.required_bytes(), 10 * kMiB);
  first = Bytes(memory);
  EXPECT_EQ(memory.bytes_allocated(), 0);
  EXPECT_NO_THROW(Bytes(memory).Reserve(7 * kMiB));
}

TEST(MemoryBudget, ShrinkingNeedsNoExtraMemory) {
  MemoryBudget memory(kMiB);
  Bytes bytes(memory);
  bytes.Reserve(880 * kKiB);
  bytes.Resize(500 * kKiB);
  bytes.ShrinkToFit();
  EXPECT_LE(memory.bytes_allocated(), 512 * kKiB);
}

RC_GTEST_PROP(MemoryBudget, BuffersKeepTheirContentAsTheyGrowAndShrink, ()) {
  MemoryBudget memory(64 * kMiB);
  {
    Bytes bytes(memory);
    std::vector<uint8_t> expected;
    for (const int power :
         *rc::gen::container<std::vector<int>>(6, rc::gen::resize(100, rc::gen::inRange(0, 22)))) {
      const std::vector<uint8_t> appended(size_t{1} << power, power);
      bytes.Append(appended.data(), std::ssize(appended));
      expected.insert(expected.end(), appended.begin(), appended.end());
      if (power % 3 == 0) bytes.ShrinkToFit();
    }
    RC_ASSERT(std::ranges::equal(bytes, expected));
  }
  RC_ASSERT(memory.bytes_allocated() == 0);
}

TEST(FormatMessage, ExpandsOptionNamesInFormatButNotInArguments) {
  const auto format_message = [] {
    return FormatMessage("[[spill_dir]] {} [[1]] [[]] [[[tld]]] [[x", "[[memory]]");
  };
  EXPECT_EQ(format_message(), "spill_dir [[memory]] [[1]] [[]] [tld] [[x");
  const OptionStyle previous_style = SetOptionStyle(OptionStyle::kFlag);
  EXPECT_EQ(format_message(), "--spill-dir [[memory]] [[1]] [[]] [--tld] [[x");
  SetOptionStyle(previous_style);
}

TEST(ParallelFor, RunsEachTaskOnce) {
  std::vector<std::atomic<int>> run_counts(1000);
  ParallelFor(std::ssize(run_counts), 4, [&](int64_t index, int /*worker*/) { ++run_counts[index]; });
  EXPECT_TRUE(std::ranges::all_of(run_counts, [](const auto& count) { return count == 1; }));
}

TEST(ParallelFor, StopsAtFirstErrorAndRethrowsIt) {
  const auto fail_early = [](int64_t index, int /*worker*/) {
    if (index == 10) Fail("task 10 failed");
  };
  EXPECT_THAT([&] { ParallelFor(INT64_MAX, 4, fail_early); }, FailsWith("task 10 failed"));
}

RC_GTEST_PROP(WordDictionary, AssignsIndicesInInsertionOrder,
              (const std::vector<uint8_t>& bytes, uint64_t factor)) {
  WordDictionary dictionary(*arrow::system_memory_pool());
  dictionary.AddWord(7);
  dictionary.Clear();
  std::vector<uint64_t> seen;
  for (const uint8_t byte : bytes) {
    const uint64_t word = byte * factor;
    const size_t expected = std::ranges::find(seen, word) - seen.begin();
    uint32_t index = 0;
    RC_ASSERT(dictionary.FindIndices(std::span(&word, 1), &index) == (expected < seen.size() ? 1U : 0U));
    if (expected == seen.size()) {
      seen.push_back(word);
      index = dictionary.AddWord(word);
    }
    RC_ASSERT(index == expected);
  }
}

}  // namespace
}  // namespace hivize
