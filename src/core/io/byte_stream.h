#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "core/io/input_file.h"

namespace hivize {

// Reads a file's content sequentially. Not thread-safe. Errors name the file.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  // Fills `out`, unless the content ends first. Returns the number of bytes read.
  int64_t Read(std::span<char> out);

  // Returns the number of bytes consumed from the file on disk.
  virtual int64_t file_position() const = 0;

 private:
  // Returns 0 only at the end of the content. Requires: `out` is not empty.
  virtual int64_t ReadSome(std::span<char> out) = 0;
};

// Whether `file` is compressed. An uncompressed file allows random access.
bool IsCompressed(const InputFile& file);

// Opens `file`, and decompresses gzip, zstd, bzip2 or LZ4, which it detects by the magic number. Converts
// from `encoding` to UTF-8, unless `encoding` is empty. Reading a corrupt or truncated stream throws Error.
std::unique_ptr<ByteStream> OpenByteStream(const InputFile& file, const std::string& encoding);

}  // namespace hivize
