#include "cli/commands.h"

namespace hivize {
namespace {

struct StageFlags {
  StagesRequest request;
  bool json = false;
};

void PrintStageResult(int stage, const StageResult& result) {
  const std::string rows = result.rows ? FormatCount(*result.rows, "row", "rows") : "the rows";
  PrintOutput("stage{}: {}\n", stage,
              result.output.empty() ? "done" : fmt::format("wrote {} to {}", rows, result.output));
  for (const std::string& note : result.notes) PrintOutput("stage{}: {}\n", stage, note);
  if (!result.log.empty()) PrintOutput("stage{}: the log is {}\n", stage, result.log.string());
}

void ExecuteStageCommand(StageFlags& flags) {
  StagesRequest& request = flags.request;
  request.on_retry = [](int stage, int retry, const std::string& error) {
    PrintDiagnostic("stage{}: {}\nstage{}: retry {}\n", stage, error, stage, retry);
  };
  SetCommitNotice("the rows of completed stages are committed");
  if (!flags.json) request.on_stage_done = PrintStageResult;
  const std::vector<StageResult> results = RunStages(request);
  if (!flags.json) return;
  auto stages = nlohmann::ordered_json::array();
  for (const StageResult& result : results) {
    stages.push_back({{"output", ToJsonOrNull(result.output)},
                      {"rows", result.rows ? nlohmann::ordered_json(*result.rows) : nullptr},
                      {"log", ToJsonOrNull(result.log)},
                      {"notes", result.notes}});
  }
  PrintJson({{"stages", stages}});
}

}  // namespace

void AddStageCommand(CLI::App& app) {
  auto [command, flags] =
      AddCommand(app, "stage", ExecuteStageCommand,
                 "Run hive.run, hive.write, hdfs.write or gsheet.write stages", R"(Example:
  hivize stage 'hive.write source:"sales.csv", target:"shop/sales/day"')");
  AddOption(command, "stages STAGE...", flags.request.stages,
            "Stages to run in order; later stages can read earlier outputs as stage1, stage2, ...")
      ->required();
  AddOption(command, "--job NAME", flags.request.job,
            "Job name for the output tables of hive.run, which then do not expire");
  AddConfigOptions(command, flags.request.config);
  command.add_flag("--json", flags.json, "Print the summary as JSON");
}

}  // namespace hivize
