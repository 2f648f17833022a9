#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <stop_token>
#include <vector>

#include "core/base/error.h"

namespace hivize {

// The conditions, besides Interrupt(), that cancel the work of one thread. ThrowIfCancelled tests them.
struct CancellationState {
  using TimePoint = std::chrono::time_point<std::chrono::steady_clock, std::chrono::duration<double>>;

  std::vector<std::stop_token> stop_tokens;
  std::optional<TimePoint> deadline;
  double timeout_seconds = 0;  // The timeout that `deadline` was computed from.
  bool ignores_interrupt = false;
};

// The state for work that must not stop halfway, such as a commit or a rollback.
inline const CancellationState kUncancellable = {.ignores_interrupt = true};

// Returns the state of the calling thread. Code that starts a thread installs a copy there.
CancellationState GetCancellationState();

// Changes the cancellation state of the calling thread until destruction.
class CancellationScope {
 public:
  // Replaces the state.
  explicit CancellationScope(CancellationState state);
  // Add a condition to those of the enclosing scopes.
  explicit CancellationScope(std::stop_token stop_token);
  explicit CancellationScope(std::optional<double> timeout_seconds);
  CancellationScope(const CancellationScope&) = delete;
  ~CancellationScope();

 private:
  CancellationState previous_state_;
};

// Returns whether ThrowIfCancelled would throw.
bool IsCancelled();

// Polls `is_done` until it returns true, at intervals that double from 1 ms to `max_interval`. Throws on
// cancellation. Waits poll, because Interrupt() runs in a signal handler and cannot wake a blocked thread.
void WaitUntil(const std::function<bool()>& is_done,
               std::chrono::milliseconds max_interval = std::chrono::milliseconds(100));

// Sleeps for `duration`. Throws on cancellation, also if `duration` is zero.
void SleepFor(std::chrono::duration<double> duration);

}  // namespace hivize
