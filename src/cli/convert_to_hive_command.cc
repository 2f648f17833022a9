#include <utility>

#include "cli/commands.h"
#include "cli/progress_display.h"
#include "core/base/split_string.h"
#include "core/io/file.h"
#include "hivize/inventory.h"
#include "inventory/model/tld_list.h"

namespace hivize {
namespace {

constexpr const char* kConvertToHiveName = "convert-to-hive";
constexpr const char* kConvertToHiveDescription =
    "Convert a GPFS inventory to a tld=/acq= dataset, locally or on Slurm";

struct ConvertToHiveFlags {
  InventoryRequest request;
  std::vector<std::string> paths;
  std::vector<std::string> tlds;
  bool json = false;
  std::vector<const CLI::Option*> slurm_options;
};

void AddSlurmFlags(CLI::App& command, InventoryRequest& request) {
  SlurmOptions& slurm = request.slurm;
  command.option_defaults()->group("Slurm");
  command.add_flag("--batch", request.batch, "Submit Slurm job arrays instead of running locally");
  command.add_flag("--wait", request.wait, "Wait for the jobs, and fail if any of them fails");
  AddOption(command, "--mem-factor X", request.mem_factor,
            "Multiplier of a tld's estimated size, which selects its memory group (default: 3)");
  AddOption(command, "--max-mem-group GB", request.max_mem_group,
            "Largest memory group in GiB: 8, 16, 32, 64 or 128 (default: 128)");
  AddOption(command, "--cpus-per-task N", slurm.cpus_per_task, "CPUs for each task (default: 2)")
      ->check(CLI::Range(1, 4096));
  AddOption(command, "--partition NAME", slurm.partition, "Slurm partition to submit to");
  AddOption(command, "--time TIME", slurm.time, "Time limit of each task, in the format of sbatch");
  AddOption(command, "--account NAME", slurm.account, "Slurm account to charge");
  AddOption(command, "--qos NAME", slurm.qos, "Slurm quality of service");
  AddOption(command, "--max-running N", slurm.max_running,
            "Maximum number of concurrent tasks in each job array")
      ->check(CLI::Range(1, INT32_MAX));
  AddOption(command, "--slurm-log-dir DIR", slurm.log_dir,
            "Directory for task logs (default: in the plan directory)");
  AddOption(command, "--sbatch-arg ARG", slurm.sbatch_arguments,
            "Extra argument for sbatch, as in --sbatch-arg=--nice=10");
}

void AddConvertToHiveFlags(CLI::App& command, ConvertToHiveFlags& flags) {
  InventoryRequest& request = flags.request;
  command.usage("Usage: convert-to-hive INPUT HIVE [OPTIONS]");
  command.footer(
      "A tld is a top-level directory below the scanned root, and acq is the acquisition date of the "
      "scan.\n\n"
      "Example:\n  convert-to-hive list-policy_2026-09-30.log.gz /data/hive --root /data/project --batch");
  AddOption(command, "paths INPUT HIVE", flags.paths,
            "Parquet files or policy logs (files, directories or globs), then the dataset directory")
      ->required();
  AddOption(command, "--tld A,B|FILE", flags.tlds,
            "Convert only these tlds: a list, or a file with one per line (default: all)");
  AddOption(command, "--acq YYYY-MM-DD", request.acq,
            "Date of the scan (default: the date in the input's name)");
  AddOption(command, "--root DIR", request.root,
            "Parent directory of the tlds, for input without a tld column");
  command.add_flag("--no-clobber", request.no_clobber,
                   "Skip the tlds that are already converted for this date");
  command.add_flag("--replace", request.replace, "Replace the tlds that are already converted for this date");
  command.add_flag("--drop-new-columns", request.drop_new_columns,
                   "Drop input columns that the dataset does not have");
  command.add_flag("--allow-schema-change", request.allow_schema_change,
                   "Allow partitions whose schema differs from the dataset's");
  command.add_flag("--dry-run", request.dry_run,
                   "Write the Slurm plan and print its commands, but run nothing");
  command.add_flag("--json", flags.json, "Print the summary as JSON");
  AddWriteOptions(command, request.write);

  command.option_defaults()->group("Policy logs");
  AddListOption(command, "--show-fields NAME,...", request.log.show_fields,
                "Column names for positional SHOW values");
  AddChoiceOption(command, "--escape", request.log.escape,
                  {{"percent", Escape::kPercent}, {"none", Escape::kNone}},
                  "Whether the policy had ESCAPE '%' (default: detected)");
  AddOption(command, "--max-bad-lines N", request.log.max_bad_lines,
            "Move up to N malformed lines to a file instead of failing")
      ->check(CLI::Range(int64_t{0}, INT64_MAX));
  AddSlurmFlags(command, request);
  flags.slurm_options = std::as_const(command).get_options(
      [](const CLI::Option* option) { return option->get_group() == "Slurm"; });
}

InventoryRequest MakeInventoryRequest(const ConvertToHiveFlags& flags) {
  if (flags.paths.size() < 2)
    Fail<UsageError>("convert-to-hive requires at least one INPUT, followed by the output directory HIVE");
  InventoryRequest request = flags.request;
  for (const CLI::Option* option : flags.slurm_options) {
    if (option->count() == 0 || request.batch || request.dry_run) continue;
    Fail<UsageError>("{} needs --batch; without it the conversion runs on this host", option->get_name());
  }
  request.inputs.assign(flags.paths.begin(), flags.paths.end() - 1);
  request.hive = flags.paths.back();
  request.tlds = ParseTldArguments(flags.tlds);
  return request;
}

void PrintInventoryAsJson(const InventoryResult& result, bool dry_run) {
  nlohmann::ordered_json out = ToJson(result.converted, dry_run);
  out.update({{"acq", result.acq},
              {"missing_tlds", result.missing_tlds},
              {"nothing_to_do", result.nothing_to_do},
              {"bad_lines", result.bad_lines},
              {"bad_lines_file", ToJsonOrNull(result.bad_lines_file)},
              {"plan_dir", ToJsonOrNull(result.plan_dir)},
              {"groups", nlohmann::ordered_json::array()},
              {"commands", result.commands},
              {"job_ids", result.job_ids}});
  for (const MemoryGroup& group : result.groups) {
    out["groups"].push_back({{"group_gb", group.gb},
                             {"tlds", group.tlds},
                             {"tasks", group.tasks},
                             {"rows", group.rows},
                             {"estimated_bytes", group.estimated_bytes}});
  }
  PrintJson(out);
}

void PrintBatchPlan(const InventoryResult& result, const InventoryRequest& request) {
  PrintOutput("Plan for {} in {}\n", result.acq, result.plan_dir.string());
  for (const MemoryGroup& group : result.groups) {
    const std::string content = group.rows == 0
                                    ? "the log"
                                    : fmt::format("{}, {}", FormatCount(group.tlds, "tld", "tlds"),
                                                  FormatCount(group.rows, "row", "rows"));
    PrintOutput("  {:>3} GiB: {}, about {}, in {}\n", group.gb, content, FormatBytes(group.estimated_bytes),
                FormatCount(group.tasks, "task", "tasks"));
  }
  if (result.converted.leaves_skipped > 0) {
    PrintOutput("Skipped as already converted: {}\n",
                FormatCount(result.converted.leaves_skipped, "tld", "tlds"));
  }
  if (request.dry_run) {
    PrintOutput("Dry run; --batch would submit:\n{}\n", fmt::join(result.commands, "\n"));
  } else {
    PrintOutput("Submitted as {} {}{}\n", result.job_ids.size() == 1 ? "job" : "jobs",
                fmt::join(result.job_ids, ", "), request.wait ? "" : "; `hivize status` shows the progress");
  }
}

void ExecuteConvertToHiveCommand(ConvertToHiveFlags& flags) {
  InventoryRequest request = MakeInventoryRequest(flags);
  request.on_planned = [&](const InventoryResult& plan) {
    if (!request.dry_run) SetCommitNotice("the jobs are submitted");
    if (!flags.json) PrintBatchPlan(plan, request);
  };
  const InventoryResult result = RunWithProgressDisplay(request, ConvertInventory);
  if (!request.dry_run && !request.batch && !result.nothing_to_do) SetCommitNotice("the rows are committed");
  if (!result.missing_tlds.empty()) {
    PrintDiagnostic("hivize: not in the data: {}\n", FormatNameList(result.missing_tlds));
  }
  if (result.bad_lines > 0) {
    PrintDiagnostic("hivize: skipped {}; see {}\n",
                    FormatCount(result.bad_lines, "malformed line", "malformed lines"),
                    result.bad_lines_file.string());
  }
  if (flags.json) return PrintInventoryAsJson(result, request.dry_run);
  if (result.nothing_to_do) {
    PrintOutput("Nothing to do: {} already converted for {}, and no other remains\n",
                FormatCount(result.converted.leaves_skipped, "tld is", "tlds are"), result.acq);
  } else if (result.plan_dir.empty() || (request.wait && !request.dry_run)) {
    PrintSummary(result.converted, /*dry_run=*/false);
  }
}

std::vector<std::string> GetArgumentsOrProcessArguments(const Arguments& explicit_arguments) {
  if (explicit_arguments) return *explicit_arguments;
  const std::string command_line = ReadWholeFile("/proc/self/cmdline");
  const std::vector<std::string_view> words = SplitString(command_line, '\0');  // The last one is empty.
  return {words.begin() + 1, words.end() - 1};
}

}  // namespace

void AddConvertToHiveCommand(CLI::App& app) {
  auto [command, flags] = AddCommand(app, kConvertToHiveName, ExecuteConvertToHiveCommand,
                                     kConvertToHiveDescription, /*footer=*/"");
  flags.request.slurm.hivize_program = fs::read_symlink("/proc/self/exe");
  AddConvertToHiveFlags(command, flags);
}

InventoryRequest ParseConvertToHiveArguments(const Arguments& arguments) {
  CLI::App command(kConvertToHiveDescription, kConvertToHiveName);
  ConvertToHiveFlags flags;
  AddConvertToHiveFlags(command, flags);
  const std::vector<std::string> words = GetArgumentsOrProcessArguments(arguments);
  try {
    command.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::Success&) {
    throw UsageError(command.help());
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  return MakeInventoryRequest(flags);
}

int RunConvertToHive(const Arguments& arguments) {
  CLI::App command(kConvertToHiveDescription, kConvertToHiveName);
  ConvertToHiveFlags flags;
  AddConvertToHiveFlags(command, flags);
  command.callback([&] { ExecuteConvertToHiveCommand(flags); });
  return ParseAndRun(command, GetArgumentsOrProcessArguments(arguments));
}

}  // namespace hivize
