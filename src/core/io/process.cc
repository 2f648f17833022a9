#include "core/io/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <sstream>

#include "core/base/cancellation.h"
#include "core/base/word_matching.h"
#include "core/io/file.h"

namespace hivize {
namespace {

std::vector<char*> MakeArgv(const std::vector<std::string>& arguments) {
  std::vector<char*> argv;
  for (const std::string& word : arguments) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  return argv;
}

void KillChild(pid_t child) {
  kill(child, SIGKILL);
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;
}

// Returns whether `child` exits with status 0. On cancellation, kills `child` and throws.
bool WaitForSuccess(pid_t child) try {
  int status = -1;
  WaitUntil([&] { return waitpid(child, &status, WNOHANG) != 0; }, std::chrono::milliseconds(4));
  return status == 0;
} catch (const Error&) {
  KillChild(child);
  throw;
}

void CloseDescriptor(int& descriptor) {
  if (descriptor >= 0) close(std::exchange(descriptor, -1));
}

}  // namespace

ProgramResult RunProgram(const std::vector<std::string>& arguments,
                         const std::function<bool(std::string_view)>& inherits_variable) {
  const std::vector<char*> argv = MakeArgv(arguments);
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    const std::string_view text = *variable;
    if (inherits_variable(text.substr(0, text.find('=')))) variables.push_back(*variable);
  }
  variables.push_back(nullptr);

  // Unlike pipes, files never block the writer, so they can be read after the child exits.
  const File output = File::CreateInMemory();
  const File errors = File::CreateInMemory();
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors.descriptor(), STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), variables.data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0)
    return {false, "",
            fmt::format("cannot run {}: {}", arguments[0], std::generic_category().message(error))};
  return {WaitForSuccess(child), ReadWholeFile(output.path()), ReadWholeFile(errors.path())};
}

ChildProcess::ChildProcess(const std::vector<std::string>& arguments) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  std::array<int, 3> child_ends = {-1, -1, -1};
  int error = 0;
  for (int stream = 0; stream < 3 && error == 0; ++stream) {
    // Standard input is a socket, because send() can suppress SIGPIPE. The outputs are pipes, because the
    // child cannot open a socket as /dev/stderr.
    std::array<int, 2> ends = {-1, -1};
    const int status = stream == STDIN_FILENO
                           ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data())
                           : pipe2(ends.data(), O_CLOEXEC);
    streams_[stream] = ends[0];
    child_ends[stream] = ends[1];
    error = status != 0 ? errno : posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  // A shell cannot trap a signal that it inherits as ignored.
  sigset_t all_signals;
  sigfillset(&all_signals);
  posix_spawnattr_setsigdefault(&attributes, &all_signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);
  const std::vector<char*> argv = MakeArgv(arguments);
  if (error == 0) error = posix_spawnp(&pid_, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  std::ranges::for_each(child_ends, CloseDescriptor);
  if (error == 0) return;
  std::ranges::for_each(streams_, CloseDescriptor);
  errno = error;
  FailWithErrno("run", arguments[0]);
}

ChildProcess::~ChildProcess() {
  std::ranges::for_each(streams_, CloseDescriptor);
  if (pid_ != 0) KillChild(pid_);
}

bool ChildProcess::ExchangeData(std::string_view& input, std::string& output, std::string& errors) {
  constexpr int kPollTimeoutMilliseconds = 100;
  std::array<pollfd, 3> poll_descriptors = {
      {{input.empty() ? -1 : streams_[0], POLLOUT}, {streams_[1], POLLIN}, {streams_[2], POLLIN}}};
  if (streams_[1] < 0 && streams_[2] < 0) return false;
  poll(poll_descriptors.data(), poll_descriptors.size(), kPollTimeoutMilliseconds);
  if (poll_descriptors[0].revents != 0) {
    const ssize_t sent = send(streams_[0], input.data(), input.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent >= 0) input.remove_prefix(sent);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) CloseInput();
  }
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    if (poll_descriptors[stream].revents == 0) continue;
    std::array<char, 1 << 16> bytes;
    const ssize_t count = read(streams_[stream], bytes.data(), bytes.size());
    if (count > 0) (stream == STDOUT_FILENO ? output : errors).append(bytes.data(), count);
    if (count == 0 || (count < 0 && errno != EINTR)) CloseDescriptor(streams_[stream]);
  }
  return true;
}

void ChildProcess::CloseInput() { CloseDescriptor(streams_[0]); }

bool ChildProcess::WaitForExit() { return WaitForSuccess(std::exchange(pid_, 0)); }

std::optional<fs::path> FindExecutable(const std::string& program) {
  const char* const path = std::getenv("PATH");
  std::istringstream directories(path != nullptr ? path : "");
  for (std::string directory; std::getline(directories, directory, ':');) {
    fs::path candidate = fs::absolute(fs::path(directory) / program);
    if (access(candidate.c_str(), X_OK) == 0 && fs::is_regular_file(candidate)) return candidate;
  }
  return std::nullopt;
}

std::string QuoteShellWords(const std::vector<std::string>& words) {
  const auto is_safe_character = [](char c) {
    return IsWordCharacter(c) || std::string_view("%+,-./:=@").contains(c);
  };
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    if (!word.empty() && std::ranges::all_of(word, is_safe_character)) {
      line += word;
      continue;
    }
    line += '\'';
    for (const char c : word) line += c == '\'' ? std::string("'\\''") : std::string(1, c);
    line += '\'';
  }
  return line;
}

}  // namespace hivize
