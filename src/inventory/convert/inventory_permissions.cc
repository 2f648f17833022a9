#include "inventory/convert/inventory_permissions.h"

#include <unistd.h>

#include "core/dataset/layout/directory_listing.h"

namespace hivize {

InventoryPermissions::InventoryPermissions(const Scan& scan, fs::path root) : root_(std::move(root)) {
  InputReaders input_readers(root_);
  for (const InputFile& file : scan.files) input_readers.AddInput(file.path);
  readers_ = input_readers.readers();
  if (readers_.scope == Readers::Scope::kEveryone) return;
  // The order of these checks matters: a concurrent task restricts the root before its first commit.
  has_partitions_ = !ListDirectory(root_).key_directories.empty();
  if (!has_partitions_ || IsRestrictedTo(root_, readers_)) return;

  readers_ = {};
  InputReaders dataset_readers("/");
  dataset_readers.AddInput(root_);
  if (dataset_readers.readers().scope != Readers::Scope::kEveryone) return;
  notes_.push_back(fmt::format(
      "every user can read the existing dataset, but not {}; to restrict it, run chmod o-rwx on {} and {}",
      scan.files[0].name, root_.string(), GetStateDirectory(root_).string()));
}

void InventoryPermissions::RestrictStateDirectory() const {
  const fs::path directory = GetStateDirectory(root_);
  // In a dataset with several writers, only the directory's owner can change its mode.
  const auto status = StatIfExists(directory);
  if (status && (!has_partitions_ || status->st_uid == geteuid())) RestrictTo(directory, readers_);
}

void InventoryPermissions::RestrictStagedFiles(const StagingDirectory& staging) const {
  if (readers_.scope == Readers::Scope::kEveryone) return;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(staging.path())) {
    if (!entry.is_symlink()) RestrictTo(entry.path(), readers_);
  }
  if (StatIfExists(root_)) RestrictTo(root_, readers_);
}

}  // namespace hivize
