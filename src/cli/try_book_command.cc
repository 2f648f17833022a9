#include "cli/commands.h"
#include "hivize/runner.h"

namespace hivize {
namespace {

void ExecuteTryWorkbookCommand(RunnerRequest& request) {
  // A failed write must not stop the test, which would leave its tab behind. ParseAndRun reports the failure.
  TryWorkbook(request, [](const std::string& step) {
    std::fputs(fmt::format("ok: {}\n", step).c_str(), stdout);
    std::fflush(stdout);
  });
}

}  // namespace

void AddTryWorkbookCommand(CLI::App& app) {
  auto [command, request] =
      AddCommand(app, "try-book", ExecuteTryWorkbookCommand,
                 "Test access to a workbook by writing, reading and removing a temporary tab",
                 "Example:\n  hivize try-book 'Sales jobs' --config config");
  AddOption(command, "workbook WORKBOOK", request.runner,
            "Workbook: a directory, or the title, ID or URL of a Google spreadsheet")
      ->required();
  AddConfigOptions(command, request.config);
}

}  // namespace hivize
