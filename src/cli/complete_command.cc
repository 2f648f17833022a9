#include <span>

#include "cli/commands.h"
#include "core/base/split_string.h"

namespace hivize {
namespace {

using Words = std::vector<std::string>;

// Returns the option `name` if it takes a value, and otherwise null.
const CLI::Option* FindValueOption(const CLI::App& command, const std::string& name) {
  const CLI::Option* option = name.starts_with('-') ? command.get_option_no_throw(name) : nullptr;
  return option != nullptr && option->get_expected_min() > 0 ? option : nullptr;
}

// Parses the choices from the help text of `option`. Unlike placeholders, choices are lowercase.
Words ListOptionChoices(const CLI::Option& option, const std::string& prefix) {
  const std::string& text = option.get_option_text();
  if (!text.contains('|') || text != ToLowercase(text)) return {};
  Words choices;
  for (const std::string_view choice : SplitString(text, '|'))
    choices.push_back(prefix + std::string(choice));
  return choices;
}

// Returns the candidates for `current_word`. `previous_words` starts with the program name.
Words ListCompletions(const CLI::App& app, std::span<const std::string> previous_words,
                      const std::string& current_word) {
  const auto commands =
      app.get_subcommands([](const CLI::App* subcommand) { return !subcommand->get_group().empty(); });
  const auto find_command = [&](const std::string& name) {
    return std::ranges::find(commands, name, &CLI::App::get_name);
  };
  auto named_command = find_command(fs::path(previous_words[0]).filename());
  if (named_command == commands.end() && previous_words.size() > 1)
    named_command = find_command(previous_words[1]);
  const CLI::App& command = named_command != commands.end() ? **named_command : app;

  // bash splits --flag=value into three words; the other shells keep it as one.
  if (previous_words.back() == "=" && previous_words.size() > 1)
    previous_words = previous_words.first(previous_words.size() - 1);
  if (const CLI::Option* option = FindValueOption(command, previous_words.back()))
    return ListOptionChoices(*option, "");
  if (const size_t equals = current_word.find('='); equals != std::string::npos) {
    const CLI::Option* option = FindValueOption(command, current_word.substr(0, equals));
    return option != nullptr ? ListOptionChoices(*option, current_word.substr(0, equals + 1)) : Words();
  }

  Words words;
  if (current_word.starts_with('-')) {
    for (const CLI::Option* option : command.get_options()) {
      if (option->get_group().empty()) continue;
      for (const std::string& name : option->get_lnames()) words.push_back("--" + name);
    }
  } else if (&command == &app && previous_words.size() == 1) {
    for (const CLI::App* subcommand : commands) words.push_back(subcommand->get_name());
  }
  return words;
}

}  // namespace

void AddCompleteCommand(CLI::App& app) {
  // The empty group hides the command, which only the scripts in packaging/completion/ call.
  CLI::App& command =
      *app.add_subcommand("complete", "Print the completions of the last word of a command line")->group("");
  command.footer("Example:\n  hivize complete hivize convert --if-exists s");
  // CLI11 passes extra arguments through unchanged, including empty and bracketed ones.
  command.prefix_command();
  command.callback([&app, &command] {
    Words words = command.remaining();
    if (words.size() < 2) Fail<UsageError>("complete requires a program name and at least one more word");
    const std::string current_word = words.back();
    words.pop_back();
    for (const std::string& candidate : ListCompletions(app, words, current_word)) {
      if (candidate.starts_with(current_word)) fmt::print("{}\n", candidate);
    }
  });
}

}  // namespace hivize
