#include "core/base/cancellation.h"

#include <algorithm>
#include <atomic>
#include <thread>

namespace hivize {
namespace {

std::atomic<bool> is_interrupted = false;
thread_local CancellationState cancellation_state;

// Returns the error message for a cancellation, or nullopt if the calling thread may continue.
std::optional<std::string> GetCancellationReason() {
  const CancellationState& state = cancellation_state;
  if (is_interrupted.load(std::memory_order_relaxed) && !state.ignores_interrupt) return "interrupted";
  if (std::ranges::any_of(state.stop_tokens, &std::stop_token::stop_requested)) {
    return "cancelled through stop_token";
  }
  if (!state.deadline || std::chrono::steady_clock::now() <= *state.deadline) return std::nullopt;
  return fmt::format("exceeded the timeout of {} s", state.timeout_seconds);
}

}  // namespace

void Interrupt() noexcept { is_interrupted = true; }

CancellationState GetCancellationState() { return cancellation_state; }

CancellationScope::CancellationScope(CancellationState state)
    : previous_state_(std::exchange(cancellation_state, std::move(state))) {}

CancellationScope::CancellationScope(std::stop_token stop_token) : previous_state_(cancellation_state) {
  if (stop_token.stop_possible()) cancellation_state.stop_tokens.push_back(std::move(stop_token));
}

CancellationScope::CancellationScope(std::optional<double> timeout_seconds)
    : previous_state_(cancellation_state) {
  if (!timeout_seconds) return;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::duration<double>(*timeout_seconds);
  if (previous_state_.deadline && *previous_state_.deadline < deadline) return;
  cancellation_state.deadline = deadline;
  cancellation_state.timeout_seconds = *timeout_seconds;
}

CancellationScope::~CancellationScope() { cancellation_state = std::move(previous_state_); }

bool IsCancelled() { return GetCancellationReason().has_value(); }

void ThrowIfCancelled() {
  if (const auto reason = GetCancellationReason()) throw Error(*reason);
}

void WaitUntil(const std::function<bool()>& is_done, std::chrono::milliseconds max_interval) {
  for (std::chrono::milliseconds interval(1); !is_done(); interval = std::min(2 * interval, max_interval)) {
    ThrowIfCancelled();
    std::this_thread::sleep_for(interval);
  }
}

void SleepFor(std::chrono::duration<double> duration) {
  const auto end = std::chrono::steady_clock::now() + duration;
  WaitUntil([&] { return std::chrono::steady_clock::now() >= end; }, std::chrono::milliseconds(20));
  ThrowIfCancelled();
}

}  // namespace hivize
