#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <vector>

#include "core/base/memory_budget.h"
#include "core/sort/run_merger.h"
#include "core/sort/worker_budgets.h"

namespace hivize {

// Stores sorted runs: in memory while the budget allows, and then in one spill file for each worker.
class RunStore {
 public:
  // Calls `create_spill_file(worker_index)` when that worker first spills.
  RunStore(int fixed_size, WorkerBudgets& workers, std::function<File(int worker_index)> create_spill_file);

  // Writes all runs to spill files, so that other processes can read them.
  void EnableAlwaysSpill() { always_spill_ = true; }

  // Stores the rows of `write_rows`, at most `max_bytes`, as a new run. Workers may call it concurrently.
  void WriteRun(int worker_index, int64_t max_bytes, const std::function<void(RunWriter&)>& write_rows);
  // Adds a run that another process spilled.
  void AddExistingRun(Run run);

  // Discards all runs except the first `run_count` of runs().
  void Truncate(size_t run_count);
  // Moves the runs in memory to a spill file if they exceed their budget, which may have shrunk.
  void SpillExcessRuns();
  // Merges runs until one worker can merge all remaining runs within `memory_bytes`. After an exception, the
  // runs still contain every row once.
  void MergeToFitMemory(int64_t memory_bytes);

  const std::vector<Run>& runs() const { return runs_; }
  int64_t run_count() const { return run_count_; }
  int64_t spilled_bytes() const { return spilled_bytes_; }

 private:
  // The current slab and the spill file of one worker.
  struct WorkerStorage {
    std::shared_ptr<Bytes> memory;
    std::shared_ptr<const File> file;
    int64_t file_size = 0;
  };

  bool ReserveInMemory(WorkerStorage& storage, int64_t bytes);
  const std::shared_ptr<const File>& GetSpillFile(int worker_index);
  // Replaces each of `groups` by one run, and empties it.
  void MergeGroups(std::vector<std::vector<Run>>& groups, int64_t memory_bytes);

  int fixed_size_;
  bool always_spill_ = false;
  WorkerBudgets& workers_;
  std::function<File(int)> create_spill_file_;
  std::vector<WorkerStorage> storages_;
  std::atomic<int64_t> run_count_ = 0;
  std::atomic<int64_t> spilled_bytes_ = 0;
  std::mutex mutex_;
  std::vector<Run> runs_;
};

}  // namespace hivize
