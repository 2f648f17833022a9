#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "core/io/input_file.h"

namespace hivize {

// Identifies one version of a file without reading it.
struct FileVersion {
  // Compares only the size and the modification time, which a copy of the file preserves.
  bool HasSameContent(const FileVersion& other) const {
    return size_bytes == other.size_bytes && modified == other.modified;
  }
  bool operator==(const FileVersion&) const = default;

  uint64_t inode;
  int64_t size_bytes;
  std::pair<int64_t, int64_t> modified;  // Seconds and nanoseconds.
};

// Returns nothing if `path` does not exist.
std::optional<FileVersion> ReadFileVersion(const fs::path& path);

// The versions of input files at one time. A conversion opens each file several times, and rows that are read
// with the header of another version would be wrong.
class InputVersions {
 public:
  // Throws if one of `files` cannot be opened.
  explicit InputVersions(const std::vector<InputFile>& files);

  // Throws if the size or modification time of a file has changed since construction.
  void CheckUnchanged() const;

  // Returns a hash of the real path, size and modification time of each file. Journals and plans store it.
  uint64_t ComputeFingerprint() const;

 private:
  std::vector<std::pair<InputFile, FileVersion>> versions_;
};

}  // namespace hivize
