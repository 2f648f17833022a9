#pragma once

#include <cstdint>
#include <deque>

#include "core/base/error.h"
#include "core/base/memory_budget.h"
#include "hivize/options.h"

namespace hivize {

// The minimum value of WriteOptions::memory.
inline constexpr int64_t kMinMemoryBytes = 256 * kMiB;

// Returns `options` with the default memory limit and thread count resolved. Throws for an invalid limit.
WriteOptions ResolveResourceLimits(WriteOptions options);

// Returns the part of `options.memory` that the process does not already use.
int64_t GetAvailableMemory(const WriteOptions& options);

// The memory budgets of one conversion. Each worker thread has its own budget on the per-row path, so workers
// neither contend with nor starve each other.
class WorkerBudgets {
 public:
  struct Limits {
    int thread_count;
    int64_t worker_bytes;
    int64_t metadata_bytes;
    int64_t resident_run_bytes;
  };

  // Divides the memory that the process has left within `options.memory`. `column_count` is the number of
  // Parquet leaf columns, each of which has buffers.
  WorkerBudgets(const WriteOptions& options, int column_count);
  // Starts with `limits`, and stays within their sum.
  explicit WorkerBudgets(const Limits& limits);

  // Calls `attempt` and returns its result. After each MemoryLimitExceeded, grows the budget that overflowed
  // at the expense of threads and resident runs, and calls it again. If even one thread does not fit, throws
  // an Error that names the required memory. No allocation from worker_memory() may outlive an attempt.
  template <class Attempt>
  auto RunWithinMemory(const Attempt& attempt) {
    while (true) {
      try {
        return attempt();
      } catch (const MemoryLimitExceeded& error) {
        Rebalance(error);
      }
    }
  }

  // Returns the cached blocks of all budgets to the system.
  void ReleaseUnused();

  int worker_count() const { return static_cast<int>(worker_memory_.size()); }
  int max_worker_count() const { return max_thread_count_; }
  // The budget for reading, sorting, merging and encoding.
  MemoryBudget& worker_memory(int worker_index) { return worker_memory_[worker_index]; }
  int64_t worker_limit_bytes() const { return worker_memory_.front().limit_bytes(); }
  // The budget for metadata that grows with the partition count and the spill size.
  MemoryBudget& metadata_memory() { return metadata_memory_; }
  // The budget for runs that stay in memory.
  MemoryBudget& resident_run_memory() { return resident_run_memory_; }

 private:
  void Rebalance(const MemoryLimitExceeded& error);
  // Divides what `metadata_bytes` leaves among the workers and the resident runs.
  void DivideMemory(int64_t metadata_bytes);
  void SetLimits(const Limits& limits);

  int max_thread_count_;
  int64_t process_limit_bytes_;
  int64_t usable_bytes_;         // The part of `process_limit_bytes_` that is divided.
  int64_t untracked_bytes_ = 0;  // For each worker, besides its budget.
  int64_t min_worker_bytes_;
  std::deque<MemoryBudget> worker_memory_;
  MemoryBudget metadata_memory_{0};
  MemoryBudget resident_run_memory_{0};
};

}  // namespace hivize
