#include "inventory/convert/command_line.h"

#include <fmt/ranges.h>

#include <array>

namespace hivize {

std::vector<std::string> BuildCommandLine(const InventoryRequest& request, const Scan& scan) {
  constexpr std::array kEscapeNames = {"", "percent", "none"};
  constexpr std::array kCodecNames = {"zstd", "snappy", "gzip", "none"};
  std::vector<std::string> words = {"convert-to-hive"};
  for (const std::string& input : request.inputs) words.push_back(fs::absolute(input));
  words.insert(words.end(), {fs::absolute(request.hive), "--batch", "--acq=" + scan.acq});

  const InventoryRequest defaults;
  const auto add_flag = [&](std::string_view flag, const auto& value, const auto& default_value) {
    if (value != default_value) words.push_back(fmt::format("--{}={}", flag, value));
  };
  const auto add_path_flag = [&](std::string_view flag, const fs::path& path) {
    if (!path.empty()) add_flag(flag, fs::absolute(path).string(), "");
  };
  add_flag("root", scan.root, "");
  add_flag("mem-factor", request.mem_factor, defaults.mem_factor);
  add_flag("max-mem-group", request.max_mem_group, defaults.max_mem_group);
  add_flag("show-fields", fmt::to_string(fmt::join(request.log.show_fields, ",")), "");
  add_flag("escape", std::string_view(kEscapeNames.at(static_cast<size_t>(request.log.escape))), "");
  add_flag("max-bad-lines", request.log.max_bad_lines, 0);
  add_flag("cpus-per-task", request.slurm.cpus_per_task, defaults.slurm.cpus_per_task);
  add_flag("partition", request.slurm.partition, "");
  add_flag("time", request.slurm.time, "");
  add_flag("account", request.slurm.account, "");
  add_flag("qos", request.slurm.qos, "");
  add_flag("max-running", request.slurm.max_running, 0);
  add_path_flag("slurm-log-dir", request.slurm.log_dir);
  for (const std::string& argument : request.slurm.sbatch_arguments) add_flag("sbatch-arg", argument, "");
  add_flag("memory", request.write.memory, 0);
  add_flag("threads", request.write.threads, 0);
  add_flag("compression", std::string_view(kCodecNames.at(static_cast<size_t>(request.write.compression))),
           "zstd");
  add_flag("max-rows-per-file", request.write.max_rows_per_file, 0);
  add_path_flag("spill-dir", request.write.spill_dir);
  if (request.write.plain_pages) words.emplace_back("--plain-pages");
  if (request.allow_schema_change) words.emplace_back("--allow-schema-change");
  if (request.drop_new_columns) words.emplace_back("--drop-new-columns");
  return words;
}

}  // namespace hivize
