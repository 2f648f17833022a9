#include "core/dataset/commit/staging_directory.h"

#include <unistd.h>

#include <chrono>

#include "core/base/cancellation.h"
#include "core/dataset/commit/run_name.h"
#include "core/dataset/layout/directory_listing.h"

namespace hivize {
namespace {

// Some shared file systems keep locks local to each host, so a lock that is free here does not prove that a
// run on another host is dead. Only the age of its files does.
constexpr std::chrono::seconds kRemoteCommitTimeout(60);
constexpr std::chrono::days kRemoteRunTimeout(7);

bool WasModifiedWithin(const fs::path& path, std::chrono::seconds duration) {
  using Clock = std::chrono::system_clock;
  const auto status = StatIfExists(path);
  return status && Clock::now() - Clock::from_time_t(status->st_mtime) < duration;
}

bool IsRemoteJournal(const fs::path& journal_path) try {
  if (!StatIfExists(journal_path)) return false;
  const auto run = ParseRunName(fs::path(ReadJournal(journal_path).run_directory).filename().native());
  return run && run->host == RunName::Host::kRemote;
} catch (const Error&) {
  if (StatIfExists(journal_path)) throw;
  return false;
}

// Waits, without the commit lock, until `journal_path` is gone or kRemoteCommitTimeout old.
void WaitForCommit(const fs::path& journal_path) {
  // The deadline bounds the wait if the file server's clock is ahead.
  const auto deadline = std::chrono::steady_clock::now() + kRemoteCommitTimeout;
  WaitUntil([&] {
    return !WasModifiedWithin(journal_path, kRemoteCommitTimeout) ||
           std::chrono::steady_clock::now() >= deadline;
  });
}

// Each run has its own temporary journal, which runs on other hosts leave alone.
std::string GetTemporarySuffix(const fs::path& run_directory) {
  return "." + run_directory.filename().string();
}

void MakeDirectoryWithMode(const fs::path& path, mode_t mode) {
  if (mkdir(path.c_str(), mode) != 0) FailWithErrno("create", path);
}

}  // namespace

StagingDirectory::StagingDirectory(const fs::path& dataset)
    : root_(ResolveRealPath(dataset)), path_(lock_.state_directory() / FormatRunName(lock_.LockNewRun())) {
  MakeDirectoryWithMode(path_, 0700);
  try {
    // If a group may write the dataset, each member must be able to complete another member's commit.
    const auto root_status = StatIfExists(root_);
    const auto run_status = StatIfExists(path_);
    if (root_status && (root_status->st_mode & S_IWGRP) != 0 && root_status->st_gid == run_status->st_gid) {
      chmod(path_.c_str(), run_status->st_mode | 0070);
    }
    RunWithCommitLock([] {});
  } catch (...) {
    CleanUp();
    throw;
  }
}

void StagingDirectory::CleanUp() noexcept {
  std::error_code ignored;
  if (lock_.is_cleanup_enabled()) fs::remove_all(path_, ignored);
}

void StagingDirectory::Recover() {
  if (IsRemoteJournal(GetJournalPath())) WaitForCommit(GetJournalPath());
  if (StatIfExists(GetJournalPath())) {
    const Journal journal = ReadJournal(GetJournalPath());
    RunWithErrorContext("an interrupted commit must be completed first, by a user who has the permissions",
                        [&] { CompleteJournal(journal, root_.parent_path()); });
    if (journal.IsRepeatable()) {
      completed_[journal.request_id] = FindCommittedPartitions(journal, root_.parent_path());
      receipts_.PrunePartitions(journal);
    } else {
      // The current command may be another request, so keep a receipt for the rerun.
      receipts_.AddPartitions(journal);
    }
    fs::remove(GetJournalPath());
    SyncPath(lock_.state_directory());
  }
  fs::remove(GetJournalPath().string() + ".partial");  // From version 0.1.0.
  // Before any write, which could recreate a removed partition without the rows that a receipt claims.
  receipts_.PrunePartitions();
  RemoveDeadRuns();
}

void StagingDirectory::RemoveDeadRuns() {
  for (const fs::directory_entry& entry : fs::directory_iterator(lock_.state_directory())) {
    const std::optional<RunName> run = ParseRunName(entry.path().filename().native());
    if (!run || entry.path() == path_) continue;
    if (run->host != RunName::Host::kLocal && WasModifiedWithin(entry.path(), kRemoteRunTimeout)) continue;
    if (!lock_.TryLockRun(run->lock_offset)) continue;
    std::error_code ignored;
    const fs::path probed = fs::read_symlink(entry.path() / "probe", ignored);
    if (!probed.empty()) rmdir(probed.c_str());
    fs::remove(GetJournalPath().string() + GetTemporarySuffix(entry.path()), ignored);
    fs::remove_all(entry.path(), ignored);
    lock_.UnlockRun(run->lock_offset);
  }
}

void StagingDirectory::CreateInheritingDirectory(const fs::path& parent, const fs::path& target) const {
  const fs::path probe = parent / (std::string(kProbePrefix) + path_.filename().string());
  // The link lets RemoveDeadRuns find the probe after a crash.
  fs::create_symlink(probe, path_ / "probe");
  MakeDirectoryWithMode(probe, 0777);
  if (std::rename(probe.c_str(), target.c_str()) != 0) {
    const int code = errno;
    rmdir(probe.c_str());
    if (code == EXDEV) {
      Fail(
          "{} is the root of a mount or fileset, so nothing can be renamed into it from {}; use a "
          "subdirectory such as {}",
          parent.string(), lock_.state_directory().string(), (parent / "hive").string());
    }
    errno = code;
    FailWithErrno("move a directory from", parent);
  }
  fs::remove(path_ / "probe");
}

void StagingDirectory::RunWithCommitLock(const std::function<void()>& action) {
  const ScopedLock commit_lock = lock_.LockCommits();
  Recover();
  action();
}

void StagingDirectory::CompleteInterruptedCommit(const fs::path& dataset) {
  const fs::path journal_path = GetStateDirectory(ResolveRealPath(dataset)) / "journal";
  if (!StatIfExists(journal_path)) return;
  // A user without write permission cannot take the commit lock, but can outwait a live commit.
  if (access(journal_path.parent_path().c_str(), W_OK) != 0) WaitForCommit(journal_path);
  if (StatIfExists(journal_path)) const StagingDirectory recovery(dataset);
}

CommittedPartitions StagingDirectory::GetCommittedPartitions(const std::string& request_id) const {
  const auto completed = completed_.find(request_id);
  return completed != completed_.end() ? completed->second : receipts_.ReadPartitions(request_id);
}

void StagingDirectory::RemoveReceipt(const std::string& request_id) {
  if (!receipts_.Contains(request_id)) return;
  const ScopedLock commit_lock = lock_.LockCommits();
  // As in CommitSteps, removing the receipt must be the last operation.
  fs::remove_all(path_);
  lock_.DisableCleanup();
  receipts_.RemoveReceipt(request_id);
}

void StagingDirectory::CommitSteps(const std::string& request_id, std::vector<Journal::Step> steps) {
  const Journal journal = {request_id, path_.lexically_relative(root_.parent_path()), std::move(steps)};
  ThrowIfCancelled();
  const bool is_rerun = receipts_.Contains(request_id);
  try {
    WriteJournal(journal, GetJournalPath(), GetTemporarySuffix(path_));
    ExecuteJournal(journal, root_.parent_path());
    // The rows of an interrupted merge may just have been replaced, so its rerun has work again.
    if (journal.IsRepeatable()) receipts_.PrunePartitions(journal);
    // The journal and the receipt cannot be removed atomically, so the receipt first has to cover both.
    if (is_rerun) receipts_.AddPartitions(journal);
    fs::remove(GetJournalPath());
    if (is_rerun) receipts_.RemoveReceipt(request_id);
  } catch (const std::exception& error) {
    std::error_code ignored;
    fs::remove(GetJournalPath().string() + GetTemporarySuffix(path_), ignored);
    if (!fs::exists(GetJournalPath(), ignored)) throw;
    lock_.DisableCleanup();
    Fail("{}. The commit is incomplete; run the same command again to complete it without duplicating rows",
         error.what());
  }
  // Once the journal is gone a rerun would merge again, so nothing that could fail or be killed may follow.
  if (!journal.IsRepeatable()) lock_.DisableCleanup();
}

fs::path PrepareSpillDirectory(const WriteOptions& options, const StagingDirectory* staging_directory) {
  if (options.spill_dir.empty()) {
    return staging_directory != nullptr ? staging_directory->path() : fs::temp_directory_path();
  }
  fs::create_directories(options.spill_dir);
  return options.spill_dir;
}

}  // namespace hivize
