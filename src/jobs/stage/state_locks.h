#pragma once

#include <optional>
#include <string>

#include "core/io/lock_file.h"

namespace hivize {

// Named locks, shared by all threads and processes with the same state directory. Names are case-insensitive.
// A lock is released when its LockFile is destroyed or its process exits.
class StateLocks {
 public:
  // Each `scope` is a separate namespace.
  StateLocks(fs::path state_directory, std::string scope)
      : state_directory_(std::move(state_directory)), scope_(std::move(scope)) {}

  // Returns nullopt if the lock is held.
  std::optional<LockFile> TryAcquire(const std::string& name) const;
  LockFile Acquire(const std::string& name) const;

 private:
  LockFile OpenLockFile() const;

  fs::path state_directory_;
  std::string scope_;
};

}  // namespace hivize
