#include "core/dataset/commit/dataset_lock.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <random>

#include "core/dataset/commit/inherited_permissions.h"
#include "core/dataset/commit/run_name.h"

namespace hivize {
namespace {

// The lock file's byte ranges. All commands share the first, so the last to exit can lock it exclusively.
constexpr LockFile::Range kPresenceRange = {0};
constexpr LockFile::Range kCommitRange = {1};
constexpr int64_t kFirstRunOffset = 2;
constexpr int64_t kFirstPartitionOffset = int64_t{1} << 48;
constexpr LockFile::Range kAllPartitionsRange = {kFirstPartitionOffset, 0};

bool HasRunOfAnotherHost(const fs::path& state_directory) {
  return std::ranges::any_of(fs::directory_iterator(state_directory), [](const fs::directory_entry& entry) {
    const std::optional<RunName> run = ParseRunName(entry.path().filename().native());
    return run && run->host != RunName::Host::kLocal;
  });
}

}  // namespace

fs::path GetStateDirectory(const fs::path& root) {
  return root.parent_path() / ("." + root.filename().string() + ".hivize");
}

void CreateStateDirectory(const fs::path& root) {
  const fs::path state_directory = GetStateDirectory(root);
  if (mkdir(state_directory.c_str(), 0777) != 0) {
    if (errno == EEXIST) return;
    const std::string reason = std::generic_category().message(errno);
    Fail(
        "cannot create {}: {}. hivize stages files beside the dataset; a subdirectory such as {} needs no "
        "other permissions",
        state_directory.string(), reason, (root / "hive").string());
  }
  try {
    if (fs::is_directory(root) && access(root.c_str(), W_OK) == 0)
      CopyDirectoryPermissions(root, state_directory);
  } catch (const Error&) {
    // A concurrent command may have removed the directory on exit.
    if (StatIfExists(state_directory)) throw;
  }
}

DatasetLock::DatasetLock(const fs::path& root) : state_directory_(GetStateDirectory(root)) {
  try {
    OpenLockFile(root);
  } catch (...) {
    CleanUp();
    throw;
  }
}

DatasetLock::~DatasetLock() { CleanUp(); }

bool DatasetLock::HasCurrentLockFile() const {
  const auto path_status = StatIfExists(state_directory_ / "lock");
  return path_status && path_status->st_ino == file_->file().Stat().st_ino;
}

void DatasetLock::OpenLockFile(const fs::path& root) {
  constexpr int kMaxAttempts = 100;
  // The last command to exit removes the lock file and the directories, possibly between any two steps.
  for (int failure_count = 0;;) {
    try {
      for (fs::path parent = root.parent_path(); !StatIfExists(parent); parent = parent.parent_path()) {
        first_created_parent_ = parent;
      }
      if (!first_created_parent_.empty()) fs::create_directories(root.parent_path());
      CreateStateDirectory(root);
      file_.emplace(File(state_directory_ / "lock", O_RDWR | O_CREAT));
    } catch (const std::exception&) {
      if (errno != ENOENT || ++failure_count == kMaxAttempts) throw;
      continue;
    }
    // Every user who may write the directory needs the lock file, whatever its creator's umask. Only the
    // file's owner can change its mode.
    if (const auto status = StatIfExists(state_directory_))
      fchmod(file_->file().descriptor(), status->st_mode & 0666);
    file_->Lock(kPresenceRange, LockFile::Mode::kShared);
    if (HasCurrentLockFile()) return;
  }
}

void DatasetLock::CleanUp() noexcept {
  if (!is_cleanup_enabled_) return;
  std::error_code ignored;
  try {
    if (file_) {
      file_->Unlock(kPresenceRange);
      // Meanwhile, another command may have removed the lock file, and a third may have created a new one.
      if (!file_->TryLock(kPresenceRange) || !HasCurrentLockFile()) return;
      // A run on another host may hold locks that are invisible here.
      if (HasRunOfAnotherHost(state_directory_)) return;
      fs::remove(state_directory_ / "lock", ignored);
    }
    // Close the file first: NFS keeps a directory entry for a removed file while it is open.
    file_.reset();
    rmdir(state_directory_.c_str());
    for (fs::path parent = state_directory_.parent_path(); !first_created_parent_.empty();
         parent = parent.parent_path()) {
      if (rmdir(parent.c_str()) != 0 || parent == first_created_parent_) break;
    }
  } catch (const std::exception&) {
    return;  // Only an empty lock file stays.
  }
}

void DatasetLock::LockPartitions(std::span<const std::string_view> names) const {
  // The kernel searches a list of all locks for each new one.
  constexpr size_t kMaxLockCount = 4096;
  if (names.size() > kMaxLockCount) return LockAllPartitions();
  UnlockPartitions();
  const auto get_offset = [](uint64_t hash) -> int64_t {
    return kFirstPartitionOffset + hash % kFirstPartitionOffset;
  };
  NamedLocks(*file_, get_offset).LockAll(names);
}

void DatasetLock::LockAllPartitions() const {
  UnlockPartitions();
  file_->Lock(kAllPartitionsRange);
}

void DatasetLock::UnlockPartitions() const { file_->Unlock(kAllPartitionsRange); }

ScopedLock DatasetLock::LockCommits() const { return {*file_, kCommitRange}; }

int64_t DatasetLock::LockNewRun() const {
  std::random_device random;
  const int64_t offset =
      std::uniform_int_distribution<int64_t>(kFirstRunOffset, kFirstPartitionOffset - 1)(random);
  file_->Lock({offset});
  return offset;
}

}  // namespace hivize
