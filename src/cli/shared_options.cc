#include <charconv>

#include "cli/commands.h"
#include "hivize/report.h"

namespace hivize {
namespace {

// Parses a size such as "2G", "512MiB" or "1.5gb" into bytes.
int64_t ParseMemorySize(const std::string& text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string unit = ToLowercase(TrimWhitespace(end));
  const size_t power = std::string_view("kmgt").find(unit[0]) + 1;  // 0 without a prefix.
  const std::string suffix = unit.substr(power > 0 ? 1 : 0);
  const bool is_known_unit = suffix.empty() || suffix == "b" || (power > 0 && suffix == "ib");
  const double bytes = std::ldexp(number, 10 * static_cast<int>(power));
  if (error != std::errc() || !is_known_unit || !(bytes >= 1 && bytes < 1e18)) {
    Fail<UsageError>("invalid value {} for --memory; expected a size such as 512M or 2G", QuoteValue(text));
  }
  return static_cast<int64_t>(bytes);
}

void AddResourceOptions(CLI::App& command, int64_t& memory_limit_bytes, const std::string& memory_help,
                        int& thread_count) {
  AddParsedOption(command, "--memory SIZE", memory_limit_bytes, ParseMemorySize, memory_help);
  AddOption(command, "--threads N", thread_count, "Maximum number of threads (default: the available cores)")
      ->check(CLI::Range(1, 4096));
}

}  // namespace

void AddConfigOptions(CLI::App& command, ConfigChoice& choice) {
  AddOption(command, "--config DIR", choice.folder,
            "Configuration directory (default: HIVIZE_CONFIG, or config/)");
  AddOption(command, "--env NAME", choice.environment,
            "Configuration environment (default: HIVIZE_ENV, or development)");
}

void AddScanOptions(CLI::App& command, fs::path& dataset_path, std::vector<std::string>& tlds,
                    ReadOptions& options) {
  AddOption(command, "hive HIVE", dataset_path, "Dataset directory that convert-to-hive wrote")->required();
  AddOption(command, "--tld A,B|FILE", tlds,
            "Read only these tlds: a list, or a file with one per line (default: all)");
  AddResourceOptions(command, options.memory,
                     "Memory for aggregation and sorting, at least 256M (default: 2G)", options.threads);
  AddOption(command, "--spill-dir DIR", options.spill_dir,
            "Directory for spill files (default: the system's temporary directory)");
}

void AddWriteOptions(CLI::App& command, WriteOptions& options) {
  AddResourceOptions(command, options.memory,
                     "Peak memory of the process, at least 256M (default: half of the available memory)",
                     options.threads);
  AddChoiceOption(command, "--compression", options.compression,
                  {{"zstd", Compression::kZstd},
                   {"snappy", Compression::kSnappy},
                   {"gzip", Compression::kGzip},
                   {"none", Compression::kNone}},
                  "Compression codec (default: zstd)");
  AddOption(command, "--max-rows-per-file N", options.max_rows_per_file,
            "Split partitions into files of at most N rows (default: one file per partition)")
      ->check(CLI::Range(int64_t{1}, INT64_MAX));
  command.add_flag("--plain-pages", options.plain_pages,
                   "Use only encodings that older Hive and Impala versions can read");
  AddOption(command, "--spill-dir DIR", options.spill_dir,
            "Directory for spill files (default: beside the dataset)");
}

}  // namespace hivize
