#include "jobs/cluster/remote/gateway.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/percent_encoding.h"
#include "core/base/split_string.h"
#include "core/base/string_util.h"
#include "core/io/process.h"

namespace hivize {
namespace {

// These options override the user's ssh configuration.
std::vector<std::string> BuildSshArguments(const SshHost& host) {
  std::vector<std::string> arguments = {"ssh", "-T"};
  for (const char* option :
       {"BatchMode=yes", "StrictHostKeyChecking=yes", "NoHostAuthenticationForLocalhost=no",
        "ForwardAgent=no", "ConnectTimeout=60", "ServerAliveInterval=30"}) {
    arguments.insert(arguments.end(), {"-o", option});
  }
  if (!host.key.empty()) arguments.insert(arguments.end(), {"-i", host.key});
  if (host.port != 0) arguments.insert(arguments.end(), {"-p", std::to_string(host.port)});
  if (!host.user.empty()) arguments.insert(arguments.end(), {"-l", host.user});
  return arguments;
}

// Uses ProxyCommand, because -J would apply neither the key nor these options to the jump host.
std::string BuildProxyOption(const SshHost& jump_host) {
  std::string option = "ProxyCommand=";
  for (const char c : QuoteShellWords(BuildSshArguments(jump_host))) option.append(c == '%' ? 2 : 1, c);
  return fmt::format("{} -W '[%h]:%p' -- {}", option, QuoteShellWords({jump_host.name}));
}

// Appends to `secrets` the values of settings such as "trustStorePassword=x" and "fs.s3a.secret.key=x".
void FindSecrets(std::string_view text, std::vector<std::string>& secrets) {
  for (size_t equals = 0; (equals = text.find('=', equals)) != std::string_view::npos; ++equals) {
    const std::string_view before = TrimWhitespace(text.substr(0, equals));
    const std::string key = ToLowercase(before.substr(before.find_last_of(" ;?&#=") + 1));
    for (const char* word : {"passw", "pwd", "secret", "token", "jwt", "credential", ".key"}) {
      if (!key.contains(word)) continue;
      secrets.emplace_back(TrimWhitespace(text.substr(equals + 1, text.find(';', equals) - equals - 1)));
    }
  }
}

// Returns whether `line` is a stack frame or a log line that reports no error.
bool IsIrrelevantLogLine(std::string_view line) {
  const std::string_view start = line.substr(0, 32);
  return TrimWhitespace(line).empty() || line.starts_with('\t') || line.starts_with("SLF4J") ||
         line.starts_with("Time taken") || line == "OK" || line == "Terminated" || start.contains("INFO ") ||
         start.contains("WARN");
}

}  // namespace

Gateway::Gateway(ClusterConfig config, ClusterAccess access)
    : config_(std::move(config)), access_(std::move(access)) {
  std::string_view previous;
  for (const std::string& word : config_.exec_args) {
    if (previous == "-p" || previous == "--password") secrets_.push_back(word);
    if (word.starts_with("-p")) secrets_.push_back(word.substr(2));
    FindSecrets(word, secrets_);
    previous = word;
  }
  for (const std::string& statement : config_.prepends) FindSecrets(statement, secrets_);
  std::erase(secrets_, "");
  // Longest first, because one secret may contain another.
  std::ranges::sort(secrets_, std::greater(), &std::string::size);
}

std::vector<std::string> Gateway::BuildShellArguments() const {
  if (!config_.gateway_node) return {"sh"};
  const SshNode& node = *config_.gateway_node;
  std::vector<std::string> arguments = BuildSshArguments(node.host);
  if (node.gateway) arguments.insert(arguments.end(), {"-o", BuildProxyOption(*node.gateway)});
  const std::string shell =
      uses_sudo() ? QuoteShellWords({"sudo", "-n", "-H", "-u", access_.user, "sh"}) : "sh";
  arguments.insert(arguments.end(), {"--", node.host.name, shell});
  return arguments;
}

std::string Gateway::RedactSecrets(std::string_view text) const {
  constexpr std::string_view kMask = "***";
  std::string redacted(text);
  for (const std::string& secret : secrets_) {
    for (size_t index = 0; (index = redacted.find(secret, index)) != std::string::npos;
         index += kMask.size()) {
      redacted.replace(index, secret.size(), kMask);
    }
  }
  return redacted;
}

void Gateway::Log(std::string_view text) const {
  if (access_.log && !text.empty()) access_.log(RedactSecrets(text));
}

void Gateway::FailWithErrors(std::string_view program, std::string_view errors) const {
  constexpr size_t kMaxLineCount = 20;
  constexpr size_t kMaxLineLength = 1000;
  const std::string redacted = RedactSecrets(errors);
  std::vector<std::string_view> lines;
  for (const std::string_view line : SplitString(redacted, '\n')) {
    if (IsIrrelevantLogLine(line)) continue;
    const std::string_view truncated =
        line.substr(0, std::min(line.find_last_not_of("\r ") + 1, kMaxLineLength));
    if (!std::ranges::contains(lines, truncated)) lines.push_back(truncated);
    // The first lines have the error, and the last its causes.
    if (lines.size() > kMaxLineCount) lines.erase(lines.begin() + kMaxLineCount / 2);
  }
  if (lines.empty()) Fail("{} exited unexpectedly on the cluster {}, with no message", program, config_.name);
  Fail("{} failed on the cluster {}: {}", program, config_.name,
       EncodeInvalidUtf8(fmt::to_string(fmt::join(lines, "\n"))));
}

}  // namespace hivize
