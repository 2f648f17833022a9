#include "cli/commands.h"
#include "inventory/convert/task.h"

namespace hivize {
namespace {

struct TaskFlags {
  fs::path plan;
  std::string array;
  int64_t index = 0;
};

void ExecuteTaskCommand(TaskFlags& flags) {
  RunTask(flags.plan, flags.array, flags.index);
  SetCommitNotice("the task's result is committed");
  PrintOutput("Task {} of {} is done\n", flags.index, flags.array);
}

}  // namespace

void AddTaskCommand(CLI::App& app) {
  auto [command, flags] =
      AddCommand(app, "task", ExecuteTaskCommand, "Run one task of a plan that convert-to-hive wrote",
                 "Example:\n  hivize task PLAN_DIR scatter 0");
  command.group("");  // Hides the command, which only the script of a plan calls.
  command.add_option("plan", flags.plan, "Plan directory")->required();
  command.add_option("array", flags.array, "Job array: scatter, or a memory group such as 8g")->required();
  command.add_option("index", flags.index, "Index of the task in its job array")->required();
}

}  // namespace hivize
