#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <utility>

// Standard output and standard error, and what a failed write to them means for the exit status.
namespace hivize {

// Makes a write to a closed pipe fail with EPIPE instead of killing the process.
void InstallSigpipeHandler();

// Returns whether a write has failed because the reader of standard output, such as `head`, has exited.
bool HasOutputReaderExited();

// Declares that the command has made changes which a retry would repeat, and which `notice` describes. From
// then on, text that standard output rejects goes to standard error, after `notice`, and is not a failure.
// An empty `notice` restores the default.
void SetCommitNotice(std::string notice);
bool HasCommitNotice();

// Writes and flushes `text`. Throws on failure, unless there is a commit notice.
void WriteStandardOutput(std::string_view text);

// Throws if any earlier write to `stdout` has failed.
void FlushStandardOutput();

// Writes `text` and ignores failures, which could not be reported anywhere.
void WriteStandardError(std::string_view text) noexcept;

template <class... Args>
void PrintOutput(fmt::format_string<Args...> format, Args&&... args) {
  WriteStandardOutput(fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void PrintDiagnostic(fmt::format_string<Args...> format, Args&&... args) {
  WriteStandardError(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace hivize
