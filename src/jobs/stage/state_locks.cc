#include "jobs/stage/state_locks.h"

#include <fcntl.h>

#include "core/base/string_util.h"

namespace hivize {

LockFile StateLocks::OpenLockFile() const {
  fs::create_directories(state_directory_);
  return LockFile(File(state_directory_ / "jobs.lock", O_RDWR | O_CREAT));
}

std::optional<LockFile> StateLocks::TryAcquire(const std::string& name) const {
  LockFile file = OpenLockFile();
  if (!NamedLocks(file).TryLock(scope_ + '\n' + ToLowercase(name))) return std::nullopt;
  return file;
}

LockFile StateLocks::Acquire(const std::string& name) const {
  LockFile file = OpenLockFile();
  NamedLocks(file).Lock(scope_ + '\n' + ToLowercase(name));
  return file;
}

}  // namespace hivize
