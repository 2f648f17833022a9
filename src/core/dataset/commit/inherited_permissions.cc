#include "core/dataset/commit/inherited_permissions.h"

#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>

#include "core/io/file.h"

namespace hivize {
namespace {

constexpr const char* kAccessAcl = "system.posix_acl_access";
constexpr std::array kInheritedAcls = {"system.posix_acl_default", "system.nfs4_acl", "system.gpfs_nfs4_acl"};

std::string ReadExtendedAttribute(const File& directory, const char* name) {
  std::string value(std::max<ssize_t>(0, fgetxattr(directory.descriptor(), name, nullptr, 0)), '\0');
  if (!value.empty()) {
    value.resize(std::max<ssize_t>(0, fgetxattr(directory.descriptor(), name, value.data(), value.size())));
  }
  return value;
}

void CopyExtendedAttribute(const File& from, const File& to, const char* name) {
  const std::string value = ReadExtendedAttribute(from, name);
  if (value == ReadExtendedAttribute(to, name)) return;
  if ((value.empty() ? fremovexattr(to.descriptor(), name)
                     : fsetxattr(to.descriptor(), name, value.data(), value.size(), 0)) != 0) {
    FailWithErrno("copy the ACL of", from.path());
  }
}

}  // namespace

std::string GetInheritedPermissionsKey(const fs::path& directory) {
  const File opened(directory, O_RDONLY);
  const struct stat status = opened.Stat();
  // Including the device detects a mount point inside the dataset before any partition is written.
  std::string key =
      fmt::format("{} {}", status.st_dev, (status.st_mode & S_ISGID) != 0 ? status.st_gid : -1L);
  for (const char* name : kInheritedAcls) key += '/' + ReadExtendedAttribute(opened, name);
  return key;
}

void CopyDirectoryPermissions(const fs::path& from, const fs::path& to) {
  const File old_directory(from, O_RDONLY);
  const File new_directory(to, O_RDONLY);
  const struct stat old_status = old_directory.Stat();
  mode_t mode = old_status.st_mode;
  // Only root can change the owner. If the group cannot be set either, it gets the permissions of others.
  if (fchown(new_directory.descriptor(), old_status.st_uid, old_status.st_gid) != 0 &&
      fchown(new_directory.descriptor(), -1, old_status.st_gid) != 0) {
    mode = (mode & ~S_IRWXG) | ((mode & S_IRWXO) << 3);
  }
  CopyExtendedAttribute(old_directory, new_directory, kAccessAcl);
  for (const char* name : kInheritedAcls) CopyExtendedAttribute(old_directory, new_directory, name);
  if (new_directory.Stat().st_mode != mode && fchmod(new_directory.descriptor(), mode) != 0) {
    FailWithErrno("set the mode of", to);
  }
}

}  // namespace hivize
