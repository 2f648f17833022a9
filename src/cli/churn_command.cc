#include "cli/commands.h"
#include "cli/row_printer.h"
#include "core/convert/conversion.h"
#include "inventory/churn/churn_readers.h"
#include "inventory/churn/churn_rows.h"
#include "inventory/model/tld_list.h"

namespace hivize {
namespace {

struct ChurnFlags {
  ChurnRequest request;
  std::vector<std::string> tlds;
  bool lists_files = false;
  RowFormat format = RowFormat::kAutomatic;
  fs::path output;
};

void ExecuteChurnCommand(ChurnFlags& flags) {
  flags.request.tlds = ParseTldArguments(flags.tlds);
  CheckOutsideDataset("-o", flags.output, flags.request.hive);
  const Readers readers = flags.output.empty() ? Readers() : FindScanReaders(flags.request, flags.output);
  const auto printer =
      OpenRowPrinter(*MakeChurnSchema(flags.lists_files), flags.format, flags.output, readers);
  const ChurnResult result =
      StreamChurnRows(flags.request, flags.lists_files, [&](const auto& batch) { printer->AddRows(batch); });
  printer->Finish();
  for (const std::string& note : result.notes) PrintDiagnostic("hivize: {}\n", note);
}

}  // namespace

void AddChurnCommand(CLI::App& app) {
  auto [command, flags] = AddCommand(
      app, "churn", ExecuteChurnCommand, "Count the files that changed between two inventory scans",
      "A tld is a top-level directory below the scanned root; the output has one row per tld.\n\n"
      "Example:\n  hivize churn /data/hive --from 2026-09-01 --to 2026-09-30 -o september.csv");
  ChurnRequest& request = flags.request;
  AddScanOptions(command, request.hive, flags.tlds, request.read);
  AddOption(command, "--from YYYY-MM-DD", request.from,
            "Date of the old scan (default: the scan before --to)");
  AddOption(command, "--to YYYY-MM-DD", request.to, "Date of the new scan (default: the latest scan)");
  command.add_flag("--all", request.all, "Compare each pair of consecutive scans between --from and --to");
  command.add_flag("--files", flags.lists_files,
                   "List the created, deleted and modified files instead of counting them");
  AddChoiceOption(
      command, "--format", flags.format,
      {{"table", RowFormat::kTable},
       {"csv", RowFormat::kCsv},
       {"json", RowFormat::kJson},
       {"parquet", RowFormat::kParquet}},
      "Output format (default: by the extension of --output; otherwise a table on a terminal, and CSV "
      "elsewhere)");
  command.add_flag_callback(
      "--json", [&format = flags.format] { format = RowFormat::kJson; }, "Same as --format json");
  AddOption(command, "-o,--output FILE", flags.output, "Write to this file instead of standard output");
}

}  // namespace hivize
