#pragma once

#include <string>
#include <vector>

namespace hivize {

// Runs `hivize ARGUMENTS`, printing results and errors, and returns the exit status.
int RunCommandLine(const std::vector<std::string>& arguments);

// Makes SIGINT, SIGTERM and SIGHUP call Interrupt(), and turns SIGXFSZ and SIGPIPE into write errors.
void InstallSignalHandlers();

}  // namespace hivize
