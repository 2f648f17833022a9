#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/error.h"

namespace hivize {

// Returns a path that opens the file of `descriptor`, even if that file was unlinked or replaced.
fs::path GetDescriptorPath(int descriptor);

// Owns a file descriptor. Every failure throws an Error that names the path.
class File {
 public:
  // `flags` and `mode` are those of open(2).
  File(const fs::path& path, int flags, mode_t mode = 0666);
  // Creates a private, unlinked file in `directory`, so that even a killed process leaves no file behind.
  static File CreateTemporary(const fs::path& directory);
  // Creates an anonymous in-memory file. Its path() can be opened until destruction.
  static File CreateInMemory(std::string_view content = {});
  static File OpenStandardInput();
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  int descriptor() const { return descriptor_; }
  const fs::path& path() const { return path_; }
  struct stat Stat() const;

  // Reads exactly `out.size()` bytes at `offset`, or throws. Thread-safe.
  void ReadAt(int64_t offset, std::span<uint8_t> out) const;
  // Reads at the current position, and returns the byte count, which is 0 only at the end. Works on pipes.
  int64_t Read(std::span<uint8_t> out) const;
  // Thread-safe.
  void WriteAt(int64_t offset, std::span<const uint8_t> bytes) const;
  void Sync() const;
  // Closes the file and throws on failure. Network file systems report some write errors only on close.
  void Close();

 private:
  File(int descriptor, fs::path path) : descriptor_(descriptor), path_(std::move(path)) {}

  int descriptor_ = -1;
  fs::path path_;
};

// Return the status of `path`, following symbolic links. For a missing file, StatPath throws.
std::optional<struct stat> StatIfExists(const fs::path& path);
struct stat StatPath(const fs::path& path);

std::string ReadWholeFile(const fs::path& path);

// Replaces `path` atomically: after a crash it holds either its old content or all of `content`. The
// temporary file is named `path` + `temporary_suffix`, so concurrent writers need different suffixes.
void WriteFileDurably(const fs::path& path, std::string_view content,
                      const std::string& temporary_suffix = ".partial");

// Makes the content of a file, or the entries of a directory, durable.
void SyncPath(const fs::path& path);

// Syncs `paths`, which are relative to `base`. Requires: all are on the file system of `base`.
void SyncPaths(const fs::path& base, std::span<const std::string> paths);

// Returns the absolute path without symbolic links. Trailing components and link targets need not exist.
fs::path ResolveRealPath(const fs::path& path);

// Returns whether `path` is `directory` or a descendant of it. Requires: both come from ResolveRealPath.
bool IsWithinDirectory(const fs::path& path, const fs::path& directory);

void RenamePath(const fs::path& from, const fs::path& to);

}  // namespace hivize
