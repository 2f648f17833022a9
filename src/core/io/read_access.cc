#include "core/io/read_access.h"

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "core/io/file.h"

namespace hivize {
namespace {

// With an ACL, the mode's group bits are the mask for all named users and groups.
bool HasAccessAcl(const fs::path& path) {
  return getxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) > 0;
}

}  // namespace

mode_t Readers::GetModeMask() const {
  if (scope == Scope::kEveryone) return ACCESSPERMS;
  return scope == Scope::kGroup ? S_IRWXU | S_IRWXG : S_IRWXU;
}

InputReaders::InputReaders(const fs::path& output) {
  fs::path directory = ResolveRealPath(output).parent_path();
  while (visited_directories_.insert(directory).second) directory = directory.parent_path();
}

void InputReaders::AddInput(const fs::path& input) {
  IntersectWithPath(input, S_IROTH);
  if (readers_.scope == Readers::Scope::kOwner) return;
  for (fs::path directory = ResolveRealPath(input).parent_path();
       visited_directories_.insert(directory).second; directory = directory.parent_path()) {
    IntersectWithPath(directory, S_IXOTH);
  }
}

void InputReaders::IntersectWithPath(const fs::path& path, mode_t required_bit) {
  using enum Readers::Scope;
  if (readers_.scope == kOwner) return;
  const struct stat status = StatPath(path);
  const bool allows_group = (status.st_mode & required_bit << 3) != 0;
  if (allows_group && (status.st_mode & required_bit) != 0) return;
  const bool is_same_group = readers_.scope == kEveryone || readers_.group_id == status.st_gid;
  readers_ = {allows_group && is_same_group && !HasAccessAcl(path) ? kGroup : kOwner, status.st_gid};
}

bool IsRestrictedTo(const fs::path& path, const Readers& readers) {
  if (readers.scope == Readers::Scope::kEveryone) return true;
  const struct stat status = StatPath(path);
  if ((status.st_mode & ACCESSPERMS & ~readers.GetModeMask()) != 0) return false;
  return (status.st_mode & S_IRWXG) == 0 || (status.st_gid == readers.group_id && !HasAccessAcl(path));
}

void RestrictTo(const fs::path& path, const Readers& readers) {
  if (IsRestrictedTo(path, readers)) return;
  const struct stat status = StatPath(path);
  mode_t removed_bits = S_IRWXG | S_IRWXO;
  if (readers.scope == Readers::Scope::kGroup && !HasAccessAcl(path)) {
    if (status.st_gid == readers.group_id) {
      removed_bits = S_IRWXO;
    } else if (chown(path.c_str(), -1, readers.group_id) == 0) {
      removed_bits = S_IWGRP | S_IRWXO;  // Write access was meant for the previous group.
    }
  }
  if (chmod(path.c_str(), status.st_mode & ALLPERMS & ~removed_bits) != 0) {
    FailWithErrno("restrict the permissions of", path);
  }
}

}  // namespace hivize
