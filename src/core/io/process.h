#pragma once

#include <sys/types.h>

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"

namespace hivize {

struct ProgramResult {
  bool succeeded;
  std::string output;
  std::string errors;  // Standard error, or the reason why the program could not start.
};

// Runs a program from PATH, without a shell or standard input, and waits for it to exit. The program inherits
// the environment variables for which `inherits_variable` returns true. Cancellation kills it, and throws.
ProgramResult RunProgram(const std::vector<std::string>& arguments,
                         const std::function<bool(std::string_view name)>& inherits_variable);

// A program from PATH whose standard streams are connected to this process. It runs in its own session, so it
// cannot prompt on the terminal and does not receive Ctrl-C. The program must exit at the end of its input,
// which it also sees if this process is killed.
class ChildProcess {
 public:
  explicit ChildProcess(const std::vector<std::string>& arguments);
  ChildProcess(const ChildProcess&) = delete;
  // Kills the child unless WaitForExit was called.
  ~ChildProcess();

  // Sends a prefix of `input` and removes it from `input`, and appends the received bytes to `output` and
  // `errors`. Blocks for at most 100 ms. Returns false once the child has closed both outputs.
  bool ExchangeData(std::string_view& input, std::string& output, std::string& errors);
  void CloseInput();
  // Returns whether the child exited with status 0. Cancellation kills it, and throws.
  bool WaitForExit();

 private:
  pid_t pid_ = 0;
  std::array<int, 3> streams_ = {-1, -1, -1};
};

// Returns the absolute path of the first executable file named `program` on PATH.
std::optional<fs::path> FindExecutable(const std::string& program);

// Quotes and joins `words`, so that a POSIX shell parses them back unchanged.
std::string QuoteShellWords(const std::vector<std::string>& words);

}  // namespace hivize
