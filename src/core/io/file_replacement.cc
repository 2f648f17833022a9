#include "core/io/file_replacement.h"

#include <unistd.h>

#include <cassert>

#include "core/base/bytes.h"

namespace hivize {

FileReplacement::~FileReplacement() {
  if (!is_committed_) unlink(file_.path().c_str());
}

bool FileReplacement::CopyTargetPermissions() const {
  const std::optional<struct stat> status = StatIfExists(target_);
  if (!status) return false;
  // Only root may change the owner, but an owner may assign any of their own groups.
  const bool keeps_group = fchown(file_.descriptor(), status->st_uid, status->st_gid) == 0 ||
                           fchown(file_.descriptor(), -1, status->st_gid) == 0;
  // A different group gets no permission that its members did not already have as other users.
  const mode_t mask = keeps_group ? ACCESSPERMS : S_IRWXU | (status->st_mode & S_IRWXO) << 3 | S_IRWXO;
  fchmod(file_.descriptor(), status->st_mode & mask);  // Fails on file systems without modes.
  return true;
}

void FileReplacement::Append(std::string_view bytes) {
  file_.WriteAt(size_bytes_, {AsBytes(bytes), bytes.size()});
  size_bytes_ += std::ssize(bytes);
}

void FileReplacement::SyncAndClose() {
  file_.Sync();
  file_.Close();
}

void FileReplacement::Commit() {
  assert(!is_committed_);
  if (file_.descriptor() >= 0) SyncAndClose();
  RenamePath(file_.path(), target_);
  is_committed_ = true;
}

}  // namespace hivize
