#include "batch/slurm.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sstream>

#include "core/base/cancellation.h"
#include "core/base/split_string.h"
#include "core/base/string_util.h"
#include "core/io/process.h"

namespace hivize::slurm {
namespace {

// Inside a job, SLURM_* variables describe that job, and a new job would inherit them. SQUEUE_* and SCANCEL_*
// would filter jobs out. SBATCH_WAIT would block sbatch, and SBATCH_ERROR would redirect a task's messages
// away from its log.
bool ShouldInheritVariable(std::string_view variable) {
  if (variable.starts_with("SLURM_CONF") || variable == "SLURM_JWT") return true;
  return !variable.starts_with("SLURM_") && !variable.starts_with("SQUEUE_") &&
         !variable.starts_with("SCANCEL_") && variable != "SBATCH_WAIT" && variable != "SBATCH_ERROR";
}

ProgramResult RunSlurmCommand(const std::vector<std::string>& command) {
  return RunProgram(command, ShouldInheritVariable);
}

// Returns the value of the last option in `options.sbatch_arguments` that has one of `names`, in any getopt
// syntax.
std::optional<std::string> FindSbatchOption(const SlurmOptions& options,
                                            std::initializer_list<std::string_view> names) {
  const std::vector<std::string>& arguments = options.sbatch_arguments;
  std::optional<std::string> value;
  for (size_t i = 0; i < arguments.size(); ++i) {
    for (const std::string_view name : names) {
      const std::string prefix = std::string(name) + (name.starts_with("--") ? "=" : "");
      if (arguments[i] == name) {
        value = i + 1 < arguments.size() ? arguments[i + 1] : "";
      } else if (arguments[i].starts_with(prefix)) {
        value = arguments[i].substr(prefix.size());
      }
    }
  }
  return value;
}

std::optional<std::string> GetClusters(const SlurmOptions& options) {
  return FindSbatchOption(options, {"-M", "--cluster", "--clusters"});
}

// Runs `command` against the clusters that `options` select, or else against the local cluster.
ProgramResult RunOnClusters(std::vector<std::string> command, const SlurmOptions& options) {
  if (const auto clusters = GetClusters(options))
    command.insert(command.begin() + 1, "--clusters=" + *clusters);
  return RunSlurmCommand(command);
}

// Runs `command` once for each selected cluster. scontrol and scancel address only one cluster of a list.
std::vector<ProgramResult> RunOnEachCluster(const std::vector<std::string>& command,
                                            const SlurmOptions& options) {
  const std::optional<std::string> clusters = GetClusters(options);
  if (!clusters) return {RunSlurmCommand(command)};
  std::vector<ProgramResult> results;
  for (const std::string_view cluster : SplitString(*clusters, ',')) {
    results.push_back(RunOnClusters(command, {.sbatch_arguments = {fmt::format("--clusters={}", cluster)}}));
  }
  return results;
}

// Returns whether `errors` reports a job limit of a user, an account or a QOS, or the cluster's MaxJobCount.
bool IsSubmitLimitError(std::string_view errors) {
  constexpr std::array kErrorPatterns = {"SubmitJob", "MaxJobCount", "Unable to create job record",
                                         "temporarily unavailable"};
  return std::ranges::any_of(kErrorPatterns, [&](const char* pattern) { return errors.contains(pattern); });
}

// Returns the number after `key` in `config`, the output of `scontrol show config`.
int64_t ParseConfigValue(const std::string& config, const std::string& key, int64_t default_value) {
  const size_t offset = config.find(key);
  return offset == std::string::npos ? default_value
                                     : std::strtoll(&config[config.find('=', offset) + 1], nullptr, 10);
}

}  // namespace

SlurmOptions ResolveOptions(SlurmOptions options) {
  if (FindSbatchOption(options, {"-W", "--wait"})) {
    Fail<UsageError>("[[sbatch_arg]] cannot pass --wait to sbatch; use [[wait]] instead");
  }
  for (const char* variable : {"SBATCH_CLUSTERS", "SLURM_CLUSTERS"}) {
    const char* clusters = std::getenv(variable);
    if (clusters == nullptr || *clusters == 0 || GetClusters(options)) continue;
    options.sbatch_arguments.push_back(fmt::format("--clusters={}", clusters));
  }
  return options;
}

int64_t GetMaxArrayTasks(const SlurmOptions& options) {
  constexpr int64_t kDefaultMaxArrayTasks = 1001;
  int64_t max_task_count = INT64_MAX;
  for (const ProgramResult& config : RunOnEachCluster({"scontrol", "show", "config"}, options)) {
    max_task_count =
        std::min({max_task_count, ParseConfigValue(config.output, "MaxArraySize", kDefaultMaxArrayTasks),
                  ParseConfigValue(config.output, "max_array_tasks", INT64_MAX)});
  }
  if (max_task_count < 1) {
    Fail("the cluster does not allow job arrays (MaxArraySize is 0); run inside one job, without [[batch]]");
  }
  return max_task_count;
}

std::string GetLogName(std::string_view job_name, std::string_view task) {
  return fmt::format("{}-{}.log", job_name, task);
}

std::vector<std::string> BuildSbatchCommand(const ArrayJob& job, const SlurmOptions& options,
                                            const SubmittedJob& dependency) {
  const std::string& log_dir = options.log_dir.native();
  if (log_dir.contains('\\')) {
    Fail("Slurm cannot log to {}, which contains a backslash; choose another [[slurm_log_dir]]", log_dir);
  }
  const fs::path log_pattern = fs::path(ReplaceAll(log_dir, "%", "%%")) / GetLogName(job.name, "%a");

  std::vector<std::string> command = {"sbatch", "--nodes=1", "--ntasks=1",
                                      fmt::format("--cpus-per-task={}", options.cpus_per_task)};
  // sbatch rejects --mem together with another memory option.
  if (!FindSbatchOption(options, {"--mem-per-cpu", "--mem-per-gpu"})) {
    command.push_back(fmt::format("--mem={}G", job.memory_gb));
  }
  for (const auto& [name, value] :
       {std::pair("partition", options.partition), std::pair("time", options.time),
        std::pair("account", options.account), std::pair("qos", options.qos)}) {
    if (!value.empty()) command.push_back(fmt::format("--{}={}", name, value));
  }
  // The last occurrence of an option applies, so the user's arguments override only the options above.
  command.append_range(options.sbatch_arguments);
  const std::string throttle = options.max_running > 0 ? fmt::format("%{}", options.max_running) : "";
  command.insert(
      command.end(),
      {"--parsable", "--job-name=" + job.name, fmt::format("--array=0-{}{}", job.task_count - 1, throttle),
       "--output=" + log_pattern.string(), "--open-mode=append", "--kill-on-invalid-dep=yes"});
  if (!dependency.id.empty()) command.push_back("--dependency=afterok:" + dependency.id);
  const std::string clusters = GetClusters(options).value_or("");
  if (!dependency.cluster.empty() && (clusters.contains(',') || clusters == "all")) {
    command.push_back("--clusters=" + dependency.cluster);
  }
  command.append_range(job.script);
  return command;
}

SubmittedJob SubmitJob(const std::vector<std::string>& sbatch_command) {
  const ProgramResult result = RunSlurmCommand(sbatch_command);
  const std::string_view errors = TrimWhitespace(result.errors);
  if (!result.succeeded) {
    if (IsSubmitLimitError(errors)) Fail<SubmitLimitExceeded>("{}", errors);
    Fail("{}", errors.empty() ? "sbatch failed" : errors);
  }
  // A site's sbatch wrapper may print other lines before "ID" or "ID;CLUSTER".
  std::string_view line = TrimWhitespace(result.output);
  line.remove_prefix(line.rfind('\n') + 1);
  const std::string_view id = line.substr(0, line.find(';'));
  if (id.empty() || id.find_first_not_of("0123456789") != std::string::npos) {
    Fail("sbatch printed {} instead of a job id", QuoteValue(line));
  }
  return {std::string(id), std::string(line.substr(std::min(id.size() + 1, line.size())))};
}

void CancelJob(const std::string& job_name, const SlurmOptions& options) {
  const CancellationScope cancellation(kUncancellable);  // Rolls back a cancelled submission.
  RunOnEachCluster({"scancel", "--name=" + job_name}, options);
}

bool HasPrivateJobs(const SlurmOptions& options) {
  for (const ProgramResult& config : RunOnEachCluster({"scontrol", "show", "config"}, options)) {
    for (const std::string_view line : SplitString(config.output, '\n')) {
      if (line.starts_with("PrivateData") && line.contains("jobs")) return true;
    }
  }
  return false;
}

Queue ReadQueue(const std::vector<std::string>& job_names, const SlurmOptions& options) {
  const ProgramResult result = RunOnClusters({"squeue", "--all", "--array", "--noheader", "--format=%j %K %T",
                                              fmt::format("--name={}", fmt::join(job_names, ","))},
                                             options);
  if (!result.succeeded) Fail("cannot query Slurm jobs with squeue: {}", TrimWhitespace(result.errors));
  Queue queue;
  std::istringstream lines(result.output);
  for (std::string line; std::getline(lines, line);) {
    std::string name;
    int64_t index = 0;
    std::string state;
    if (!(std::istringstream(line) >> name >> index >> state)) continue;
    const bool is_pending = state == "PENDING" || state.starts_with("REQUEUE") || state == "SPECIAL_EXIT" ||
                            state == "RESV_DEL_HOLD";
    queue[{name, index}] = is_pending ? TaskState::kPending : TaskState::kRunning;
  }
  return queue;
}

}  // namespace hivize::slurm
