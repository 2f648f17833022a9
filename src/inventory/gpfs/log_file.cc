#include "inventory/gpfs/log_file.h"

#include <fcntl.h>

#include <algorithm>

#include "core/base/string_util.h"
#include "core/io/file.h"

namespace hivize {
namespace {

constexpr int64_t kLogSplitBytes = 8 * kMiB;
// Small enough to be still in the CPU cache when it is parsed.
constexpr int64_t kLogWindowBytes = 256 * kKiB;
constexpr int64_t kTypicalLogLineBytes = 4 * kKiB;
// A compressed file of at most 1/8 of the input is one split, so that threads decompress files in parallel.
constexpr int64_t kMinParallelChunks = 8;

std::string FormatLineTooLongError() {
  return fmt::format("the line is longer than {}, so the file is not a policy log",
                     FormatBytes(kMaxLogLineBytes));
}

// Runs `read`. If the stream of `file` is corrupt, the error names the line.
template <class Read>
auto RunWithLineContext(const LogFile& file, Read read) {
  try {
    return read();
  } catch (const MemoryLimitExceeded&) {
    throw;
  } catch (const Error&) {
    file.FormatLocation(INT64_MAX);  // Throws if it meets the same error.
    throw;
  }
}

BlockReader OpenLogBlockReader(const LogFile& file) {
  return BlockReader({file.input}, 0, [](std::string_view text, bool is_last) {
    const size_t complete_bytes = text.rfind('\n') + 1;
    if (text.size() - complete_bytes > kMaxLogLineBytes)
      throw LineError(text.substr(0, complete_bytes), FormatLineTooLongError());
    return static_cast<int64_t>(is_last ? text.size() : complete_bytes);
  });
}

std::optional<TextBlock> ReadNextLogBlock(const LogFile& file, BlockReader& reader, MemoryBudget& memory) {
  return RunWithLineContext(file, [&] { return reader.ReadBlock(memory); });
}

// Reads lines at any offset of an uncompressed file.
class LineRangeReader {
 public:
  LineRangeReader(const LogFile& file, MemoryBudget& memory)
      : file_(file), handle_(file.input.path, O_RDONLY), block_{Buffer<char>(memory)} {}

  // Passes the lines that start in [`begin`, `end`) to `sink`.
  void Read(int64_t begin, int64_t end, const BlockSink& sink) {
    if (begin > 0) begin += ReadToLineEnd(begin - 1, 1).bytes.size() - 1;
    for (; begin < end; begin += block_.bytes.size()) {
      sink(ReadToLineEnd(begin, std::min(kLogWindowBytes, end - begin)));
    }
  }

 private:
  // Reads `bytes` bytes at `offset`, and then to the end of the line that contains the last of them.
  const TextBlock& ReadToLineEnd(int64_t offset, int64_t bytes) {
    block_.offset = offset;
    for (const int64_t extra : {kTypicalLogLineBytes, kMaxLogLineBytes}) {
      const int64_t size = std::min(bytes + extra, file_.size_bytes - offset);
      handle_.ReadAt(offset,
                     {reinterpret_cast<uint8_t*>(block_.bytes.Resize(size)), static_cast<size_t>(size)});
      const size_t line_end = block_.text().find('\n', bytes - 1);
      if (line_end != std::string_view::npos) block_.bytes.Resize(static_cast<int64_t>(line_end) + 1);
      if (line_end != std::string_view::npos || offset + size == file_.size_bytes) return block_;
    }
    Fail("{}: {}", file_.FormatLocation(offset + bytes - 1), FormatLineTooLongError());
  }

  const LogFile& file_;
  File handle_;
  TextBlock block_;
};

}  // namespace

LogFile::LogFile(InputFile file)
    : input(std::move(file)),
      size_bytes(File(input.path, O_RDONLY).Stat().st_size),
      is_compressed(IsCompressed(input)) {}

TextBlock LogFile::ReadPrefix(int64_t bytes, MemoryBudget& memory) const {
  TextBlock block{Buffer<char>(memory)};
  block.bytes.Resize(is_compressed ? bytes : std::min(bytes, size_bytes));
  block.bytes.Resize(
      RunWithLineContext(*this, [&] { return OpenByteStream(input, "")->Read(block.bytes.span()); }));
  return block;
}

std::string LogFile::FormatLocation(int64_t offset) const {
  const std::unique_ptr<ByteStream> stream = OpenByteStream(input, "");
  int64_t line = 1;
  const auto format_location = [&] { return fmt::format("{}, line {}", input.name, line); };
  for (std::string chunk; offset > 0; offset -= std::ssize(chunk)) {
    ThrowIfCancelled();
    // Zeroed, so that the lines from a partial read can be counted.
    chunk.assign(std::min(offset, kLogWindowBytes), 0);
    try {
      if (stream->Read(chunk) == 0) break;
    } catch (const Error& error) {
      line += std::ranges::count(chunk, '\n');
      const std::string_view message = error.what();
      if (!message.starts_with(input.name)) throw;
      Fail("{}{}", format_location(), message.substr(input.name.size()));
    }
    line += std::ranges::count(chunk, '\n');
  }
  return format_location();
}

LogSplitter::LogSplitter(std::span<const LogFile> files) : files_(files) {
  for (const LogFile& file : files) total_bytes_ += file.size_bytes;
}

std::optional<LogSplit> LogSplitter::Next(MemoryBudget& memory) {
  for (; file_index_ < files_.size(); ++file_index_) {
    if (std::optional<LogSplit> split = NextInFile(memory)) return split;
    position_ = 0;
    reader_.reset();
  }
  return std::nullopt;
}

std::optional<LogSplit> LogSplitter::NextInFile(MemoryBudget& memory) {
  const LogFile& file = files_[file_index_];
  if (file.is_compressed && file.size_bytes > total_bytes_ / kMinParallelChunks) {
    if (!reader_) reader_.emplace(OpenLogBlockReader(file));
    std::optional<TextBlock> next = ReadNextLogBlock(file, *reader_, memory);
    if (!next) return std::nullopt;
    const auto block = std::make_shared<TextBlock>(std::move(*next));
    return LogSplit{file_index_, block->input_bytes, [block](const BlockSink& sink) { sink(*block); }};
  }
  if (position_ == file.size_bytes) return std::nullopt;
  if (file.is_compressed) {
    position_ = file.size_bytes;
    return LogSplit{file_index_, file.size_bytes, [&file, &memory](const BlockSink& sink) {
                      BlockReader reader = OpenLogBlockReader(file);
                      while (const std::optional<TextBlock> block = ReadNextLogBlock(file, reader, memory))
                        sink(*block);
                    }};
  }
  const int64_t begin = std::exchange(position_, std::min(position_ + kLogSplitBytes, file.size_bytes));
  return LogSplit{file_index_, position_ - begin,
                  [&file, &memory, begin, end = position_](const BlockSink& sink) {
                    LineRangeReader(file, memory).Read(begin, end, sink);
                  }};
}

}  // namespace hivize
