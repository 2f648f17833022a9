#pragma once

#include <cstdint>
#include <functional>

namespace hivize {

// Calls `step(worker_index)` repeatedly on `thread_count` threads, including the caller's. A thread stops
// when `step` returns false. After an exception or a cancellation no new step starts, and the first exception
// is rethrown when all threads have stopped.
void RunWorkers(int thread_count, const std::function<bool(int worker_index)>& step);

// Calls `task(index, worker_index)` for each index below `task_count`. Tasks start in index order.
void ParallelFor(int64_t task_count, int thread_count,
                 const std::function<void(int64_t index, int worker_index)>& task);

}  // namespace hivize
