#include "cli/commands.h"
#include "cli/output.h"
#include "core/convert/conversion.h"
#include "hivize/report.h"
#include "inventory/model/tld_list.h"
#include "inventory/report/report_readers.h"

namespace hivize {
namespace {

struct ReportFlags {
  ReportRequest request;
  std::vector<std::string> tlds;
  fs::path output;
  bool json = false;
};

void ExecuteReportCommand(ReportFlags& flags) {
  if (flags.output.empty() && !flags.json) Fail<UsageError>("report requires -o FILE.html, --json or both");
  flags.request.tlds = ParseTldArguments(flags.tlds);
  CheckOutsideDataset("-o", flags.output, flags.request.hive);
  Output page(flags.output, flags.output.empty() ? Readers() : FindScanReaders(flags.request, flags.output));
  const Report report = MakeReport(flags.request);
  if (!flags.output.empty()) page.Write(report.html);
  page.Commit();
  for (const std::string& note : report.notes) PrintDiagnostic("hivize: {}\n", note);
  if (flags.json) Output("").Write(report.json + '\n');
}

}  // namespace

void AddReportCommand(CLI::App& app) {
  auto [command, flags] = AddCommand(
      app, "report", ExecuteReportCommand, "Write an HTML storage usage report from an inventory dataset",
      "A tld is a top-level directory below the scanned root, and acq is the acquisition date of the "
      "scan.\n\n"
      "Example:\n  hivize report /data/hive --tld genomics -o genomics.html");
  ReportRequest& request = flags.request;
  AddScanOptions(command, request.hive, flags.tlds, request.read);
  AddOption(command, "--acq YYYY-MM-DD", request.acq, "Date of the scan (default: the latest scan)");
  AddOption(command, "--scans N", request.scans,
            "Number of scans in the growth and churn history (default: 30)");
  AddOption(command, "--cold-days N", request.cold_days,
            "Days without a read or write after which a file is cold (default: 365)");
  AddOption(command, "-o,--output FILE.html", flags.output, "HTML file to write");
  command.add_flag("--json", flags.json, "Print the report's data as JSON");
}

}  // namespace hivize
