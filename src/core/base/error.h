#pragma once

#include <arrow/result.h>
#include <arrow/status.h>
#include <fmt/format.h>

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

#include "hivize/error.h"

namespace hivize {

namespace fs = std::filesystem;

// An allocation exceeded a MemoryBudget. A retry with smaller batches or fewer threads may succeed.
class MemoryLimitExceeded : public Error {
 public:
  using Error::Error;
};

// How messages print the option `[[spill_dir]]`: as `spill_dir`, or as `--spill-dir`.
enum class OptionStyle { kMemberName, kFlag };

// Sets the style for the whole process, and returns the previous one. The default is kMemberName.
OptionStyle SetOptionStyle(OptionStyle style);

// The type-erased implementation of FormatMessage.
std::string VFormatMessage(fmt::string_view format, fmt::format_args args);

// Formats a message for the user, and expands each `[[option_name]]` in `format`, but never in `args`.
template <class... Args>
std::string FormatMessage(fmt::format_string<Args...> format, Args&&... args) {
  return VFormatMessage(format.get(), fmt::make_format_args(args...));
}

// Throws an exception with the message that FormatMessage returns.
template <class Exception = Error, class... Args>
[[noreturn]] void Fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Exception(VFormatMessage(format.get(), fmt::make_format_args(args...)));
}

// Throws an Error with the message "cannot ACTION PATH: " followed by the description of errno.
[[noreturn]] void FailWithErrno(std::string_view action, const fs::path& path);

// Throws after Interrupt(), or if a CancellationScope of this thread is stopped or has timed out. Long loops
// call it several times a second.
void ThrowIfCancelled();

// Throws if `subject`, such as a file, was stored in a `version` after `supported_version`.
void CheckFormatVersion(std::string_view subject, int version, int supported_version);

// Throws if `status` is not OK. `context`, such as a file name, is prepended to the message.
void CheckStatus(const arrow::Status& status, std::string_view context = {});

template <class T>
T UnwrapResult(arrow::Result<T> result, std::string_view context = {}) {
  CheckStatus(result.status(), context);
  return std::move(result).ValueUnsafe();
}

// Rethrows the current exception, from any library, as an Error. Requires: called in a catch block.
[[noreturn]] void RethrowAsError(std::string_view context = {});

// Returns `work()`, and prepends `context`, such as a file name, to the message of an Error that it throws.
template <class Work>
auto RunWithErrorContext(std::string_view context, Work work) {
  try {
    return work();
  } catch (const MemoryLimitExceeded&) {
    throw;
  } catch (const Error& error) {
    Fail("{}: {}", context, error.what());
  }
}

}  // namespace hivize
