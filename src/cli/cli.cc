#include "cli/cli.h"

#include <csignal>

#include "cli/commands.h"
#include "core/base/word_matching.h"

namespace hivize {
namespace {

constexpr int kSigpipeStatus = 128 + SIGPIPE;

void AddVersionFlag(CLI::App& command) { command.set_version_flag("--version", "hivize " HIVIZE_VERSION); }

// Throws UsageError if `app` has subcommands and the first argument is neither one of them nor a flag.
void ValidateCommandName(const CLI::App& app, const std::vector<std::string>& arguments) {
  if (app.get_require_subcommand_min() == 0 || arguments.empty() || arguments[0].starts_with('-')) return;
  std::vector<std::string> visible_names;
  for (const CLI::App* command : app.get_subcommands(nullptr)) {
    if (command->check_name(arguments[0])) return;
    if (!command->get_group().empty()) visible_names.push_back(command->get_name());
  }
  Fail<UsageError>("unknown command {}; {}", QuoteValue(arguments[0]),
                   FormatSuggestion(arguments[0], visible_names));
}

}  // namespace

int RunCommandLine(const std::vector<std::string>& arguments) {
  CLI::App app("Converts flat data to sorted, Hive-partitioned Parquet datasets.", "hivize");
  app.footer("Example:\n  hivize convert sales.csv sales --partition-by region --sort-by day");
  app.require_subcommand(1);
  AddConvertCommand(app);
  AddVerifyCommand(app);
  AddConvertToHiveCommand(app);
  AddStatusCommand(app);
  AddChurnCommand(app);
  AddReportCommand(app);
  AddTaskCommand(app);
  AddSetupCommand(app);
  AddSqlCommand(app);
  AddStageCommand(app);
  AddRunCommand(app);
  AddTryWorkbookCommand(app);
  AddCompleteCommand(app);
  AddVersionFlag(*app.get_subcommand("convert-to-hive"));
  const int status = ParseAndRun(app, arguments);
  if (status == kSigpipeStatus) {
    // Temporary files are removed by now, so the process can terminate by SIGPIPE like any other filter.
    std::signal(SIGPIPE, SIG_DFL);
    std::raise(SIGPIPE);
  }
  return status;
}

int ParseAndRun(CLI::App& app, const std::vector<std::string>& arguments) {
  AddVersionFlag(app);
  app.get_formatter()->enable_footer_formatting(false);
  SetCommitNotice("");
  // RunConvertToHive returns to a program that may call the rest of the library.
  const struct StyleGuard {
    OptionStyle previous = SetOptionStyle(OptionStyle::kFlag);
    ~StyleGuard() { SetOptionStyle(previous); }
  } style_guard;
  try {
    ValidateCommandName(app, arguments);
    try {
      app.parse(std::vector(arguments.rbegin(), arguments.rend()));
    } catch (const CLI::Success& request) {
      app.exit(request);
    }
    if (!HasCommitNotice()) FlushStandardOutput();
    return 0;
  } catch (const CLI::ParseError& error) {
    PrintDiagnostic("hivize: {}; --help lists the options\n", error.what());
    return 2;
  } catch (const std::exception& error) {
    if (!HasCommitNotice() && HasOutputReaderExited()) return kSigpipeStatus;
    PrintDiagnostic("hivize: {}\n", error.what());
    return dynamic_cast<const UsageError*>(&error) != nullptr ? 2 : 1;
  }
}

void InstallSignalHandlers() {
  struct sigaction action{};
  action.sa_handler = [](int) { Interrupt(); };
  // A second signal terminates the process immediately, which crash recovery makes safe.
  action.sa_flags = SA_RESETHAND;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction inherited{};
    sigaction(signal, nullptr, &inherited);
    const bool is_under_nohup = signal == SIGHUP && inherited.sa_handler == SIG_IGN;
    if (!is_under_nohup) sigaction(signal, &action, nullptr);
  }
  std::signal(SIGXFSZ, SIG_IGN);
  InstallSigpipeHandler();
}

}  // namespace hivize
