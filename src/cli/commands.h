#pragma once

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <cassert>
#include <nlohmann/json.hpp>
#include <ranges>

#include "cli/console.h"
#include "core/base/error.h"
#include "core/base/string_util.h"
#include "hivize/convert.h"
#include "hivize/jobs.h"

namespace hivize {

struct ReadOptions;

// Each function adds a subcommand, which runs when it is parsed and throws if it fails.
void AddConvertCommand(CLI::App& app);
void AddVerifyCommand(CLI::App& app);
void AddConvertToHiveCommand(CLI::App& app);
void AddStatusCommand(CLI::App& app);
void AddTaskCommand(CLI::App& app);
void AddSetupCommand(CLI::App& app);
void AddSqlCommand(CLI::App& app);
void AddStageCommand(CLI::App& app);
void AddRunCommand(CLI::App& app);
void AddTryWorkbookCommand(CLI::App& app);
void AddChurnCommand(CLI::App& app);
void AddReportCommand(CLI::App& app);
void AddCompleteCommand(CLI::App& app);

// Parses `arguments`, runs the selected command, prints any error, and returns the exit status.
int ParseAndRun(CLI::App& app, const std::vector<std::string>& arguments);

// Adds a subcommand that calls `execute` after parsing. Returns it, and the flags that `execute` receives.
template <class Flags>
std::pair<CLI::App&, Flags&> AddCommand(CLI::App& app, const std::string& name, void (*execute)(Flags&),
                                        const std::string& description, const std::string& footer) {
  const auto flags = std::make_shared<Flags>();
  return {*app.add_subcommand(name, description)->footer(footer)->callback([=] { execute(*flags); }), *flags};
}

// Adds an option or a positional argument. `synopsis` is its name and the placeholder for its value, as in
// "-o,--output FILE". An option for a vector takes one value, and is repeatable.
template <class T>
CLI::Option* AddOption(CLI::App& command, const std::string& synopsis, T& value, const std::string& help) {
  const size_t space = synopsis.find(' ');
  assert(space != std::string::npos);
  CLI::Option* option = command.add_option(synopsis.substr(0, space), value, help);
  if (synopsis.starts_with('-')) option->allow_extra_args(false);
  return option->option_text(synopsis.substr(space + 1));
}

// Adds a repeatable option that takes a comma-separated list.
inline void AddListOption(CLI::App& command, const std::string& synopsis, std::vector<std::string>& values,
                          const std::string& help) {
  AddOption(command, synopsis, values, help)->delimiter(',');
}

// Adds an option that sets `value` to `parse(argument)`.
template <class T, class Parse>
void AddParsedOption(CLI::App& command, const std::string& synopsis, T& value, const Parse& parse,
                     const std::string& help) {
  const size_t space = synopsis.find(' ');
  const auto assign = [&value, parse](const std::string& argument) { value = parse(argument); };
  command.add_option_function<std::string>(synopsis.substr(0, space), assign, help)
      ->option_text(synopsis.substr(space + 1));
}

// Adds an option that takes one of `choices`, case-insensitively.
template <class T>
void AddChoiceOption(CLI::App& command, const std::string& name, T& value,
                     const std::vector<std::pair<std::string, std::type_identity_t<T>>>& choices,
                     const std::string& help) {
  const std::string choice_names = fmt::to_string(fmt::join(std::views::keys(choices), "|"));
  const auto parse_choice = [=](const std::string& word) {
    const auto choice = std::ranges::find(choices, ToLowercase(word), &std::pair<std::string, T>::first);
    if (choice != choices.end()) return choice->second;
    Fail<UsageError>("invalid value {} for {}; expected {}", QuoteValue(word), name, choice_names);
  };
  AddParsedOption(command, name + " " + choice_names, value, parse_choice, help);
}

// Splits `text`, the value of `flag`, at its first equals sign.
inline std::pair<std::string, std::string> SplitAssignment(std::string_view flag, const std::string& text) {
  const size_t equals = text.find('=');
  if (equals == std::string::npos)
    Fail<UsageError>("invalid value {} for {}; expected KEY=VALUE", QuoteValue(text), flag);
  return {text.substr(0, equals), text.substr(equals + 1)};
}

// Adds --config and --env.
void AddConfigOptions(CLI::App& command, ConfigChoice& choice);

// Adds a flag for each member of `options`.
void AddWriteOptions(CLI::App& command, WriteOptions& options);
// Adds the path of an inventory dataset to read, --tld, and a flag for each member of `options`.
void AddScanOptions(CLI::App& command, fs::path& dataset_path, std::vector<std::string>& tlds,
                    ReadOptions& options);

// Returns null for an empty `text`.
inline nlohmann::ordered_json ToJsonOrNull(const std::string& text) {
  return text.empty() ? nullptr : nlohmann::ordered_json(text);
}
void PrintJson(const nlohmann::ordered_json& value);
nlohmann::ordered_json ToJson(const ConvertResult& result, bool dry_run);
void PrintSummary(const ConvertResult& result, bool dry_run);

}  // namespace hivize
