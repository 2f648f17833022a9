#include <atomic>
#include <thread>

#include "core/dataset/commit/journal.h"
#include "core/dataset/commit/staging_directory.h"
#include "core/dataset/layout/partition_name.h"
#include "core/io/file.h"
#include "support.h"

namespace hivize {
namespace {

RC_GTEST_PROP(PartitionName, AnyStringRoundTripsAsOnePathComponent, ()) {
  const auto fragments = rc::gen::element<std::string>("/", "%", "%2F", "=", " ", "é", "NULL", "\n", ".", "a",
                                                       std::string(1, '\0'));
  std::string value;
  for (const std::string& fragment :
       *rc::gen::resize(8, rc::gen::container<std::vector<std::string>>(fragments))) {
    value += fragment;
  }
  const std::string name = FormatDirectoryName("k", value);
  RC_ASSERT(name.find_first_of(std::string("/\0", 2)) == std::string::npos);
  RC_ASSERT(ParseDirectoryName(name)->value == value);
}

TEST(PartitionName, EncodingsOfOtherWritersAreCanonicalized) {
  EXPECT_EQ(CanonicalizeDirectoryName("k=a%20b", {"k", arrow::utf8()}), "k=a b");
  EXPECT_EQ(CanonicalizeDirectoryName("k=01", {"k", arrow::utf8()}), "k=01");
  EXPECT_EQ(CanonicalizeDirectoryName("K=01", {"k", arrow::int32()}), "k=1");
  EXPECT_EQ(CanonicalizeDirectoryName("k=NULL", {"k", arrow::int32()}), "k=__HIVE_DEFAULT_PARTITION__");
  EXPECT_EQ(CanonicalizeDirectoryName("k=1E-8", {"k", arrow::decimal128(10, 9)}), "k=0.000000010");
  EXPECT_EQ(CanonicalizeDirectoryName("k=2020-01-02%2003%3A04%3A50.000000000Z",
                                      {"k", arrow::timestamp(arrow::TimeUnit::MILLI, "UTC")}),
            "k=2020-01-02 03%3A04%3A50");
  EXPECT_EQ(CanonicalizeDirectoryName("k=x", {"k", arrow::int32()}), std::nullopt);
}

TEST(DataFileName, NamesStayInOrderPastFiveDigits) {
  EXPECT_EQ(FormatDataFileName(99'999, 100'000), "part-99999.parquet");
  EXPECT_EQ(FormatDataFileName(99'999, 100'001), "part-099999.parquet");
}

TEST(Journal, AnExchangeThatIsAlreadyDoneIsNotUndone) {
  const TemporaryDirectory parent;
  for (const char* directory : {"run/staged", "hive/k=a"}) fs::create_directories(parent / directory);
  WriteFileDurably(parent / "run/staged/part", "old");
  WriteFileDurably(parent / "hive/k=a/part", "new");
  WriteJournal({"request", "run", {{"run/staged", "hive/k=a", StatIfExists(parent / "hive/k=a")->st_ino}}},
               parent / "journal");
  CompleteJournal(ReadJournal(parent / "journal"), parent.path());
  EXPECT_EQ(ReadWholeFile(parent / "hive/k=a/part"), "new");
  EXPECT_FALSE(fs::exists(parent / "run"));
}

TEST(StagingDirectory, SerializesWritersThatStartAndExitConcurrently) {
  const TemporaryDirectory directory;
  std::atomic<int> lock_holder_count = 0;
  const auto run_writer = [&] {
    StagingDirectory staging_directory(directory / "new/hive");
    staging_directory.lock().LockAllPartitions();
    EXPECT_EQ(++lock_holder_count, 1);
    std::this_thread::yield();
    EXPECT_TRUE(fs::exists(staging_directory.path()));
    --lock_holder_count;
  };
  std::vector<std::jthread> writers;
  for (int i = 0; i < 4; ++i) {
    writers.emplace_back([&] {
      for (int round = 0; round < 500; ++round) ASSERT_NO_THROW(run_writer());
    });
  }
}

}  // namespace
}  // namespace hivize
