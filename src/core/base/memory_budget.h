#pragma once

#include <arrow/memory_pool.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <string>

namespace hivize {

inline constexpr int64_t kKiB = 1024;
inline constexpr int64_t kMiB = 1024 * kKiB;
inline constexpr int64_t kGiB = 1024 * kMiB;

// The maximum number of simultaneous copies of one row, from its input page to its output page.
inline constexpr int64_t kMaxRowCopies = 12;

// A memory pool that rejects allocations which would make more than `limit_bytes` resident. Small allocations
// are counted, but never rejected.
//
// General-purpose allocators retain freed memory without reporting it, so large blocks are mapped directly.
// Freed blocks are cached to avoid page faults, count against the limit, and are evicted when it is reached.
// The pool is thread-safe, but each worker should have its own, to avoid contention. It must outlive its
// allocations.
class MemoryBudget final : public arrow::MemoryPool {
 public:
  explicit MemoryBudget(int64_t limit_bytes) : limit_bytes_(limit_bytes) {}
  ~MemoryBudget() override;

  int64_t limit_bytes() const { return limit_bytes_; }
  // Sets a new limit, and forgets rejected allocations. No other thread may use the pool meanwhile.
  void Reset(int64_t limit_bytes);
  // Returns a limit that suffices for every rejected allocation, even of a single row, or 0 if there is none.
  int64_t required_bytes() const;
  int64_t largest_rejected_bytes() const;
  // Throws MemoryLimitExceeded, and records `bytes` as required, if the limit is below `bytes`.
  void RequireLimit(int64_t bytes, const std::string& description);

  arrow::Status Allocate(int64_t size, int64_t alignment, uint8_t** out) override;
  arrow::Status Reallocate(int64_t old_size, int64_t new_size, int64_t alignment, uint8_t** ptr) override;
  void Free(uint8_t* buffer, int64_t size, int64_t alignment) override;
  void ReleaseUnused() override;
  int64_t bytes_allocated() const override;
  int64_t total_bytes_allocated() const override { return bytes_allocated(); }
  int64_t num_allocations() const override { return -1; }
  std::string backend_name() const override { return "hivize"; }

 private:
  // Counts `bytes` as used, and evicts cached blocks to stay within the limit. Requires: `mutex_` is held.
  arrow::Status ReserveBytes(int64_t bytes);
  void ShrinkCacheTo(int64_t bytes);

  int64_t limit_bytes_;
  mutable std::mutex mutex_;
  int64_t used_bytes_ = 0;
  int64_t required_bytes_ = 0;
  int64_t largest_rejected_bytes_ = 0;
  int64_t cached_bytes_ = 0;
  std::multimap<int64_t, uint8_t*> cached_blocks_;
};

}  // namespace hivize
