#include "jobs/runner/runner_workbook.h"

#include "core/base/string_util.h"
#include "core/io/file.h"
#include "core/io/url.h"
#include "jobs/runner/jobs_tab.h"
#include "jobs/runner/runner_identity.h"
#include "jobs/workbook/csv/csv_workbook.h"
#include "jobs/workbook/google/google_workbook.h"

namespace hivize {

RunnerWorkbook::RunnerWorkbook(const RunnerRequest& request, JobStateStore::Access access) : access_(access) {
  constexpr std::string_view kGoogleScheme = "gsheet://";
  const std::string& runner = request.runner;
  std::error_code error;
  if (runner.starts_with(kGoogleScheme)) {
    OpenGoogle(request, runner.substr(kGoogleScheme.size()));
  } else if (runner.starts_with("https://")) {
    OpenGoogle(request, runner);
  } else if (fs::is_directory(runner, error)) {
    OpenDirectory(request, ResolveRealPath(runner));
  } else if (fs::exists(runner, error)) {
    Fail<UsageError>("{} is a file; a Runner is a directory with jobs.csv, or a Google spreadsheet", runner);
  } else if (runner.empty() || runner.starts_with('/') || runner.starts_with('.') || runner.ends_with('/')) {
    Fail("there is no directory {}; `hivize setup` creates an example Runner", QuoteValue(runner));
  } else {
    RejectUrl(runner);
    RunWithErrorContext("there is no directory " + QuoteValue(runner), [&] { OpenGoogle(request, runner); });
  }
}

void RunnerWorkbook::OpenDirectory(const RunnerRequest& request, const fs::path& directory) {
  parent_directory_ = directory.parent_path();
  name_ = directory.filename();
  config_ = LoadConfig(request.config.folder, request.config.environment, parent_directory_);
  provider_ = std::bind_front(FindCsvWorkbook, parent_directory_);
  workbook_ = provider_(name_);
  if (workbook_ == nullptr) Fail<UsageError>("the directory {} cannot be a Runner", directory.string());
  // Write no marker file into a directory that is not a Runner.
  const auto access = workbook_->HasTab(kJobsTab) ? access_ : JobStateStore::Access::kRead;
  state_location_ = LocateJobState(directory, config_.state_directory, access);
}

void RunnerWorkbook::OpenGoogle(const RunnerRequest& request, const std::string& name) {
  config_ = LoadConfig(request.config.folder, request.config.environment, fs::current_path());
  if (!config_.has_files) {
    Fail("a Google Runner needs a configuration, which defines its warehouse; specify [[config]]");
  }
  provider_ = CreateGoogleWorkbookProvider(config_, name, access_ == JobStateStore::Access::kRead);
  workbook_ = provider_(name);
  if (workbook_ == nullptr) {
    Fail("workbook {} not found; check the name, and share the workbook with the account", QuoteValue(name));
  }
  name_ = workbook_->id();
  state_location_ = {config_.state_directory, name_};
}

JobContext RunnerWorkbook::MakeJobContext(const std::string& job, UtcTime start_time) const {
  return {.config = config_,
          .find_workbook = provider_,
          .default_workbook = name_,
          .runner_key = state_location_.key,
          .base_directory = parent_directory_,
          .job_name = job,
          .start_time = start_time};
}

}  // namespace hivize
