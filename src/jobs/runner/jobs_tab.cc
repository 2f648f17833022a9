#include "jobs/runner/jobs_tab.h"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "core/base/string_util.h"
#include "core/base/word_matching.h"
#include "core/format/csv/header_detection.h"
#include "jobs/stage/stage_plan.h"

namespace hivize {
namespace {

const std::vector<std::string> kJobsTabColumns = {"name", "active", "trigger", "status", "stage1"};
// Leaves room for the suffix of the job's error tab.
constexpr size_t kMaxJobNameBytes = 80;

// Returns the indices of the columns stage1, stage2 and so on, in that order.
std::vector<size_t> FindStageColumns(const TabHeader& header) {
  std::map<int, size_t> columns_by_number;
  for (size_t column = 0; column < header.names.size(); ++column) {
    std::string name = ToLowercase(header.names[column]);
    std::erase_if(name, [](char c) { return c == ' ' || c == '_'; });
    if (!name.starts_with("stage") || name.size() > 9) continue;
    const std::optional<int> number = ParseDigits(name.substr(5));
    if (number && !columns_by_number.emplace(*number, column).second) Fail("the header has {} twice", name);
  }
  std::vector<size_t> columns;
  while (columns.size() < std::max<size_t>(columns_by_number.size(), 1)) {
    const auto next = columns_by_number.find(static_cast<int>(columns.size()) + 1);
    if (next == columns_by_number.end()) Fail("the header lacks the column stage{}", columns.size() + 1);
    columns.push_back(next->second);
  }
  return columns;
}

// Accepts the localized forms in which Excel saves TRUE and FALSE.
bool ParseActive(std::string_view text) {
  constexpr auto kTrue = std::to_array<std::string_view>(
      {"true", "yes", "y", "1", "wahr", "vrai", "verdadero", "vero", "verdadeiro", "waar"});
  constexpr auto kFalse =
      std::to_array<std::string_view>({"false", "no", "n", "0", "", "falsch", "faux", "falso", "onwaar"});
  const std::string word = ToLowercase(text);
  if (std::ranges::contains(kTrue, word)) return true;
  if (std::ranges::contains(kFalse, word)) return false;
  Fail("invalid value {} for active; use TRUE or FALSE", QuoteValue(text));
}

void CheckJobName(const std::string& name) {
  if (name.empty()) Fail("the job has no name");
  if (name.size() > kMaxJobNameBytes) Fail("the job name is longer than {} bytes", kMaxJobNameBytes);
  if (std::ranges::any_of(name, [](unsigned char c) { return c == '/' || c < ' '; })) {
    Fail("the job name cannot contain a slash or a control character");
  }
}

class JobRowReader {
 public:
  JobRowReader(const RunnerWorkbook& workbook, const Grid& grid, UtcTime now)
      : workbook_(workbook), now_(now), header_(FindTabHeader(grid, kJobsTabColumns)) {
    for (const char* name : {"name", "active", "trigger", "status"}) {
      if (!header_.FindColumnIndex(name))
        Fail("the header lacks the column {}; the required columns are {}", name,
             FormatNameList(kJobsTabColumns));
    }
    stage_columns_ = FindStageColumns(header_);
  }

  size_t first_row() const { return header_.row_index + 1; }

  std::optional<Job> ReadJob(const GridRow& row) const {
    Job job{.name = GetCellText(row, "name"),
            .trigger_text = GetCellText(row, "trigger"),
            .status = GetCellText(row, "status")};
    if (job.name.empty()) job.key_column = header_.names[stage_columns_[0]];
    job.key = GetCellText(row, job.key_column);
    if (job.key.empty() || job.name.starts_with('#')) return std::nullopt;
    try {
      job.is_active = true;  // A row with an invalid `active` cell is reported like an active one.
      job.is_active = ParseActive(GetCellText(row, "active"));
      CheckJobName(job.name);
      ReadTrigger(job);
      ReadStages(row, job);
    } catch (const Error& error) {
      job.error = error.what();
    }
    return job;
  }

