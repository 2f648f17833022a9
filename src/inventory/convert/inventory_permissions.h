#pragma once

#include <string>
#include <vector>

#include "core/dataset/commit/staging_directory.h"
#include "core/io/read_access.h"
#include "inventory/convert/scan.h"

namespace hivize {

// Keeps an inventory, which lists every user's paths, no more readable than the scan's files. The exception
// is a dataset that already has partitions and whose root admits more users: its owner has shared it, and an
// unreadable partition would fail their queries.
class InventoryPermissions {
 public:
  // `root` is the dataset's real path, and need not exist.
  InventoryPermissions(const Scan& scan, fs::path root);

  // Restricts .NAME.hivize/, which holds staged files, plans, task logs and bad lines. It must exist.
  void RestrictStateDirectory() const;
  // Restricts the staged files and an existing empty root. Call it before the commit.
  void RestrictStagedFiles(const StagingDirectory& staging) const;

  const Readers& readers() const { return readers_; }
  // Has a note if every user can read the dataset but not the scan.
  const std::vector<std::string>& notes() const { return notes_; }

 private:
  fs::path root_;
  Readers readers_;
  bool has_partitions_ = false;
  std::vector<std::string> notes_;
};

}  // namespace hivize
