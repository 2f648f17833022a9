#include "core/base/memory_budget.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/base/error.h"

namespace hivize {
namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr int64_t kMinMappedBytes = int64_t{1} << 60;  // Sanitizers track only the heap.
#else
constexpr int64_t kMinMappedBytes = 32 * kKiB;
#endif
constexpr int64_t kHugePageBytes = 2 * kMiB;
constexpr int64_t kMaxCopyOnShrinkBytes = 4 * kMiB;
constexpr int64_t kMaxCachedBytes = 64 * kMiB;
// Arrow's hash tables crash if their first, small allocation fails, so such allocations are never rejected.
constexpr int64_t kMaxUncheckedBytes = 64 * kKiB;

bool IsMappedSize(int64_t size) { return size >= kMinMappedBytes; }

// Rounds a mapped size up to one of four classes per power of two, so that cached blocks are often reusable.
int64_t ComputeFootprint(int64_t size) {
  if (!IsMappedSize(size)) return size;
  const auto step = std::min<int64_t>(std::bit_floor(static_cast<uint64_t>(size)) / 4, kHugePageBytes);
  return (size + step - 1) / step * step;
}

arrow::MemoryPool& GetHeapPool() { return *arrow::system_memory_pool(); }

}  // namespace

MemoryBudget::~MemoryBudget() { ShrinkCacheTo(0); }

void MemoryBudget::Reset(int64_t limit_bytes) {
  limit_bytes_ = limit_bytes;
  required_bytes_ = largest_rejected_bytes_ = 0;
  ReleaseUnused();
}

int64_t MemoryBudget::required_bytes() const {
  const std::lock_guard lock(mutex_);
  return required_bytes_;
}

int64_t MemoryBudget::largest_rejected_bytes() const {
  const std::lock_guard lock(mutex_);
  return largest_rejected_bytes_;
}

int64_t MemoryBudget::bytes_allocated() const {
  const std::lock_guard lock(mutex_);
  return used_bytes_;
}

void MemoryBudget::RequireLimit(int64_t bytes, const std::string& description) {
  if (bytes <= limit_bytes_) return;
  const std::lock_guard lock(mutex_);
  required_bytes_ = std::max(required_bytes_, bytes);
  Fail<MemoryLimitExceeded>("{} does not fit in memory", description);
}

arrow::Status MemoryBudget::ReserveBytes(int64_t bytes) {
  if (used_bytes_ + bytes > limit_bytes_ && bytes > kMaxUncheckedBytes) {
    required_bytes_ = std::max(required_bytes_, used_bytes_ + kMaxRowCopies * bytes);
    largest_rejected_bytes_ = std::max(largest_rejected_bytes_, bytes);
    return arrow::Status::OutOfMemory("memory limit exceeded");
  }
  used_bytes_ += bytes;
  ShrinkCacheTo(std::max<int64_t>(0, limit_bytes_ - used_bytes_));
  return arrow::Status::OK();
}

void MemoryBudget::ShrinkCacheTo(int64_t bytes) {
  while (cached_bytes_ > bytes) {
    const auto largest = cached_blocks_.extract(std::prev(cached_blocks_.end()));
    munmap(largest.mapped(), largest.key());
    cached_bytes_ -= largest.key();
  }
}

arrow::Status MemoryBudget::Allocate(int64_t size, int64_t alignment, uint8_t** out) {
  const int64_t footprint = ComputeFootprint(size);
  const std::lock_guard lock(mutex_);
  // Reuses the most recently freed block of this size, which is the most likely to be in the CPU cache.
  if (const auto after = cached_blocks_.upper_bound(footprint);
      after != cached_blocks_.begin() && std::prev(after)->first == footprint) {
    cached_bytes_ -= footprint;
    used_bytes_ += footprint;
    *out = cached_blocks_.extract(std::prev(after)).mapped();
    return arrow::Status::OK();
  }
  ARROW_RETURN_NOT_OK(ReserveBytes(footprint));
  if (!IsMappedSize(size)) return GetHeapPool().Allocate(size, alignment, out);

  void* block = mmap(nullptr, footprint, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (block == MAP_FAILED) {
    used_bytes_ -= footprint;
    return arrow::Status::IOError(
        FormatMessage("the system failed to allocate {} bytes; lower [[memory]]", footprint));
  }
  *out = static_cast<uint8_t*>(block);
  // A small job uses only the start of a very large block, where zeroing a huge page would be a net loss.
  const int64_t small_page_bytes = footprint >= 32 * kHugePageBytes ? kHugePageBytes : 0;
  if (footprint >= kHugePageBytes)
    madvise(*out + small_page_bytes, footprint - small_page_bytes, MADV_HUGEPAGE);
  return arrow::Status::OK();
}

arrow::Status MemoryBudget::Reallocate(int64_t old_size, int64_t new_size, int64_t alignment, uint8_t** ptr) {
  if (IsMappedSize(old_size) && IsMappedSize(new_size)) {
    const int64_t excess_bytes = ComputeFootprint(old_size) - ComputeFootprint(new_size);
    if (excess_bytes == 0) return arrow::Status::OK();
    // Arrow's builders shrink finished buffers. A small block is copied instead, to be reused whole.
    if (excess_bytes > 0 && (ComputeFootprint(old_size) > kMaxCopyOnShrinkBytes ||
                             bytes_allocated() + ComputeFootprint(new_size) > limit_bytes_)) {
      munmap(*ptr + ComputeFootprint(new_size), excess_bytes);
      const std::lock_guard lock(mutex_);
      used_bytes_ -= excess_bytes;
      return arrow::Status::OK();
    }
  }
  // Shrinking is never rejected.
  if (!IsMappedSize(old_size) && new_size <= old_size) {
    const std::lock_guard lock(mutex_);
    used_bytes_ -= old_size - new_size;
    return GetHeapPool().Reallocate(old_size, new_size, alignment, ptr);
  }
  uint8_t* new_block = nullptr;
  ARROW_RETURN_NOT_OK(Allocate(new_size, alignment, &new_block));
  std::memcpy(new_block, *ptr, std::min(old_size, new_size));
  Free(std::exchange(*ptr, new_block), old_size, alignment);
  return arrow::Status::OK();
}

void MemoryBudget::Free(uint8_t* buffer, int64_t size, int64_t alignment) {
  const int64_t footprint = ComputeFootprint(size);
  const std::lock_guard lock(mutex_);
  used_bytes_ -= footprint;
  if (!IsMappedSize(size)) return GetHeapPool().Free(buffer, size, alignment);
  cached_blocks_.emplace(footprint, buffer);
  cached_bytes_ += footprint;
  ShrinkCacheTo(kMaxCachedBytes);
}

void MemoryBudget::ReleaseUnused() {
  const std::lock_guard lock(mutex_);
  ShrinkCacheTo(0);
}

}  // namespace hivize
