#pragma once

#include <stdexcept>

namespace hivize {

// The base class of all exceptions that hivize throws. The message names the file, row or column, and the
// remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The request is invalid, regardless of the data.
class UsageError : public Error {
 public:
  using Error::Error;
};

// Makes all running and later calls throw an Error and leave their datasets unchanged. A call that has begun
// to commit completes the commit first. Async-signal-safe. To cancel only one call, use the `stop_token` of
// its request.
void Interrupt() noexcept;

}  // namespace hivize
