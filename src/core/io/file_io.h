#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "core/base/error.h"

// The only storage operations that the Parquet reader and writer use on data files. Every failure throws an
// Error that names the file.
namespace hivize {

// Thread-safe.
class ReadableFile {
 public:
  virtual ~ReadableFile() = default;

  virtual int64_t GetSize() const = 0;
  // Reads exactly `out.size()` bytes at `offset`.
  virtual void ReadAt(int64_t offset, std::span<uint8_t> out) const = 0;
};

// Not thread-safe. The file is incomplete until Close returns, and Close does not make it durable.
class WritableFile {
 public:
  virtual ~WritableFile() = default;

  virtual void Append(std::span<const uint8_t> bytes) = 0;
  // Hints that the appended bytes should start moving to storage in the background.
  virtual void StartWriteback() = 0;
  virtual void Close() = 0;
};

std::unique_ptr<ReadableFile> OpenReadableFile(const fs::path& path);

// Throws if `path` exists.
std::unique_ptr<WritableFile> CreateWritableFile(const fs::path& path);

}  // namespace hivize