 private:
  std::string GetCellText(const GridRow& row, const std::string& column) const {
    return std::string(TrimColumnName(GetCell(row, *header_.FindColumnIndex(column)).text));
  }

  static void ReadTrigger(Job& job) {
    if (!job.is_active && job.trigger_text.empty()) return;
    RunWithErrorContext("trigger " + QuoteValue(job.trigger_text),
                        [&] { job.trigger = ParseTrigger(job.trigger_text); });
  }

  void ReadStages(const GridRow& row, Job& job) const {
    if (!IsBlankRow({row.begin() + std::min(row.size(), header_.names.size()), row.end()})) {
      Fail("the row has too many cells; put quotes around each stage, and double the quotes within it");
    }
    JobContext context = workbook_.MakeJobContext(job.name, now_);
    uint64_t hash = ComputeStableHash(job.trigger_text);
    for (const size_t column : stage_columns_) {
      const std::string_view text = TrimColumnName(GetCell(row, column).text);
      if (text.empty()) break;
      RunWithErrorContext(fmt::format("stage{}", context.stage_number()),
                          [&] { PlanStage(job.stages.emplace_back(ParseStage(text)), context); });
      context.outputs.emplace_back();
      hash = ComputeStableHash(text, ComputeStableHash("\n", hash));
    }
    if (job.stages.empty()) Fail("stage1 is blank");
    job.fingerprint = fmt::format("{:x}", hash);
  }

  const RunnerWorkbook& workbook_;
  UtcTime now_;
  TabHeader header_;
  std::vector<size_t> stage_columns_;
};

void CheckUpstreamJob(const Job& job, const std::vector<Job>& jobs) {
  std::string chain = job.name;
  const Job* upstream = &job;
  for (size_t depth = 0; upstream->HasTrigger(Trigger::Kind::kAfterJob) && depth < jobs.size(); ++depth) {
    upstream = FindJob(jobs, upstream->trigger->job);
    if (upstream == nullptr && depth > 0) return;
    if (upstream == nullptr) Fail("trigger: {}", FormatUnknownJobError(jobs, job.trigger->job));
    chain += " after " + upstream->name;
    if (upstream == &job) Fail("the triggers form a cycle: {}", chain);
  }
}

}  // namespace

std::vector<Job> ReadJobs(const RunnerWorkbook& workbook, UtcTime now) {
  const Grid grid = workbook.workbook().ReadGrid(kJobsTab, kJobsTabColumns);
  std::vector<Job> jobs;
  RunWithErrorContext("tab 'jobs'", [&] {
    const JobRowReader reader(workbook, grid, now);
    for (size_t row = reader.first_row(); row < grid.rows.size(); ++row) {
      if (std::optional<Job> job = reader.ReadJob(grid.rows[row])) jobs.push_back(std::move(*job));
    }
  });
  std::map<std::string, int> name_counts;
  for (const Job& job : jobs) ++name_counts[ToLowercase(job.name)];
  for (Job& job : jobs) {
    try {
      if (!job.name.empty() && name_counts[ToLowercase(job.name)] > 1) {
        Fail("duplicate job name {}; rename one of the jobs", QuoteValue(job.name));
      }
      CheckUpstreamJob(job, jobs);
    } catch (const Error& error) {
      job.error = error.what();
    }
  }
  return jobs;
}

const Job* FindJob(const std::vector<Job>& jobs, std::string_view name) {
  const auto found =
      std::ranges::find_if(jobs, [&](const Job& job) { return EqualsIgnoringCase(job.name, name); });
  return found == jobs.end() ? nullptr : &*found;
}

std::string FormatUnknownJobError(const std::vector<Job>& jobs, std::string_view name) {
  const std::vector<std::string> names(std::from_range, jobs | std::views::transform(&Job::name));
  return fmt::format("unknown job {}; {}", QuoteValue(name), FormatSuggestion(name, names));
}

}  // namespace hivize
