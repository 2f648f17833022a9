#include "cli/console.h"

#include <poll.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <mutex>
#include <system_error>

#include "core/base/error.h"

namespace hivize {
namespace {

std::atomic<bool> received_sigpipe = false;

std::mutex console_mutex;  // Guards the two variables below.
std::string commit_notice;
bool redirects_to_stderr = false;

}  // namespace

void InstallSigpipeHandler() {
  // Unlike SIG_IGN, a handler is not inherited by child processes.
  struct sigaction action{};
  action.sa_handler = [](int) { received_sigpipe = true; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGPIPE, &action, nullptr);
}

bool HasOutputReaderExited() {
  pollfd output = {.fd = STDOUT_FILENO};
  return received_sigpipe && poll(&output, 1, 0) == 1 && (output.revents & (POLLERR | POLLHUP)) != 0;
}

void SetCommitNotice(std::string notice) {
  const std::scoped_lock lock(console_mutex);
  commit_notice = std::move(notice);
  redirects_to_stderr = false;
}

bool HasCommitNotice() {
  const std::scoped_lock lock(console_mutex);
  return !commit_notice.empty();
}

void WriteStandardOutput(std::string_view text) {
  const std::scoped_lock lock(console_mutex);
  if (!redirects_to_stderr) {
    if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
    if (commit_notice.empty()) FailWithErrno("write to", "standard output");
    PrintDiagnostic("hivize: {}, but standard output cannot be written: {}. The output follows.\n",
                    commit_notice, std::generic_category().message(errno));
    redirects_to_stderr = true;
  }
  WriteStandardError(text);
}

void FlushStandardOutput() {
  if (std::fflush(stdout) != 0) FailWithErrno("write to", "standard output");
  if (std::ferror(stdout) != 0) Fail("cannot write to standard output");
}

void WriteStandardError(std::string_view text) noexcept { std::fwrite(text.data(), 1, text.size(), stderr); }

}  // namespace hivize
