#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "core/io/file.h"

namespace hivize {

// Byte-range locks on one file. They are open file description locks, which belong to this object and not to
// the process, so they also exclude other threads. Destruction or process exit releases them.
class LockFile {
 public:
  struct Range {
    int64_t start;
    int64_t size = 1;  // 0: unbounded.
  };
  enum class Mode { kShared, kExclusive };

  explicit LockFile(File file) : file_(std::move(file)) {}

  const File& file() const { return file_; }

  bool TryLock(Range range, Mode mode = Mode::kExclusive) const;
  // Waits until `range` is locked. Throws on cancellation.
  void Lock(Range range, Mode mode = Mode::kExclusive) const;
  void Unlock(Range range) const noexcept;

 private:
  File file_;
};

// Addresses the locks of `file` by name: the hash of a name selects one byte. Other versions of hivize share
// these locks, so names and `get_offset` must never change.
class NamedLocks {
 public:
  using OffsetFunction = int64_t (*)(uint64_t hash);

  explicit NamedLocks(const LockFile& file, OffsetFunction get_offset = GetDefaultOffset)
      : file_(file), get_offset_(get_offset) {}

  bool TryLock(std::string_view name) const { return file_.TryLock({GetOffset(name)}); }
  void Lock(std::string_view name, LockFile::Mode mode = LockFile::Mode::kExclusive) const {
    file_.Lock({GetOffset(name)}, mode);
  }
  // Locks `names` in offset order, so that two callers cannot deadlock.
  void LockAll(std::span<const std::string_view> names) const;

 private:
  static int64_t GetDefaultOffset(uint64_t hash) { return static_cast<int64_t>(hash >> 2); }
  int64_t GetOffset(std::string_view name) const;

  const LockFile& file_;
  OffsetFunction get_offset_;
};

// Holds an exclusive lock for one scope.
class ScopedLock {
 public:
  ScopedLock(const LockFile& file, LockFile::Range range) : file_(file), range_(range) { file.Lock(range); }
  ScopedLock(const ScopedLock&) = delete;
  ~ScopedLock() { file_.Unlock(range_); }

 private:
  const LockFile& file_;
  LockFile::Range range_;
};

}  // namespace hivize
