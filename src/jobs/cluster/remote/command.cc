#include "jobs/cluster/remote/command.h"

#include "core/base/string_util.h"

namespace hivize {
namespace {

constexpr std::string_view kReadyPrefix = "hivize works in ";
constexpr size_t kMaxErrorBytes = 4 * kMiB;
// How long to wait for the epilogue of a stopped command before disconnecting.
constexpr auto kShutdownTimeout = std::chrono::minutes(5);

// The shell parses this script as one compound command, which leaves the rest of standard input to
// `read_requests`, one request per line. Every kind of termination closes that input, which is the only
// notification that passes through both ssh and sudo.
constexpr std::string_view kSupervisorScript = R"sh(
hivize_dir=$(mktemp -d "${TMPDIR:-/tmp}/hivize.XXXXXXXXXX") || exit
export hivize_dir
trap 'rm -rf "$hivize_dir"' EXIT
trap : HUP PIPE
[ "$(locale charmap 2>/dev/null)" = UTF-8 ] || export LC_ALL=C.UTF-8
read_requests() {
  while IFS=' ' read -r request name text; do
    case $request in
      text) printf %b "$text" >"$hivize_dir/$name" ;;
      file) head -c "$text" >"$hivize_dir/$name" && [ $(wc -c <"$hivize_dir/$name") = "$text" ] || return ;;
      start) return 0 ;;
    esac
  done
  return 1
}
stop() {
  kill -TERM -$job || return
  for attempt in $(seq 100); do
    sleep 0.1
    kill -0 -$job || break
  done
  kill -KILL -$job
}
printf '\nhivize works in %s\n' "$hivize_dir"
read_requests || exit
exec 3<&0 </dev/null
setsid sh "$hivize_dir/script" 3<&- &
job=$!
(trap '' PIPE; read_requests; stop || kill $job) <&3 >/dev/null 2>&1 &
watcher=$!
wait $job
status=$?
{ kill $watcher; stop; } 2>/dev/null
. "$hivize_dir/epilogue"
exit $status
)sh";

// A failed pipeline stage signals the other stages, survives the signal itself, and keeps its output open
// until its reader has exited.
constexpr std::string_view kPipelineStageScript = R"sh(stage() {
  trap : TERM
  "$@" && return
  while kill -TERM 0 && echo; do sleep 0.1; done 2>/dev/null
  exit 1
}
trap : TERM
)sh";

}  // namespace

RemoteCommand::RemoteCommand(const Gateway& gateway, std::string program)
    : gateway_(gateway), program_(std::move(program)), shell_(gateway.BuildShellArguments()) {
  constexpr std::string_view kSudoPreamble =
      "[ \"$(id -u)\" != 0 ] || { echo 'a stage never runs as root' >&2; exit 1; }\ncd 2>/dev/null || cd /";
  pending_input_ = fmt::format("{{\n{}{}}}\n", gateway.uses_sudo() ? kSudoPreamble : "", kSupervisorScript);
  // Login scripts may print arbitrary text first.
  size_t start = 0;
  while ((start = output_.find(kReadyPrefix)) == std::string::npos || !output_.ends_with('\n')) {
    if (!Poll()) FailWithErrors();
  }
  directory_ = TrimWhitespace(std::string_view(output_).substr(start + kReadyPrefix.size()));
  output_.clear();
  errors_.clear();
}

RemoteCommand::~RemoteCommand() {
  shell_.CloseInput();
  const auto deadline = std::chrono::steady_clock::now() + kShutdownTimeout;
  for (std::string_view no_input; shell_.ExchangeData(no_input, output_, errors_);) {
    if (std::chrono::steady_clock::now() > deadline) return;
    output_.clear();
    errors_.clear();
  }
}

void RemoteCommand::SendText(std::string_view name, std::string_view text) {
  pending_input_ += fmt::format("text {} ", name);
  for (const char c : text) {
    if (c == '\0') Fail("a script or name contains a NUL byte");
    pending_input_ += c == '\n' ? "\\n" : c == '\\' ? "\\\\" : std::string_view(&c, 1);
  }
  pending_input_ += '\n';
}

void RemoteCommand::SendFile(std::string_view name, const File& file) {
  const int64_t size_bytes = file.Stat().st_size;
  pending_input_ += fmt::format("file {} {}\n", name, size_bytes);
  for (int64_t offset = 0; offset < size_bytes; offset += kMiB) {
    std::vector<uint8_t> bytes(std::min(kMiB, size_bytes - offset));
    file.ReadAt(offset, bytes);
    pending_input_.append(bytes.begin(), bytes.end());
    while (!pending_input_.empty()) {
      if (!Poll()) FailWithErrors();
    }
  }
}

void RemoteCommand::Start(std::string_view script, std::string_view epilogue) {
  SendText("script", script);
  SendText("epilogue", epilogue);
  pending_input_ += "start\n";
}

bool RemoteCommand::Poll() {
  ThrowIfCancelled();
  if (errors_.size() > kMaxErrorBytes) errors_.erase(0, kMaxErrorBytes / 2);
  std::string_view remaining = pending_input_;
  const bool is_running = shell_.ExchangeData(remaining, output_, errors_);
  pending_input_.erase(0, pending_input_.size() - remaining.size());
  return is_running;
}

bool RemoteCommand::WaitForExit() {
  while (Poll()) continue;
  gateway_.Log(errors_);
  return shell_.WaitForExit();
}

std::string BuildPipeline(const std::vector<std::string>& commands) {
  std::string script(kPipelineStageScript);
  for (size_t i = 0; i + 1 < commands.size(); ++i) script += fmt::format("stage {} | ", commands[i]);
  return script + commands.back();
}

}  // namespace hivize
