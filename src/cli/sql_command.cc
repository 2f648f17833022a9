#include <arrow/type.h>

#include "cli/commands.h"
#include "cli/row_printer.h"
#include "core/io/file.h"
#include "hiveql/syntax/script.h"

namespace hivize {
namespace {

struct SqlFlags {
  SqlRequest request;
  std::vector<std::string> params;
  bool json = false;
};

// Runs `print`, which writes rows of the last statement. All earlier statements are committed by then.
template <class Print>
void PrintQueryRows(const std::string& script, Print print) try {
  print();
} catch (const Error& error) {
  if (!hiveql::HasWriteStatement(script)) throw;
  SetCommitNotice("the script's changes are committed");
  Fail("{}. The script's changes are committed; repeat only its last statement", error.what());
}

void ExecuteSqlCommand(SqlFlags& flags) {
  SqlRequest& request = flags.request;
  if (request.file == "-") request.file = "/dev/stdin";
  if (request.hql.empty() && !request.file.empty()) {
    request.hql = ReadWholeFile(request.file);
    if (!request.hql.empty()) request.file.clear();
  }
  for (const std::string& text : flags.params) request.params.push_back(SplitAssignment("--param", text));
  std::unique_ptr<RowPrinter> printer;
  request.on_columns = [&](const std::shared_ptr<arrow::Schema>& columns) {
    printer = OpenRowPrinter(*columns, flags.json ? RowFormat::kJson : RowFormat::kAutomatic);
  };
  request.on_rows = [&](const arrow::RecordBatch& rows) {
    PrintQueryRows(request.hql, [&] { printer->AddRows(rows); });
  };
  try {
    RunSql(request);
    if (printer) return PrintQueryRows(request.hql, [&] { printer->Finish(); });
  } catch (const Error&) {
    // The reader needs no more rows, and a failure status would make a retry repeat the changes.
    if (HasCommitNotice() && HasOutputReaderExited()) return;
    throw;
  }
  if (flags.json) {
    SetCommitNotice("the script's changes are committed");
    PrintJson(nlohmann::ordered_json::array());
  }
}

}  // namespace

void AddSqlCommand(CLI::App& app) {
  auto [command, flags] = AddCommand(
      app, "sql", ExecuteSqlCommand, "Run HiveQL, and print the last statement's rows",
      "Example:\n  hivize sql \"select * from shop.sales where day = '@day'\" --param day=2024-03-01");
  SqlRequest& request = flags.request;
  command.usage("Usage: hivize sql HQL | -f FILE [OPTIONS]");
  AddOption(command, "hql HQL", request.hql, "HiveQL statements, separated by semicolons");
  AddOption(command, "-f,--file FILE", request.file,
            "Read the statements from a file, or from standard input for -");
  AddOption(command, "-p,--param NAME=VALUE", flags.params, "Set the script parameter @NAME");
  AddOption(command, "--cluster NAME", request.cluster,
            "Cluster to run on (default: the first configured cluster)");
  AddOption(command, "--user NAME", request.user, "User to run as on a remote cluster");
  AddOption(command, "--timeout SECONDS", request.timeout, "Cancel the script after this many seconds");
  AddConfigOptions(command, request.config);
  command.add_flag("--json", flags.json, "Print JSON (default: a table on a terminal, and CSV elsewhere)");
}

}  // namespace hivize
