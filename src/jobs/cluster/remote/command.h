#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/io/file.h"
#include "core/io/process.h"
#include "jobs/cluster/remote/gateway.h"

namespace hivize {

// Runs one shell script on the gateway, in a private temporary directory. When the connection closes, as it
// does if this process is interrupted or killed, the gateway stops the script and its descendants and removes
// the directory.
class RemoteCommand {
 public:
  // Connects to `gateway`. `program` names the command in messages.
  RemoteCommand(const Gateway& gateway, std::string program);
  RemoteCommand(const RemoteCommand&) = delete;
  // Stops the script and waits for it to exit.
  ~RemoteCommand();

  // Returns the temporary directory on the gateway, which scripts see as $hivize_dir.
  const std::string& directory() const { return directory_; }

  // Both create the file `name` in the directory. SendText may also be called while the script runs.
  void SendText(std::string_view name, std::string_view text);
  void SendFile(std::string_view name, const File& file);

  // Starts `script`. `epilogue` runs after it, even if it fails or is stopped.
  void Start(std::string_view script, std::string_view epilogue = {});

  // The standard output and standard error received so far. The caller may consume them.
  std::string& output() { return output_; }
  std::string& errors() { return errors_; }

  // Waits briefly for more output. Returns false once the command has exited. Throws on cancellation.
  bool Poll();

  // Appends the remaining output to output(), and returns whether the script succeeded.
  bool WaitForExit();

  // Requires: the command has exited.
  [[noreturn]] void FailWithErrors() const { gateway_.FailWithErrors(program_, errors_); }

 private:
  const Gateway& gateway_;
  std::string program_;
  ChildProcess shell_;
  std::string directory_;
  std::string pending_input_;
  std::string output_;
  std::string errors_;
};

// Joins `commands` into a pipeline that fails if any of them fails. The last command then never receives end
// of file, so it cannot treat truncated input as complete.
std::string BuildPipeline(const std::vector<std::string>& commands);

}  // namespace hivize
