#pragma once

#include <cstdio>
#include <string_view>

#include "core/io/file_replacement.h"
#include "core/io/read_access.h"

namespace hivize {

// The destination of a command's result: standard output, or a file that Commit replaces atomically. An
// existing file keeps its mode and group.
class Output {
 public:
  // Opens `path`, or standard output if `path` is empty. Throws if the file is not writable.
  // A new file is restricted to `readers`.
  explicit Output(const fs::path& path, const Readers& readers = {});
  Output(const Output&) = delete;
  ~Output();

  bool is_terminal() const;
  // Returns false for standard output, a pipe or a device.
  bool is_regular_file() const { return replacement_.has_value(); }
  void Write(std::string_view bytes);
  void Commit();

 private:
  fs::path path_;
  std::optional<FileReplacement> replacement_;  // Empty if `stream_` is written directly.
  std::FILE* stream_ = stdout;
};

}  // namespace hivize
