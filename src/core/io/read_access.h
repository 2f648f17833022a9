#pragma once

#include <sys/types.h>

#include <string>
#include <unordered_set>

#include "core/base/error.h"

namespace hivize {

// The users, besides a file's owner, who may read it.
struct Readers {
  enum class Scope { kOwner, kGroup, kEveryone };

  Scope scope = Scope::kEveryone;
  gid_t group_id = 0;  // For kGroup.

  // Returns the permission bits that a file for these readers may have.
  mode_t GetModeMask() const;
};

// Computes the users who can read all inputs of one output. An ACL counts as access for the owner only,
// unless the mode lets everyone read.
class InputReaders {
 public:
  // Directories above `output` restrict the inputs and the output equally, so they are ignored.
  explicit InputReaders(const fs::path& output);

  // Intersects the result with the users who can read `input` and search the directories above it.
  void AddInput(const fs::path& input);

  const Readers& readers() const { return readers_; }

 private:
  void IntersectWithPath(const fs::path& path, mode_t required_bit);

  Readers readers_;
  std::unordered_set<std::string> visited_directories_;
};

// Returns whether the mode of `path` gives no access to anyone outside `readers`.
bool IsRestrictedTo(const fs::path& path, const Readers& readers);

// Removes all access to `path` from users outside `readers`, and assigns their group if this user may.
void RestrictTo(const fs::path& path, const Readers& readers);

}  // namespace hivize
