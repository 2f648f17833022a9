#include <arrow/type.h>

#include "cli/commands.h"
#include "cli/row_printer.h"
#include "core/types/row_builder.h"
#include "core/types/time_parser.h"
#include "hivize/runner.h"

namespace hivize {
namespace {

using Kind = JobEvent::Kind;

struct RunFlags {
  RunnerRequest request;
  std::optional<std::string> job;
  std::string now;
  bool watch = false;
  bool check = false;
  bool json = false;
};

UtcTime ParseNowFlag(const std::string& text) {
  const std::optional<ParsedTimestamp> timestamp = TimeFormat("").Parse(text);
  if (!timestamp)
    Fail<UsageError>("invalid value {} for --now; expected a time such as '2024-03-01 06:30'",
                     QuoteValue(text));
  return UtcTime(std::chrono::seconds(timestamp->seconds));
}

void PrintEventAsJson(const JobEvent& event) {
  constexpr std::array kNames = {"started", "retrying", "completed", "failed", "invalid", "trouble", "note"};
  nlohmann::ordered_json line = {{"event", kNames.at(static_cast<size_t>(event.kind))}, {"job", event.job}};
  if (!event.status.empty()) line["status"] = event.status;
  if (event.stage > 0) line["stage"] = event.stage;
  if (!event.error.empty()) line["error"] = event.error;
  if (!event.note.empty()) line["note"] = event.note;
  PrintOutput("{}\n", line.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

void PrintEvent(const JobEvent& event) {
  const std::string job = event.job.empty() ? "" : event.job + ": ";
  if (!event.status.empty() && event.kind != Kind::kInvalid) PrintOutput("{}{}\n", job, event.status);
  const std::string stage = event.stage > 0 ? fmt::format("stage{}: ", event.stage) : "";
  if (!event.note.empty()) PrintOutput("{}{}{}\n", job, stage, event.note);
  if (!event.error.empty()) PrintDiagnostic("hivize: {}{}{}\n", job, stage, event.error);
}

void PrintJobSchedule(const RunnerRequest& request, bool json) {
  const std::vector<JobForecast> forecasts = CheckJobs(request);
  const auto& text = arrow::utf8();
  const auto schema =
      arrow::schema({{"job", text}, {"trigger", text}, {"due", text}, {"note", text}, {"error", text}});
  const auto printer = OpenRowPrinter(*schema, json ? RowFormat::kJson : RowFormat::kAutomatic);
  RowBuilder rows(schema, [&](const arrow::RecordBatch& batch) { printer->AddRows(batch); });
  int64_t invalid_row_count = 0;
  for (const auto& [job, trigger, due, note, error] : forecasts) {
    for (const std::string& cell : {job, trigger, due ? FormatTime(*due) : "", note, error}) {
      rows.AppendText(cell.empty() ? std::nullopt : std::optional<std::string_view>(cell));
    }
    invalid_row_count += error.empty() ? 0 : 1;
  }
  rows.Flush();
  printer->Finish();
  if (invalid_row_count > 0) Fail("{} invalid", FormatCount(invalid_row_count, "job row is", "job rows are"));
}

void ExecuteRunCommand(RunFlags& flags) {
  RunnerRequest& request = flags.request;
  if (!flags.now.empty()) request.clock = [now = ParseNowFlag(flags.now)] { return now; };
  if (flags.check) return PrintJobSchedule(request, flags.json);
  SetCommitNotice("the jobs run and their rows are committed");
  int64_t error_count = 0;
  request.on_event = [&](const JobEvent& event) {
    (flags.json ? PrintEventAsJson : PrintEvent)(event);
    error_count += !event.error.empty() && event.kind != Kind::kRetrying ? 1 : 0;
  };
  if (flags.watch) return WatchJobs(request);
  flags.job ? RunJob(request, *flags.job) : RunDueJobs(request);
  if (error_count > 0) Fail("the run had {}", FormatCount(error_count, "error", "errors"));
}

}  // namespace

void AddRunCommand(CLI::App& app) {
  auto [command, flags] =
      AddCommand(app, "run", ExecuteRunCommand, "Run the jobs that are due in a workbook's jobs tab",
                 "Example:\n  hivize setup && hivize run runner");
  AddOption(command, "runner RUNNER", flags.request.runner,
            "Workbook: a directory, or the title, ID or URL of a Google spreadsheet")
      ->required();
  auto* job = AddOption(command, "--job NAME", flags.job, "Run only this job, regardless of its trigger");
  auto* watch = command
                    .add_flag("--watch", flags.watch,
                              "Keep running, and poll the workbook every runner_read_freq seconds")
                    ->excludes(job);
  command.add_flag("--check", flags.check, "Validate the jobs and show when each is due, but run nothing")
      ->excludes(job, watch);
  AddOption(command, "--now TIME", flags.now, "Use this time, in UTC, as the current time")->excludes(watch);
  AddConfigOptions(command, flags.request.config);
  command.add_flag("--json", flags.json,
                   "Print a line of JSON for each event, or the result of --check as JSON");
}

}  // namespace hivize
