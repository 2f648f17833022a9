#include <filesystem>

#include "cli/cli.h"

int main(int argc, char** argv) {
  hivize::InstallSignalHandlers();
  std::vector<std::string> arguments(argv + 1, argv + argc);
  // The convert-to-hive executable is a symbolic link to this one.
  if (std::filesystem::path(argv[0]).filename() == "convert-to-hive") {
    arguments.emplace(arguments.begin(), "convert-to-hive");
  }
  return hivize::RunCommandLine(arguments);
}
