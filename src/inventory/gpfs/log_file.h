#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/block_reader.h"

namespace hivize {

inline constexpr int64_t kMaxLogLineBytes = kMiB;

// A log, or a chunk of one.
struct LogFile {
  explicit LogFile(InputFile file);

  // Returns up to the first `bytes` bytes of the decompressed content. The last line may be incomplete.
  TextBlock ReadPrefix(int64_t bytes, MemoryBudget& memory) const;
  // Returns "NAME, line N" for the line at `offset` in the decompressed content. Reads the file again.
  std::string FormatLocation(int64_t offset) const;

  InputFile input;
  int64_t size_bytes;  // On disk.
  bool is_compressed;
  bool has_crlf = false;       // If false, a trailing CR is part of the path, as in macOS's "Icon\r".
  std::vector<int> positions;  // See ShowParser.
};

// Calls `visit(text, offset)` for each terminated line in `block`. Returns the total size of those lines.
template <class Visit>
size_t ForEachLine(const LogFile& file, const TextBlock& block, Visit visit) {
  const std::string_view text = block.text();
  size_t start = 0;
  for (size_t end; (end = text.find('\n', start)) != std::string_view::npos; start = end + 1) {
    std::string_view line = text.substr(start, end - start);
    if (file.has_crlf && line.ends_with('\r')) line.remove_suffix(1);
    visit(line, block.offset + static_cast<int64_t>(start));
  }
  return start;
}

using BlockSink = std::function<void(const TextBlock&)>;

// A range of lines of one file. Different splits can be read concurrently.
struct LogSplit {
  size_t file_index = 0;
  int64_t input_bytes = 0;
  // Passes the blocks to the sink in order. Only the last line of the file can be unterminated.
  std::function<void(const BlockSink&)> read;
};

// Divides files into splits, and defers as much I/O as possible to LogSplit::read. Not thread-safe.
class LogSplitter {
 public:
  // `files` must outlive the splits.
  explicit LogSplitter(std::span<const LogFile> files);

  // Returns the next split, which allocates from `memory`, or std::nullopt after the last.
  std::optional<LogSplit> Next(MemoryBudget& memory);
  int64_t total_bytes() const { return total_bytes_; }

 private:
  std::optional<LogSplit> NextInFile(MemoryBudget& memory);

  std::span<const LogFile> files_;
  int64_t total_bytes_ = 0;
  size_t file_index_ = 0;
  int64_t position_ = 0;
  std::optional<BlockReader> reader_;
};

}  // namespace hivize
