#pragma once

#include <string>

#include "core/base/error.h"

namespace hivize {

// Returns a key that encodes the group, mode and default ACL that new entries in `directory` inherit.
std::string GetInheritedPermissionsKey(const fs::path& directory);

// Copies the owner, group, mode and ACLs of the directory `from` to `to`, as far as the user is permitted to.
void CopyDirectoryPermissions(const fs::path& from, const fs::path& to);

}  // namespace hivize
