#include "core/base/cancellation.h"

#include <fcntl.h>
#include <sys/wait.h>

#include <future>

#include "core/base/memory_budget.h"
#include "core/base/parallel.h"
#include "core/io/lock_file.h"
#include "core/io/process.h"
#include "hivize/convert.h"
#include "hivize/runner.h"
#include "hivize/verify.h"
#include "support.h"

namespace hivize {
namespace {

std::stop_token MakeStoppedToken() {
  std::stop_source stop_source;
  stop_source.request_stop();
  return stop_source.get_token();
}

TEST(CancellationScope, InheritsConditionsAndRestoresThemOnDestruction) {
  {
    const CancellationScope outer(MakeStoppedToken());
    const CancellationScope inner(/*timeout_seconds=*/1000.0);
    {
      const CancellationScope rollback(kUncancellable);
      EXPECT_FALSE(IsCancelled());
    }
    EXPECT_THAT(ThrowIfCancelled, FailsWith("stop_token"));
  }
  EXPECT_FALSE(IsCancelled());
}

TEST(CancellationScope, KeepsTheEarlierOfTwoTimeouts) {
  const CancellationScope outer(/*timeout_seconds=*/0.01);
  const CancellationScope inner(/*timeout_seconds=*/1000.0);
  EXPECT_THAT([] { SleepFor(std::chrono::hours(1)); }, FailsWith("timeout of 0.01 s"));
}

TEST(CancellationScope, ReachesWorkerThreads) {
  std::stop_source stop_source;
  const CancellationScope cancellation(stop_source.get_token());
  const auto run_step = [&](int worker_index) {
    if (worker_index == 0) return false;
    stop_source.request_stop();
    return true;
  };
  EXPECT_THAT([&] { RunWorkers(2, run_step); }, FailsWith("cancelled"));
}

TEST(CancellationScope, EndsLockWait) {
  const TemporaryDirectory directory;
  const LockFile holder(File(directory / "lock", O_RDWR | O_CREAT));
  holder.Lock({0});
  const CancellationScope cancellation(MakeStoppedToken());
  EXPECT_THAT([&] { LockFile(File(directory / "lock", O_RDWR)).Lock({0}); }, FailsWith("cancelled"));
}

TEST(CancellationScope, KillsAndReapsChildProcess) {
  const CancellationScope cancellation(MakeStoppedToken());
  EXPECT_THAT([] { RunProgram({"sleep", "1000"}, [](std::string_view) { return true; }); },
              FailsWith("cancelled"));
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1);
}

TEST(StopToken, CancelsOneConversionButNoConcurrentOrLaterOne) {
  const TemporaryDirectory directory;
  const auto make_request = [&](const std::string& key, int64_t value) {
    const fs::path input = directory / fmt::format("{}.parquet", value);
    SaveParquet(*MakeTable({{"k", MakeStringArray({key})}, {"v", MakeInt64Array({value})}}), input);
    return ConvertRequest{.sources = {input},
                          .hive = directory / "dataset",
                          .partition_by = {"k"},
                          .if_exists = IfExists::kReplace};
  };
  const fs::path data_file = directory / "dataset/k=a/part-00000.parquet";
  Convert(make_request("a", 1));
  const std::string original_bytes = ReadWholeFile(data_file);

  std::stop_source stop_source;
  int64_t concurrent_row_count = 0;
  ConvertRequest request = make_request("a", 2);
  request.stop_token = stop_source.get_token();
  request.on_progress = [&](const Progress& /*progress*/) {
    if (!stop_source.request_stop()) return;
    concurrent_row_count = std::async(std::launch::async, Convert, make_request("b", 3)).get().rows;
  };
  EXPECT_THAT([&] { Convert(request); }, FailsWith("cancelled"));
  EXPECT_EQ(concurrent_row_count, 1);
  EXPECT_EQ(ReadWholeFile(data_file), original_bytes);
  EXPECT_FALSE(fs::exists(directory / ".dataset.hivize"));
  EXPECT_THAT([&] { Verify(request.hive, request.stop_token); }, FailsWith("cancelled"));

  EXPECT_EQ(Convert(make_request("a", 4)).leaves_replaced, 1);
  EXPECT_EQ(Verify(request.hive).rows, 2);
}

TEST(StopToken, ReachesJobThreadsOfRunner) {
  const TemporaryDirectory directory;
  fs::create_directory(directory / "runner");
  WriteFileDurably(directory / "runner/jobs.csv",
                   "name,active,trigger,status,stage1\n"
                   "j,TRUE,every 1 day,,\"hive.run hql:invalid, retries:1, delay:1000\"\n");
  std::stop_source stop_source;
  JobEvent last_event{};
  const auto on_event = [&](const JobEvent& event) {
    if (event.kind == JobEvent::Kind::kRetrying) stop_source.request_stop();
    last_event = event;
  };
  const RunnerRequest request{
      .runner = directory / "runner", .on_event = on_event, .stop_token = stop_source.get_token()};
  EXPECT_THAT([&] { RunDueJobs(request); }, FailsWith("cancelled"));
  EXPECT_EQ(last_event.kind, JobEvent::Kind::kFailed);
  EXPECT_THAT(last_event.error, testing::HasSubstr("cancelled"));
}

TEST(LibraryError, NamesOptionWithoutFlagSyntax) {
  const TemporaryDirectory directory;
  SaveParquet(*MakeTable({{"v", MakeInt64Array({1})}}), directory / "input.parquet");
  const ConvertRequest request{
      .sources = {directory / "input.parquet"}, .hive = directory / "dataset", .write = {.memory = kMiB}};
  EXPECT_THAT([&] { Convert(request); },
              testing::AllOf(FailsWith("memory"), testing::Not(FailsWith("--memory"))));
}

}  // namespace
}  // namespace hivize
