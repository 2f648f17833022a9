#include <cmath>
#include <random>
#include <set>

#include "core/sort/key_ranges.h"
#include "core/sort/key_sort.h"
#include "core/sort/normalized_key.h"
#include "core/sort/run_store.h"
#include "support.h"

namespace hivize {
namespace {

// Returns distinct, prefix-free keys in a few partitions, with long common prefixes.
std::vector<std::string> MakeRandomKeys(uint32_t seed, size_t max_count) {
  std::mt19937 random(seed);
  std::vector<std::string> prefixes = {MakePartitionStartKey(0), MakePartitionStartKey(1),
                                       MakePartitionStartKey(3)};
  std::set<std::string> keys;
  for (size_t count = random() % max_count; count > 0; --count) {
    std::string key = prefixes[random() % prefixes.size()];
    key.append(random() % 8 == 0 ? random() % 150 : random() % 3, 'p');
    for (size_t i = random() % 4; i > 0; --i) key += static_cast<char>(1 + random() % 255);
    if (random() % 8 == 0) prefixes.push_back(key);
    keys.insert(key + '\0');
  }
  std::vector<std::string> shuffled(keys.begin(), keys.end());
  std::ranges::shuffle(shuffled, random);
  return shuffled;
}

uint32_t GetCommonPrefixSize(const std::string& a, const std::string& b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

RC_GTEST_PROP(SortKeys, AgreesWithTheStandardSortAndFindsCommonPrefixes, (uint32_t seed, bool clustered)) {
  std::vector<std::string> keys = MakeRandomKeys(seed, clustered ? 600 : 3000);
  if (clustered) {
    std::ranges::sort(keys, std::greater());
    for (size_t i = 0; i + 40 < keys.size(); i += 20) std::rotate(&keys[0], &keys[i], &keys[i + 20]);
  }
  std::string arena;
  std::vector<SortEntry> entries;
  for (const std::string& key : keys) {
    entries.push_back({0, static_cast<uint32_t>(arena.size()), static_cast<uint32_t>(key.size())});
    arena += key;
  }
  arena.append(kPaddingBytes, '?');
  for (SortEntry& entry : entries)
    entry.word = ToBigEndian(LoadUnaligned<uint64_t>(AsBytes(arena) + entry.offset));
  std::vector<SortEntry> sorted;
  SortKeys(AsBytes(arena), 0, entries, std::vector<SortEntry>(entries.size()).data(),
           [&](std::span<const SortEntry> next) { sorted.insert(sorted.end(), next.begin(), next.end()); });
  RC_ASSERT(sorted.size() == keys.size());
  std::ranges::sort(keys);
  for (size_t i = 0; i < keys.size(); ++i) {
    RC_ASSERT(arena.substr(sorted[i].offset, sorted[i].size) == keys[i]);
    RC_ASSERT(sorted[i].word == (i == 0 ? 0 : GetCommonPrefixSize(keys[i - 1], keys[i])));
  }
}

// Derives each row's payload from its key, so that a payload on the wrong row is detected.
void StoreRun(RunStore& store, std::vector<std::string> keys) {
  std::ranges::sort(keys);
  store.WriteRun(0, 8 * kMiB, [&](RunWriter& writer) {
    for (size_t i = 0; i < keys.size(); ++i) {
      const std::string padded = keys[i] + std::string(kPaddingBytes, '\xAA');
      const auto size = static_cast<uint32_t>(keys[i].size());
      writer.AddRow({AsBytes(padded), AsBytes(padded) + size / 2, AsBytes(padded), size, size,
                     i == 0 ? 0 : GetCommonPrefixSize(keys[i - 1], keys[i])});
    }
  });
}

RC_GTEST_PROP(RunMerger, RangesYieldEveryRowInOrderAtTheCorrectRowIndex,
              (uint32_t seed, bool spills, bool consolidates)) {
  std::vector<std::string> keys = MakeRandomKeys(seed, 4000);
  const TemporaryDirectory directory;
  WorkerBudgets workers({.thread_count = 2,
                         .worker_bytes = 32 * kMiB,
                         .metadata_bytes = kMiB,
                         .resident_run_bytes = spills ? 0 : 64 * kMiB});
  RunStore store(16, workers, [&](int /*worker_index*/) { return File::CreateTemporary(directory.path()); });
  const int64_t run_size = std::ssize(keys) / (1 + seed % 9) + 1;
  for (int64_t i = 0; i < std::ssize(keys); i += run_size) {
    StoreRun(store, {keys.begin() + i, keys.begin() + std::min(std::ssize(keys), i + run_size)});
  }
  if (consolidates) store.MergeToFitMemory(70 * kKiB);

  std::vector<int64_t> row_counts(4);
  for (const std::string& key : keys) ++row_counts[GetKeyPartition(AsBytes(key))];
  std::ranges::sort(keys);
  std::vector<std::string> merged(keys.size());
  for (const KeyRange& range : SplitIntoKeyRanges(store.runs(), row_counts, 1 + seed % 1500)) {
    RunMerger merger(store.runs(), range, kMiB, workers.worker_memory(0));
    int64_t row_index = merger.preceding_row_count();
    merger.ForEachRow([&](const Row& row) {
      const std::string key(AsStringView(row.key, row.key_size));
      RC_ASSERT(AsStringView(row.variable, row.variable_size) == key);
      RC_ASSERT(AsStringView(row.fixed, 16) == (key + std::string(16, '\xAA')).substr(key.size() / 2, 16));
      RC_ASSERT(std::exchange(merged.at(row_index++), key).empty());
    });
  }
  RC_ASSERT(merged == keys);
}

// Compares the normalized keys of the two rows of `column`, and returns -1, 0 or 1.
int CompareKeys(const ArrayPtr& column, bool descending) {
  NormalizedKeys keys(*arrow::system_memory_pool());
  keys.Encode({KeyNormalizer(*column->data(), descending)}, 2);
  return (keys[0] > keys[1] ? 1 : 0) - (keys[0] < keys[1] ? 1 : 0);
}

template <class Builder, class T>
void CheckKeyOrder(const T& a, const T& b, bool descending) {
  const int expected = (a > b ? 1 : 0) - (a < b ? 1 : 0);
  RC_ASSERT(CompareKeys(MakeArrayWith<Builder, T>({a, b}), descending) ==
            (descending ? -expected : expected));
}

RC_GTEST_PROP(KeyNormalizer, KeyOrderMatchesValueOrder, (bool descending)) {
  using rc::gen::arbitrary;
  const auto text =
      rc::gen::resize(4, rc::gen::container<std::string>(rc::gen::element('\0', '\1', '\2', '\xFF')));
  CheckKeyOrder<arrow::BinaryBuilder>(*text, *text, descending);
  CheckKeyOrder<arrow::Int8Builder>(*arbitrary<int8_t>(), *arbitrary<int8_t>(), descending);
  CheckKeyOrder<arrow::Int64Builder>(*arbitrary<int64_t>(), *arbitrary<int64_t>(), descending);
  CheckKeyOrder<arrow::UInt32Builder>(*arbitrary<uint32_t>(), *arbitrary<uint32_t>(), descending);
  CheckKeyOrder<arrow::FloatBuilder>(*arbitrary<float>(), *arbitrary<float>(), descending);
  CheckKeyOrder<arrow::DoubleBuilder>(*arbitrary<double>(), *arbitrary<double>(), descending);
}

TEST(KeyNormalizer, NanIsLargestAndZerosAreEqual) {
  EXPECT_EQ(CompareKeys(MakeArrayWith<arrow::DoubleBuilder, double>({-NAN, INFINITY}), false), 1);
  EXPECT_EQ(CompareKeys(MakeArrayWith<arrow::DoubleBuilder, double>({-0.0, 0.0}), false), 0);
}

}  // namespace
}  // namespace hivize
