#include "cli/commands.h"

namespace hivize {
namespace {

struct SetupFlags {
  fs::path directory;
  bool json = false;
};

void ExecuteSetupCommand(SetupFlags& flags) {
  auto list = nlohmann::ordered_json::array();
  for (const SetupFile& file : Setup(flags.directory)) {
    list.push_back({{"path", file.path}, {"written", file.written}});
    if (!flags.json)
      fmt::print("{} {}\n", file.written ? "Wrote" : "Kept", fs::proximate(file.path).string());
  }
  if (flags.json) PrintJson({{"files", list}});
}

}  // namespace

void AddSetupCommand(CLI::App& app) {
  auto [command, flags] = AddCommand(app, "setup", ExecuteSetupCommand,
                                     "Write a sample configuration and Runner, keeping existing files",
                                     "Example:\n  hivize setup");
  AddOption(command, "--config DIR", flags.directory,
            "Configuration directory (default: HIVIZE_CONFIG, or config/)");
  command.add_flag("--json", flags.json, "Print the list of files as JSON");
}

}  // namespace hivize
