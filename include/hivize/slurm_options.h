#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace hivize {

struct SlurmOptions {
  int cpus_per_task = 2;
  std::string partition;
  std::string time;
  std::string account;
  std::string qos;
  int max_running = 0;            // Concurrent tasks of each array. 0: no limit.
  std::filesystem::path log_dir;  // Empty: logs/ in the plan directory.
  std::vector<std::string> sbatch_arguments;
  // The program that tasks run. Empty: the `hivize` on PATH, or else the one installed with this library.
  std::filesystem::path hivize_program;
};

}  // namespace hivize
