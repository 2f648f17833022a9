#include "core/io/block_reader.h"

#include <arrow/util/utf8.h>

#include "core/base/string_util.h"

namespace hivize {
namespace {

// With a Buffer's padding, a block fills whole huge pages.
constexpr int64_t kTextBlockBytes = 4 * kMiB - kPaddingBytes;

// Reads `byte_count` bytes from `stream`, and returns the number of line ends in them.
int64_t SkipCountingLines(ByteStream& stream, int64_t byte_count) {
  std::string chunk;
  int64_t line_count = 0;
  for (; byte_count > 0; byte_count -= kMiB) {
    ThrowIfCancelled();
    const bool follows_carriage_return = chunk.ends_with('\r');
    chunk.resize(std::min(byte_count, kMiB));
    chunk.resize(stream.Read(chunk));
    line_count += CountLineEnds(chunk) - (follows_carriage_return && chunk.starts_with('\n') ? 1 : 0);
  }
  return line_count;
}

}  // namespace

int64_t CountLineEnds(std::string_view text) {
  int64_t count = std::ranges::count(text, '\n');
  for (size_t offset = text.find('\r'); offset != std::string_view::npos;
       offset = text.find('\r', offset + 1)) {
    if (!text.substr(offset).starts_with("\r\n")) ++count;
  }
  return count;
}

void ValidateUtf8Lines(std::string_view text) {
  arrow::util::InitializeUTF8();
  if (arrow::util::ValidateUTF8(text)) return;
  for (size_t start = 0;;) {
    const std::string_view line = text.substr(start, text.find_first_of("\r\n", start) - start);
    if (!arrow::util::ValidateUTF8(line)) {
      throw LineError(text.substr(0, start),
                      FormatMessage("the text is not UTF-8; name its encoding, as in [[encoding]] "
                                    "windows-1252, or for a stage save it as UTF-8"));
    }
    start += line.size() + 1;
  }
}

std::string TextFile::DescribeError(const LineError& problem, int64_t offset) const {
  const int64_t line = 1 + SkipCountingLines(*Open(), offset) + problem.preceding_line_count();
  return fmt::format("{}, line {}: {}", input.name, line, problem.what());
}

BlockReader::BlockReader(TextFile file, int64_t offset, BoundaryFinder find_boundary)
    : file_(std::move(file)),
      stream_(file_.Open()),
      find_boundary_(std::move(find_boundary)),
      offset_(offset) {
  SkipCountingLines(*stream_, offset);
}

int64_t BlockReader::FillToLineEnd(Buffer<char>& bytes) {
  for (int64_t size = kTextBlockBytes;; size = std::min(size + kTextBlockBytes, kMaxLineBytes + 1)) {
    const int64_t free_bytes = size - bytes.size();
    char* destination = bytes.Extend(free_bytes);
    const int64_t read_bytes = stream_->Read({destination, static_cast<size_t>(free_bytes)});
    bytes.TruncateAt(destination + read_bytes);
    const int64_t complete_bytes = find_boundary_({bytes.begin(), bytes.end()}, read_bytes < free_bytes);
    if (complete_bytes > 0 || read_bytes < free_bytes) return complete_bytes;
    if (size > kMaxLineBytes) {
      throw LineError("", fmt::format("the line is longer than {}, the limit; check for an unclosed quote",
                                      FormatBytes(kMaxLineBytes)));
    }
  }
}

std::optional<TextBlock> BlockReader::ReadBlock(MemoryBudget& memory) {
  TextBlock block{Buffer<char>(memory), offset_};
  block.bytes.Reserve(kTextBlockBytes);
  block.bytes.Append(partial_line_.data(), std::ssize(partial_line_));
  try {
    const int64_t complete_bytes = FillToLineEnd(block.bytes);
    assert(complete_bytes <= block.bytes.size());
    partial_line_ = block.text().substr(complete_bytes);
    block.bytes.Resize(complete_bytes);
  } catch (const LineError& problem) {
    throw Error(file_.DescribeError(problem, offset_));
  } catch (const MemoryLimitExceeded&) {
    throw MemoryLimitExceeded(
        file_.DescribeError({"", "the line does not fit in memory; check for an unclosed quote"}, offset_));
  }
  if (block.bytes.empty()) return std::nullopt;
  offset_ += block.bytes.size();
  block.input_bytes = stream_->file_position() - std::exchange(reported_position_, stream_->file_position());
  return block;
}

}  // namespace hivize
