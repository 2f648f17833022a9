#include "core/sort/run_store.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>

#include "core/base/parallel.h"

namespace hivize {

RunStore::RunStore(int fixed_size, WorkerBudgets& workers, std::function<File(int)> create_spill_file)
    : fixed_size_(fixed_size),
      workers_(workers),
      create_spill_file_(std::move(create_spill_file)),
      storages_(workers.max_worker_count()) {}

// Runs are appended to slabs, so that their exact size need not be known in advance.
bool RunStore::ReserveInMemory(WorkerStorage& storage, int64_t bytes) {
  if (storage.memory && storage.memory->capacity() - storage.memory->size() >= bytes) return true;
  if (const std::shared_ptr<Bytes> full_slab = std::move(storage.memory)) full_slab->ShrinkToFit();
  MemoryBudget& memory = workers_.resident_run_memory();
  const int64_t free_bytes = memory.limit_bytes() - memory.bytes_allocated();
  if (always_spill_ || bytes > free_bytes) return false;
  try {
    auto slab = std::make_shared<Bytes>(memory);
    slab->Reserve(std::max(bytes, std::min(free_bytes / 2 / workers_.worker_count(), 256 * kMiB)));
    // Each row is written and read once, so huge pages do not repay their allocation latency when the kernel
    // must compact memory or a hypervisor has reclaimed the free pages.
    madvise(slab->data(), slab->capacity(), MADV_NOHUGEPAGE);
    storage.memory = std::move(slab);
    return true;
  } catch (const MemoryLimitExceeded&) {
    return false;
  }
}

const std::shared_ptr<const File>& RunStore::GetSpillFile(int worker_index) {
  std::shared_ptr<const File>& file = storages_[worker_index].file;
  if (!file) file = std::make_shared<File>(create_spill_file_(worker_index));
  return file;
}

void RunStore::WriteRun(int worker_index, int64_t max_bytes,
                        const std::function<void(RunWriter&)>& write_rows) {
  Run run(fixed_size_, workers_.metadata_memory());
  WorkerStorage& storage = storages_[worker_index];
  if (ReserveInMemory(storage, max_bytes)) {
    run.memory = storage.memory;
  } else {
    run.file = GetSpillFile(worker_index);
  }
  // The block size grows with the spill, so that the block index stays a small fraction of the memory.
  const int64_t max_block_count = workers_.metadata_memory().limit_bytes() / 8 / sizeof(Run::Block);
  const int64_t block_bytes = std::max(8 * kKiB, spilled_bytes_ / max_block_count);
  RunWriter writer(run, run.file ? storage.file_size : 0, block_bytes, workers_.worker_memory(worker_index));
  write_rows(writer);
  writer.Finish();
  assert(run.size_bytes() <= max_bytes);  // Otherwise the slab may have been reallocated.
  if (run.file) {
    storage.file_size += run.size_bytes();
    spilled_bytes_ += run.size_bytes();
  }
  AddExistingRun(std::move(run));
}

void RunStore::AddExistingRun(Run run) {
  const std::lock_guard lock(mutex_);
  runs_.push_back(std::move(run));
  ++run_count_;
}

void RunStore::Truncate(size_t run_count) {
  while (runs_.size() > run_count) runs_.pop_back();
}

void RunStore::SpillExcessRuns() {
  MemoryBudget& memory = workers_.resident_run_memory();
  if (memory.bytes_allocated() <= memory.limit_bytes()) return;
  for (WorkerStorage& storage : storages_) storage.memory.reset();
  int64_t& file_size = storages_[0].file_size;
  for (Run& run : runs_) {
    if (run.file) continue;
    ThrowIfCancelled();
    const int64_t offset = run.blocks[0].offset;
    run.file = GetSpillFile(0);
    run.file->WriteAt(file_size,
                      std::exchange(run.memory, nullptr)->span().subspan(offset, run.size_bytes()));
    for (Run::Block& block : run.blocks) block.offset += file_size - offset;
    file_size += run.size_bytes();
    spilled_bytes_ += run.size_bytes();
  }
  memory.ReleaseUnused();
}

void RunStore::MergeToFitMemory(int64_t memory_bytes) {
  // Slabs must not be reallocated while they are read, and merged runs always go to disk.
  for (WorkerStorage& storage : storages_) storage.memory.reset();
  while (true) {
    int64_t excess_bytes = -memory_bytes;
    for (const Run& run : runs_) excess_bytes += RunMerger::EstimateMergeMemory(run);
    if (excess_bytes <= 0 || runs_.size() == 1) return;

    // Merges the smallest runs, only as many as necessary, in enough groups to occupy all workers.
    std::ranges::sort(runs_, std::greater(), &Run::size_bytes);
    const int64_t group_memory_bytes =
        std::min(memory_bytes, excess_bytes / workers_.worker_count() + memory_bytes / 16);
    std::vector<std::vector<Run>> groups;
    while (excess_bytes > 0 && runs_.size() > 1) {
      std::vector<Run>& group = groups.emplace_back();
      int64_t required_bytes = 0;
      int64_t max_run_bytes = 0;
      while (!runs_.empty()) {
        const int64_t run_bytes = RunMerger::EstimateMergeMemory(runs_.back());
        if (group.size() > 1 && required_bytes + run_bytes > group_memory_bytes) break;
        required_bytes += run_bytes;
        max_run_bytes = std::max(max_run_bytes, run_bytes);
        group.push_back(std::move(runs_.back()));
        runs_.pop_back();
      }
      excess_bytes -= required_bytes - max_run_bytes;
    }

    try {
      MergeGroups(groups, memory_bytes);
    } catch (...) {
      for (std::vector<Run>& group : groups) std::ranges::move(group, std::back_inserter(runs_));
      throw;
    }
  }
}

void RunStore::MergeGroups(std::vector<std::vector<Run>>& groups, int64_t memory_bytes) {
  const KeyRange all_keys = {MakePartitionStartKey(0), MakePartitionStartKey(UINT32_MAX)};
  ParallelFor(std::ssize(groups), workers_.worker_count(), [&](int64_t index, int worker_index) {
    RunMerger merger(groups[index], all_keys, memory_bytes, workers_.worker_memory(worker_index));
    WriteRun(worker_index, INT64_MAX,
             [&](RunWriter& writer) { merger.ForEachRow([&](const Row& row) { writer.AddRow(row); }); });
    for (const Run& run : std::exchange(groups[index], {})) {
      // Fails harmlessly without hole punching, and on the read-only spill file of another process.
      constexpr int kPunchHoleMode = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE;
      if (run.file) fallocate(run.file->descriptor(), kPunchHoleMode, run.blocks[0].offset, run.size_bytes());
    }
  });
}

}  // namespace hivize
