#include "jobs/stage/run_stage.h"

#include <fcntl.h>
#include <fmt/chrono.h>

#include "core/base/bytes.h"
#include "core/base/cancellation.h"
#include "core/io/file.h"
#include "jobs/stage/expiry.h"

namespace hivize {
namespace {

// The log file of a stage. Only the owner can read it, because scripts and their output may contain secrets.
class StageLog {
 public:
  explicit StageLog(const JobContext& job) : file_(PreparePath(job), O_WRONLY | O_CREAT | O_APPEND, 0600) {}

  const fs::path& path() const { return file_.path(); }

  void Append(std::string_view text) const {
    const std::string lines = fmt::format("{}{}", text, text.empty() || text.ends_with('\n') ? "" : "\n");
    file_.WriteAt(0, {AsBytes(lines), lines.size()});  // O_APPEND overrides the offset.
  }

 private:
  static fs::path PreparePath(const JobContext& job) {
    const fs::path directory = job.config.state_directory / "logs";
    fs::create_directories(directory);
    RemoveExpiredLogs(directory);
    const auto start_time = std::chrono::floor<std::chrono::seconds>(job.start_time);
    return directory / fmt::format("{:%Y%m%dT%H%M%S}_{}.log", start_time, GetOutputName(job));
  }

  File file_;
};

StageResult RunAttempt(const Stage& stage, const StagePlan& plan, const JobContext& job,
                       const StageLog* log) try {
  if (log == nullptr) return RunStageAttempt(stage, plan, job, nullptr);
  StageResult result = RunStageAttempt(stage, plan, job, [log](std::string_view text) { log->Append(text); });
  result.log = log->path();
  return result;
} catch (...) {
  RethrowAsError();
}

}  // namespace

StageResult RunStage(const Stage& stage, const JobContext& job) {
  StagePlan plan = PlanStage(stage, job);
  if (plan.source_stage > 0) {
    plan.source = {PathParser(job, *plan.cluster).ParseStageOutput(plan.source_stage)};
    CheckClusters(stage, plan);
  }
  const auto log = stage.save_logs ? std::make_unique<StageLog>(job) : nullptr;
  for (int retry = 1;; ++retry) {
    try {
      return RunAttempt(stage, plan, job, log.get());
    } catch (const Error& error) {
      if (log) log->Append(fmt::format("Failed: {}", error.what()));
      if (retry > stage.max_retries || dynamic_cast<const UsageError*>(&error) != nullptr) {
        if (log) Fail("{}\nThe log is {}", error.what(), log->path().string());
        throw;
      }
      ThrowIfCancelled();
      if (job.on_retry) job.on_retry(retry, error.what());
    }
    SleepFor(std::chrono::duration<double>(stage.delay_seconds));
  }
}

}  // namespace hivize
