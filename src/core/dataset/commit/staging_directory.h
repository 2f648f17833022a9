#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/dataset/commit/dataset_lock.h"
#include "core/dataset/commit/journal.h"
#include "core/dataset/commit/receipt.h"
#include "hivize/options.h"

namespace hivize {

// One command's private directory in the state directory .NAME.hivize/ beside a dataset, from which it
// commits files by renaming. The destructor removes the directory, unless an incomplete commit needs it.
class StagingDirectory {
 public:
  // Also completes an interrupted commit, and removes the directories of dead writers.
  explicit StagingDirectory(const fs::path& dataset);
  StagingDirectory(const StagingDirectory&) = delete;
  ~StagingDirectory() { CleanUp(); }

  // For readers. Needs no write permission unless there is a commit to complete.
  static void CompleteInterruptedCommit(const fs::path& dataset);

  // The dataset's real path.
  const fs::path& root() const { return root_; }
  // Private to this command, and on the dataset's file system.
  const fs::path& path() const { return path_; }
  const DatasetLock& lock() const { return lock_; }

  // Creates an empty directory that inherits the group and ACLs of `parent`, as `target` in path().
  void CreateInheritingDirectory(const fs::path& parent, const fs::path& target) const;

  // Takes the commit lock, completes any interrupted commit, and calls `action`.
  void RunWithCommitLock(const std::function<void()>& action);

  // Returns the existing partitions that an interrupted `request_id` committed. Requires the commit lock.
  CommittedPartitions GetCommittedPartitions(const std::string& request_id) const;

  // Journals and executes `steps`. Requires the commit lock, and must be the request's last operation.
  void CommitSteps(const std::string& request_id, std::vector<Journal::Step> steps);
  // Ends a request that has nothing to commit. It must be the request's last operation.
  void RemoveReceipt(const std::string& request_id);

 private:
  void CleanUp() noexcept;
  void Recover();
  void RemoveDeadRuns();
  fs::path GetJournalPath() const { return lock_.state_directory() / "journal"; }

  fs::path root_;
  DatasetLock lock_{root_};
  ReceiptStore receipts_{lock_.state_directory()};
  fs::path path_;
  std::map<std::string, CommittedPartitions> completed_;  // Repeatable requests, which get no receipt.
};

// Returns the directory for spill files: `options.spill_dir`, which it creates, or else `staging_directory`,
// or if that is null the system's temporary directory.
fs::path PrepareSpillDirectory(const WriteOptions& options, const StagingDirectory* staging_directory);

}  // namespace hivize
