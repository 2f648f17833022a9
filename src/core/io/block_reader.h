#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/buffer.h"
#include "core/base/memory_budget.h"
#include "core/io/byte_stream.h"

namespace hivize {

inline constexpr int64_t kMaxLineBytes = 64 * kMiB;

// Returns the sample size for each of `file_count` files. A bounded total keeps opening many files fast.
inline int64_t ComputeSampleBytes(int64_t file_count) {
  return std::clamp(8 * kMiB / std::max<int64_t>(file_count, 1), 16 * kKiB, kMiB);
}

// Counts LF, CRLF and CR.
int64_t CountLineEnds(std::string_view text);

// An error at a line of a text fragment. The caller that knows the fragment's offset adds the line number.
class LineError : public Error {
 public:
  // `preceding_text` is the part of the fragment before the error.
  LineError(std::string_view preceding_text, const std::string& problem)
      : Error(problem), preceding_line_count_(CountLineEnds(preceding_text)) {}

  int64_t preceding_line_count() const { return preceding_line_count_; }
  // Returns this error relative to a longer fragment that starts with `prefix`.
  LineError WithPrefix(std::string_view prefix) const {
    LineError shifted = *this;
    shifted.preceding_line_count_ += CountLineEnds(prefix);
    return shifted;
  }

 private:
  int64_t preceding_line_count_;
};

// Throws LineError unless `text` is valid UTF-8.
void ValidateUtf8Lines(std::string_view text);

// A file whose content is read decompressed and decoded.
struct TextFile {
  InputFile input;
  std::string encoding;

  std::unique_ptr<ByteStream> Open() const { return OpenByteStream(input, encoding); }
  // Returns "NAME, line N: MESSAGE" for an error in the fragment that starts at `offset`. Rereads the file,
  // so that a run without errors need not count lines.
  std::string DescribeError(const LineError& problem, int64_t offset) const;
};

struct TextBlock {
  Buffer<char> bytes;
  int64_t offset = 0;       // In the decoded content.
  int64_t input_bytes = 0;  // The block's share of the file size on disk.

  std::string_view text() const { return {bytes.begin(), bytes.end()}; }
};

// Splits a file into blocks of complete lines, for other threads to parse. Not thread-safe.
class BlockReader {
 public:
  // Returns the size of the complete lines at the start of `text`. If `is_last`, all of `text` must be
  // complete. May throw LineError.
  using BoundaryFinder = std::function<int64_t(std::string_view text, bool is_last)>;

  // Starts at `offset` in the content. The bytes before it are read and discarded, so it should be small.
  BlockReader(TextFile file, int64_t offset, BoundaryFinder find_boundary);

  // Returns a block of a few MiB, or more if a line is longer, or nullopt at the end of the file. Only the
  // block holds allocations from `memory`.
  std::optional<TextBlock> ReadBlock(MemoryBudget& memory);

 private:
  int64_t FillToLineEnd(Buffer<char>& bytes);

  TextFile file_;
  std::unique_ptr<ByteStream> stream_;
  BoundaryFinder find_boundary_;
  int64_t offset_;
  int64_t reported_position_ = 0;
  std::string partial_line_;
};

}  // namespace hivize
