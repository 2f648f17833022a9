#include "core/base/system_limits.h"

#include <malloc.h>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "core/base/error.h"
#include "core/base/memory_budget.h"

namespace hivize {
namespace {

// Returns the integer at `index` in the file `path`, or 0 if there is none, as for the limit "max".
int64_t ReadIntegerFromFile(const fs::path& path, int index = 0) {
  std::ifstream file(path);
  int64_t number = 0;
  for (int i = 0; i <= index; ++i) file >> number;
  return file ? number : 0;
}

int64_t ReadIntegerFromEnvironment(const char* name) {
  const char* text = std::getenv(name);
  return text == nullptr ? 0 : std::strtoll(text, nullptr, 10);
}

// Returns the directories of this process's cgroups and of their ancestors, whose limits also apply.
std::vector<fs::path> ListCgroupDirectories(const std::string& controller) {
  std::vector<fs::path> directories;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    const size_t first_colon = line.find(':');
    const size_t second_colon = line.find(':', first_colon + 1);
    const std::string controllers = line.substr(first_colon + 1, second_colon - first_colon - 1);
    if (!controllers.empty() && controllers.find(controller) == std::string::npos) continue;
    directories.push_back(fs::path("/sys/fs/cgroup") / controllers);
    for (const fs::path& name : fs::path(line.substr(second_colon + 1)).relative_path()) {
      directories.push_back(directories.back() / name);
    }
  }
  return directories;
}

void ApplyLimit(int64_t& minimum, int64_t limit) {
  if (limit > 0) minimum = std::min(minimum, limit);
}

}  // namespace

int64_t GetSystemMemoryLimit() {
  int64_t minimum = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const fs::path& directory : ListCgroupDirectories("memory")) {
    for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
      ApplyLimit(minimum, ReadIntegerFromFile(directory / name));
    }
  }
  const int64_t core_count = std::max({ReadIntegerFromEnvironment("SLURM_CPUS_PER_TASK"),
                                       ReadIntegerFromEnvironment("SLURM_CPUS_ON_NODE"), 1L});
  ApplyLimit(minimum, ReadIntegerFromEnvironment("SLURM_MEM_PER_NODE") * kMiB);
  ApplyLimit(minimum, ReadIntegerFromEnvironment("SLURM_MEM_PER_CPU") * core_count * kMiB);
  return minimum;
}

int GetAvailableCoreCount() {
  int64_t minimum = std::max(1U, std::thread::hardware_concurrency());
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0) ApplyLimit(minimum, CPU_COUNT(&cores));
  const auto apply_quota = [&](int64_t quota, int64_t period) {
    if (period > 0) ApplyLimit(minimum, (quota + period - 1) / period);
  };
  for (const fs::path& directory : ListCgroupDirectories("cpu")) {
    apply_quota(ReadIntegerFromFile(directory / "cpu.max"), ReadIntegerFromFile(directory / "cpu.max", 1));
    apply_quota(ReadIntegerFromFile(directory / "cpu.cfs_quota_us"),
                ReadIntegerFromFile(directory / "cpu.cfs_period_us"));
  }
  ApplyLimit(minimum, ReadIntegerFromEnvironment("SLURM_CPUS_PER_TASK"));
  return static_cast<int>(minimum);
}

int64_t GetOpenFileLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<int64_t>(std::min<rlim_t>(limit.rlim_cur, INT32_MAX));
}

void RaiseOpenFileLimit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

int64_t MeasureResidentBytes() {
  // With a replaced malloc, the first malloc_trim initializes glibc's heap, which is not thread-safe.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  malloc_trim(0);
  return ReadIntegerFromFile("/proc/self/statm", 1) * sysconf(_SC_PAGESIZE);
}

}  // namespace hivize
