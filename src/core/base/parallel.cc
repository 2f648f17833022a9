#include "core/base/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include "core/base/cancellation.h"

namespace hivize {

void RunWorkers(int thread_count, const std::function<bool(int worker_index)>& step) {
  std::atomic<bool> has_failed = false;
  std::exception_ptr first_exception;
  const CancellationState caller_state = GetCancellationState();
  const auto run_worker = [&](int worker_index) {
    try {
      const CancellationScope cancellation(caller_state);
      do {
        ThrowIfCancelled();
      } while (!has_failed && step(worker_index));
    } catch (...) {
      if (!has_failed.exchange(true)) first_exception = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> threads;
    for (int worker_index = 1; worker_index < thread_count; ++worker_index)
      threads.emplace_back(run_worker, worker_index);
    run_worker(0);
  }
  if (first_exception) std::rethrow_exception(first_exception);
}

void ParallelFor(int64_t task_count, int thread_count,
                 const std::function<void(int64_t index, int worker_index)>& task) {
  std::atomic<int64_t> next_index = 0;
  RunWorkers(static_cast<int>(std::min<int64_t>(thread_count, task_count)), [&](int worker_index) {
    const int64_t index = next_index++;
    if (index < task_count) task(index, worker_index);
    return index < task_count;
  });
}

}  // namespace hivize
