#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "jobs/cluster/cluster.h"

namespace hivize {

// The host and user of a stage's commands: this machine or the gateway node, as the owner or through sudo.
class Gateway {
 public:
  // Requires: the owner is authorized to run as `access.user`.
  Gateway(ClusterConfig config, ClusterAccess access);

  const ClusterConfig& config() const { return config_; }
  const ClusterAccess& access() const { return access_; }
  bool uses_sudo() const { return !access_.user.empty(); }

  // Returns the command line of a shell on the gateway that reads commands from standard input.
  std::vector<std::string> BuildShellArguments() const;

  // Logs `text`, with the passwords of the configuration redacted.
  void Log(std::string_view text) const;
  // Throws with the relevant lines of `errors`, the standard error of `program`, redacted in the same way.
  [[noreturn]] void FailWithErrors(std::string_view program, std::string_view errors) const;

 private:
  std::string RedactSecrets(std::string_view text) const;

  ClusterConfig config_;
  ClusterAccess access_;
  std::vector<std::string> secrets_;
};

}  // namespace hivize
