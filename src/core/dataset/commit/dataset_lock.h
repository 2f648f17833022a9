#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "core/io/lock_file.h"

namespace hivize {

// Returns .NAME.hivize/ for the dataset whose real path is `root`.
fs::path GetStateDirectory(const fs::path& root);

// Creates the state directory if necessary. It gets the permissions of `root`, and so has the same users.
void CreateStateDirectory(const fs::path& root);

// One command's locks on a dataset, in the file `lock` of its state directory. The destructor releases them,
// and removes that file and an empty state directory if no other command uses them.
//
// Lock order: partitions, then the commit lock.
class DatasetLock {
 public:
  // Creates the state directory and its parents if necessary. `root` is the dataset's real path.
  explicit DatasetLock(const fs::path& root);
  DatasetLock(const DatasetLock&) = delete;
  ~DatasetLock();

  const fs::path& state_directory() const { return state_directory_; }

  // Releases all partition locks, and locks the partitions with the canonical paths `names`. Their last
  // writer may have died during its commit, so call StagingDirectory::RunWithCommitLock before reading them.
  void LockPartitions(std::span<const std::string_view> names) const;
  void LockAllPartitions() const;
  void UnlockPartitions() const;

  [[nodiscard]] ScopedLock LockCommits() const;

  // Locks a random byte, which marks a run as alive, and returns its offset.
  int64_t LockNewRun() const;
  // Returns false if the run with this `lock_offset` is alive on a host whose locks are visible here.
  bool TryLockRun(int64_t lock_offset) const { return file_->TryLock({lock_offset}); }
  void UnlockRun(int64_t lock_offset) const { file_->Unlock({lock_offset}); }

  // Makes the destructor remove nothing.
  void DisableCleanup() { is_cleanup_enabled_ = false; }
  bool is_cleanup_enabled() const { return is_cleanup_enabled_; }

 private:
  void OpenLockFile(const fs::path& root);
  bool HasCurrentLockFile() const;
  void CleanUp() noexcept;

  fs::path state_directory_;
  fs::path first_created_parent_;
  std::optional<LockFile> file_;
  bool is_cleanup_enabled_ = true;
};

}  // namespace hivize
