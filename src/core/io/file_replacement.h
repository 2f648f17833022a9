#pragma once

#include <string_view>

#include "core/io/file.h"

namespace hivize {

// Replaces a file atomically, by renaming a temporary file over it. Destruction without Commit removes the
// temporary file and leaves the target unchanged.
class FileReplacement {
 public:
  // Requires: `temporary_file` is writable and on the file system of `target`; for Append, it is empty.
  FileReplacement(File temporary_file, fs::path target)
      : file_(std::move(temporary_file)), target_(std::move(target)) {}
  FileReplacement(const FileReplacement&) = delete;
  ~FileReplacement();

  // Copies the mode of the target and, as far as this user may, its owner and group. Returns false if the
  // target does not exist. Call it before Append.
  bool CopyTargetPermissions() const;
  void Append(std::string_view bytes);
  // Makes the content durable. Commit calls it if the caller has not.
  void SyncAndClose();
  // Renames the temporary file. The rename is durable once the caller has synced the directory.
  void Commit();

 private:
  File file_;
  fs::path target_;
  int64_t size_bytes_ = 0;
  bool is_committed_ = false;
};

}  // namespace hivize
