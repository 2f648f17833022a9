#include "cli/commands.h"
#include "hivize/verify.h"

namespace hivize {
namespace {

struct VerifyFlags {
  fs::path dataset_path;
  bool json = false;
};

void ExecuteVerifyCommand(VerifyFlags& flags) {
  const VerifyResult result = Verify(flags.dataset_path);
  if (flags.json) {
    PrintJson({{"leaves", result.leaves},
               {"files", result.files},
               {"rows", result.rows},
               {"problems", result.problems}});
  } else {
    for (const std::string& problem : result.problems) PrintOutput("{}\n", problem);
    PrintOutput("{}{} in {} and {}\n", result.problems.empty() ? "OK: " : "Checked ",
                FormatCount(result.rows, "row", "rows"),
                FormatCount(result.leaves, "partition", "partitions"),
                FormatCount(result.files, "file", "files"));
  }
  if (result.problems.empty()) return;
  Fail("{} has {}; the first: {}", flags.dataset_path.string(),
       FormatCount(std::ssize(result.problems), "problem", "problems"), result.problems[0]);
}

}  // namespace

void AddVerifyCommand(CLI::App& app) {
  auto [command, flags] =
      AddCommand(app, "verify", ExecuteVerifyCommand,
                 "Check that all files are readable, schemas match and partitions are sorted",
                 "Example:\n  hivize verify sales");
  AddOption(command, "hive HIVE", flags.dataset_path, "Dataset directory")->required();
  command.add_flag("--json", flags.json, "Print the result as JSON");
}

}  // namespace hivize
