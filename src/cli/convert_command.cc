#include <charconv>

#include "cli/commands.h"
#include "cli/progress_display.h"

namespace hivize {
namespace {

struct ConvertFlags {
  ConvertRequest request;
  std::vector<std::string> paths;
  std::vector<std::string> sort_by;
  std::vector<std::string> constants;
  bool json = false;
};

// Parses NAME, NAME:asc or NAME:desc. Any other suffix is part of the column name.
SortColumn ParseSortColumn(std::string_view text) {
  const size_t colon = text.rfind(':');
  const std::string direction = colon == text.npos ? "" : ToLowercase(TrimWhitespace(text.substr(colon + 1)));
  if (direction != "asc" && direction != "desc") return {std::string(TrimWhitespace(text))};
  return {std::string(TrimWhitespace(text.substr(0, colon))), direction == "desc"};
}

// Accepts one character, "tab", \t, or a code in hexadecimal (\x01) or, as Hive writes it, in octal (\001).
char ParseDelimiter(std::string_view text) {
  if (text.size() == 1) return text[0];
  if (EqualsIgnoringCase(text, "tab") || text == "\\t") return '\t';
  if (text.starts_with('\\')) {
    const bool is_hexadecimal = text.starts_with("\\x");
    const std::string_view digits = text.substr(is_hexadecimal ? 2 : 1);
    char code = 0;
    const char* end = std::from_chars(digits.begin(), digits.end(), code, is_hexadecimal ? 16 : 8).ptr;
    if (end == digits.end() && code > 0) return code;
  }
  Fail<UsageError>(
      "invalid value {} for --delimiter; expected one ASCII character, tab, or a code such as \\x01",
      QuoteValue(text));
}

void AddTextOptions(CLI::App& command, ConvertRequest& request) {
  AddOption(command, "--encoding NAME", request.encoding,
            "Character encoding of text input (default: UTF-8)");
  AddParsedOption(
      command, "--delimiter C", request.delimiter, ParseDelimiter,
      "Field delimiter of text input: a character, tab, or a code such as \\x01 (default: detected)");
  command.add_flag("--no-header", request.no_header, "Treat the first row of text input as data");
  AddListOption(command, "--columns A,B", request.columns,
                "Column names for text input, replacing those in the header");
  AddListOption(command, "--null-values NA,\\N", request.null_values,
                "Values that mean NULL in text input, besides the empty value");
}

void ExecuteConvertCommand(ConvertFlags& flags) {
  if (flags.paths.size() < 2)
    Fail<UsageError>("convert requires at least one SOURCE, followed by the output directory HIVE");
  ConvertRequest& request = flags.request;
  request.sources.assign(flags.paths.begin(), flags.paths.end() - 1);
  request.hive = flags.paths.back();
  for (const std::string& text : flags.sort_by) request.sort_by.push_back(ParseSortColumn(text));
  for (const std::string& text : flags.constants) request.constants.push_back(SplitAssignment("--set", text));
  const ConvertResult result = RunWithProgressDisplay(request, Convert);
  if (!request.dry_run) SetCommitNotice("the rows are committed");
  if (flags.json) return PrintJson(ToJson(result, request.dry_run));
  PrintSummary(result, request.dry_run);
}

}  // namespace

void AddConvertCommand(CLI::App& app) {
  auto [command, flags] = AddCommand(
      app, "convert", ExecuteConvertCommand, "Convert Parquet, CSV or TSV to a sorted, partitioned dataset",
      "Example:\n  hivize convert 'logs/*.csv.gz' events --partition-by site,'day=date(ts)' --sort-by ts");
  ConvertRequest& request = flags.request;
  command.usage("Usage: hivize convert SOURCE... HIVE [OPTIONS]");
  AddOption(command, "paths SOURCE... HIVE", flags.paths,
            "Input files, directories, globs or - for standard input, then the dataset directory")
      ->required();
  AddListOption(command, "--partition-by K,...", request.partition_by,
                "Partition keys: column names, or NAME=year(C), month(C) or date(C) of a column C");
  AddListOption(command, "--sort-by C[:desc],...", flags.sort_by, "Columns to sort each partition by");
  AddOption(command, "--set K=VALUE", flags.constants,
            "Add a constant partition key, which comes last unless --partition-by lists it");
  AddChoiceOption(
      command, "--if-exists", request.if_exists,
      {{"error", IfExists::kError},
       {"skip", IfExists::kSkip},
       {"replace", IfExists::kReplace},
       {"merge", IfExists::kMerge}},
      "Action for partitions that already have data; merge appends the new rows (default: error)");
  command.add_flag("--drop", request.drop, "Replace the whole dataset");
  AddOption(command, "--schema FILE", request.schema_file,
            "File that gives the name, datatype and optional format of columns");
  AddTextOptions(command, request);
  command.add_flag("--allow-schema-change", request.allow_schema_change,
                   "Allow partitions whose schema differs from the dataset's");
  AddWriteOptions(command, request.write);
  command.add_flag("--dry-run", request.dry_run, "Read the input and print the summary, but write nothing");
  command.add_flag("--json", flags.json, "Print the summary as JSON");
}

}  // namespace hivize
