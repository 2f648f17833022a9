#include "core/sort/worker_budgets.h"

#include <algorithm>
#include <cassert>

#include "core/base/string_util.h"
#include "core/base/system_limits.h"

namespace hivize {
namespace {

constexpr int64_t kMinWorkerBytes = 40 * kMiB;
constexpr int64_t kMaxExtraWorkerBytes = 320 * kMiB;
constexpr int64_t kMinMetadataBytes = 8 * kMiB;
// Memory that no budget tracks: thread stacks, codecs, small objects, and code that is not yet paged in.
constexpr int64_t kUntrackedWorkerBytes = 4 * kMiB;
constexpr int64_t kUntrackedProcessBytes = 24 * kMiB;
constexpr int64_t kTrackedColumnBytes = 48 * kKiB;
constexpr int64_t kUntrackedColumnBytes = 16 * kKiB;

[[noreturn]] void FailWithRequiredMemory(std::string_view reason, int64_t limit_bytes,
                                         int64_t required_bytes) {
  constexpr int64_t kRoundingBytes = 64 * kMiB;
  Fail("{}: the memory limit is {}, and this needs [[memory]] {}M", reason, FormatBytes(limit_bytes),
       (std::max(required_bytes, limit_bytes) / kRoundingBytes + 2) * kRoundingBytes / kMiB);
}

}  // namespace

WriteOptions ResolveResourceLimits(WriteOptions options) {
  if (options.memory == 0) options.memory = std::max(kMinMemoryBytes, GetSystemMemoryLimit() / 2);
  if (options.threads == 0) options.threads = GetAvailableCoreCount();
  if (options.memory < kMinMemoryBytes)
    Fail<UsageError>("[[memory]] must be at least {}M, but is {}", kMinMemoryBytes / kMiB,
                     FormatBytes(options.memory));
  if (options.threads < 0) Fail<UsageError>("[[threads]] must be at least 1, but is {}", options.threads);
  if (options.max_rows_per_file < 0)
    Fail<UsageError>("[[max_rows_per_file]] must be at least 1, but is {}", options.max_rows_per_file);
  // Each thread holds an input, a spill and an output file open.
  options.threads = static_cast<int>(std::clamp<int64_t>((GetOpenFileLimit() - 16) / 4, 1, options.threads));
  return options;
}

int64_t GetAvailableMemory(const WriteOptions& options) {
  return options.memory - MeasureResidentBytes() - kUntrackedProcessBytes;
}

WorkerBudgets::WorkerBudgets(const WriteOptions& options, int column_count)
    : max_thread_count_(options.threads),
      process_limit_bytes_(options.memory),
      usable_bytes_(GetAvailableMemory(options)),
      untracked_bytes_(kUntrackedWorkerBytes + column_count * kUntrackedColumnBytes),
      min_worker_bytes_(kMinWorkerBytes + column_count * kTrackedColumnBytes) {
  const int64_t max_metadata_bytes = usable_bytes_ - min_worker_bytes_ - untracked_bytes_;
  if (max_metadata_bytes < kMinMetadataBytes) {
    FailWithRequiredMemory(
        fmt::format("{} columns and the list of inputs do not fit in memory", FormatCount(column_count)),
        process_limit_bytes_, process_limit_bytes_ - max_metadata_bytes + kMinMetadataBytes);
  }
  DivideMemory(std::clamp(std::min(usable_bytes_ / 4, kGiB / 2), kMinMetadataBytes, max_metadata_bytes));
}

WorkerBudgets::WorkerBudgets(const Limits& limits)
    : max_thread_count_(limits.thread_count),
      process_limit_bytes_(limits.thread_count * limits.worker_bytes + limits.metadata_bytes +
                           limits.resident_run_bytes),
      usable_bytes_(process_limit_bytes_),
      min_worker_bytes_(limits.worker_bytes) {
  SetLimits(limits);
}

void WorkerBudgets::SetLimits(const Limits& limits) {
  assert(std::ranges::none_of(worker_memory_, &MemoryBudget::bytes_allocated));
  worker_memory_.clear();
  for (int i = 0; i < limits.thread_count; ++i) worker_memory_.emplace_back(limits.worker_bytes);
  metadata_memory_.Reset(limits.metadata_bytes);
  resident_run_memory_.Reset(limits.resident_run_bytes);
}

void WorkerBudgets::DivideMemory(int64_t metadata_bytes) {
  const int64_t remaining_bytes = usable_bytes_ - metadata_bytes;
  const auto thread_count = static_cast<int>(
      std::clamp<int64_t>(remaining_bytes / (min_worker_bytes_ + untracked_bytes_), 1, max_thread_count_));
  const int64_t max_worker_bytes =
      std::clamp(remaining_bytes / 2 / thread_count, kMaxExtraWorkerBytes / 4, kMaxExtraWorkerBytes) +
      min_worker_bytes_;
  const int64_t worker_bytes = std::min(remaining_bytes / thread_count - untracked_bytes_, max_worker_bytes);
  SetLimits({thread_count, worker_bytes, metadata_bytes,
             remaining_bytes - thread_count * (worker_bytes + untracked_bytes_)});
}

// Grows the pool that overflowed, without shrinking the other below its known minimum.
void WorkerBudgets::Rebalance(const MemoryLimitExceeded& error) {
  const int64_t metadata_bytes = metadata_memory_.limit_bytes();
  if (const int64_t requested_bytes = metadata_memory_.required_bytes(); requested_bytes > 0) {
    const int64_t max_metadata_bytes = usable_bytes_ - min_worker_bytes_ - untracked_bytes_;
    if (metadata_bytes >= max_metadata_bytes) {
      FailWithRequiredMemory(error.what(), process_limit_bytes_,
                             process_limit_bytes_ - max_metadata_bytes + 2 * requested_bytes);
    }
    return DivideMemory(std::min(max_metadata_bytes, 3 * metadata_bytes));
  }
  const int64_t max_worker_bytes = usable_bytes_ - metadata_bytes - untracked_bytes_;
  if (worker_limit_bytes() >= max_worker_bytes) {
    const int64_t row_bytes =
        std::max(worker_memory_[0].required_bytes(), worker_limit_bytes()) + kMinWorkerBytes;
    FailWithRequiredMemory(error.what(), process_limit_bytes_,
                           process_limit_bytes_ - usable_bytes_ + (row_bytes + untracked_bytes_) * 4 / 3);
  }
  int64_t requested_bytes = 2 * worker_limit_bytes();
  for (const MemoryBudget& memory : worker_memory_)
    requested_bytes = std::max(requested_bytes, memory.required_bytes());
  min_worker_bytes_ = std::min(requested_bytes, max_worker_bytes);
  DivideMemory(metadata_bytes);
}

void WorkerBudgets::ReleaseUnused() {
  for (MemoryBudget& memory : worker_memory_) memory.ReleaseUnused();
  metadata_memory_.ReleaseUnused();
  resident_run_memory_.ReleaseUnused();
}

}  // namespace hivize
