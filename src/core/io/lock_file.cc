#include "core/io/lock_file.h"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "core/base/cancellation.h"
#include "core/base/string_util.h"

namespace hivize {
namespace {

bool SetRangeLock(const File& file, LockFile::Range range, int16_t type) {
  struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = range.start, .l_len = range.size};
  return fcntl(file.descriptor(), F_OFD_SETLK, &lock) == 0;
}

}  // namespace

bool LockFile::TryLock(Range range, Mode mode) const {
  if (SetRangeLock(file_, range, mode == Mode::kShared ? F_RDLCK : F_WRLCK)) return true;
  if (errno != EAGAIN && errno != EACCES) FailWithErrno("acquire an fcntl lock on", file_.path());
  return false;
}

void LockFile::Lock(Range range, Mode mode) const {
  WaitUntil([&] { return TryLock(range, mode); });
}

void LockFile::Unlock(Range range) const noexcept { SetRangeLock(file_, range, F_UNLCK); }

int64_t NamedLocks::GetOffset(std::string_view name) const { return get_offset_(ComputeStableHash(name)); }

void NamedLocks::LockAll(std::span<const std::string_view> names) const {
  std::vector<int64_t> offsets;
  for (const std::string_view name : names) offsets.push_back(GetOffset(name));
  std::ranges::sort(offsets);
  for (const int64_t offset : offsets) file_.Lock({offset});
}

}  // namespace hivize
