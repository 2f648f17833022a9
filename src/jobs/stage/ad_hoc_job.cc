#include "hivize/jobs.h"

#include <fmt/ranges.h>

#include "core/base/cancellation.h"
#include "core/base/string_util.h"
#include "core/io/file.h"
#include "jobs/stage/run_stage.h"
#include "jobs/stage/state_locks.h"
#include "jobs/workbook/csv/csv_workbook.h"
#include "jobs/workbook/google/google_workbook.h"

namespace hivize {
namespace {

// Looks up workbooks outside a Runner: a directory in the working directory, or else a Google spreadsheet if
// the configuration has credentials.
std::shared_ptr<Workbook> FindAdHocWorkbook(const Config& config, const std::string& name) {
  if (std::error_code error; fs::is_directory(name, error)) {
    const fs::path directory = ResolveRealPath(name);  // Outside a Runner, links may point anywhere.
    return FindCsvWorkbook(directory.parent_path(), directory.filename());
  }
  if (!config.has_files || config.google.credentials.empty()) return nullptr;
  return CreateGoogleWorkbookProvider(config)(name);
}

// Returns the context of a job that the owner runs directly, outside a Runner.
JobContext MakeAdHocContext(const Config& config) {
  return {.config = config,
          .find_workbook = std::bind_front(FindAdHocWorkbook, std::cref(config)),
          .base_directory = fs::current_path(),
          .start_time = std::chrono::system_clock::now()};
}

// Parses each stage and calls `work` with it. With several stages, errors start with the stage number.
template <class Work>
void ForEachStage(const StagesRequest& request, JobContext& job, Work work) {
  job.outputs.clear();
  job.stage_users.clear();
  for (const std::string& text : request.stages) {
    const std::string prefix = request.stages.size() > 1 ? fmt::format("stage{}: ", job.stage_number()) : "";
    try {
      const Stage stage = ParseStage(text);
      job.outputs.push_back(work(stage));
      job.stage_users.push_back(stage.user);
    } catch (const UsageError& error) {
      Fail<UsageError>("{}{}", prefix, error.what());
    } catch (const Error& error) {
      Fail("{}{}", prefix, error.what());
    }
  }
}

}  // namespace

std::vector<StageResult> RunStages(const StagesRequest& request) try {
  const CancellationScope cancellation(request.stop_token);
  const Config config = LoadConfig(request.config.folder, request.config.environment, fs::current_path());
  JobContext job = MakeAdHocContext(config);
  job.job_name = request.job;
  job.outputs_expire = job.job_name.empty();
  if (job.job_name.empty())
    job.job_name = fmt::format("{:016x}", ComputeStableHash(fmt::format("{}", request.stages)));
  job.on_retry = [&](int retry, const std::string& error) {
    if (request.on_retry) request.on_retry(job.stage_number(), retry, error);
  };
  bool has_outputs = false;
  ForEachStage(request, job, [&](const Stage& stage) {
    has_outputs |= std::holds_alternative<OutputPath>(PlanStage(stage, job).target);
    return std::string();
  });
  // Two runs of one job write the same output tables, so they are serialized.
  std::optional<LockFile> lock;
  if (has_outputs) lock = StateLocks(job.config.state_directory, "jobs run by hand").Acquire(job.job_name);
  std::vector<StageResult> results;
  ForEachStage(request, job, [&](const Stage& stage) {
    const StageResult& result = results.emplace_back(RunStage(stage, job));
    if (request.on_stage_done) request.on_stage_done(job.stage_number(), result);
    return result.output;
  });
  return results;
} catch (...) {
  RethrowAsError();
}

void RunSql(const SqlRequest& request) try {
  const CancellationScope cancellation(request.stop_token);
  if (request.hql.empty() == request.file.empty())
    Fail<UsageError>("specify either a script or [[file]], but not both");
  if (request.timeout && !(*request.timeout > 0))
    Fail<UsageError>("[[timeout]] must be greater than 0, but is {}", *request.timeout);
  const Config config = LoadConfig(request.config.folder, request.config.environment, fs::current_path());
  const JobContext job = MakeAdHocContext(config);
  const Stage stage{.hql = request.file.empty() ? request.hql : ReadWholeFile(request.file),
                    .cluster = request.cluster,
                    .user = request.user,
                    .params = MakeParameters(request.params),
                    .timeout_seconds = request.timeout};
  RowSink sink{request.on_columns, request.on_rows};
  if (!sink.on_schema) sink.on_schema = [](const auto& /*columns*/) {};
  if (!sink.on_batch) sink.on_batch = [](const auto& /*rows*/) {};
  ReadStageSource(stage, PlanStage(stage, job), job, sink);
} catch (...) {
  RethrowAsError();
}

}  // namespace hivize
