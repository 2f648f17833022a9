#include "core/io/byte_stream.h"

#include <arrow/util/compression.h>
#include <fcntl.h>
#include <iconv.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/base/memory_budget.h"
#include "core/base/string_util.h"
#include "core/io/file.h"

namespace hivize {
namespace {

using arrow::util::Decompressor;

std::span<uint8_t> AsByteSpan(std::span<char> text) {
  return {reinterpret_cast<uint8_t*>(text.data()), text.size()};
}

class FileByteStream final : public ByteStream {
 public:
  explicit FileByteStream(File file) : file_(std::move(file)), size_bytes_(file_.Stat().st_size) {}

  int64_t file_position() const override { return position_; }

 private:
  int64_t ReadSome(std::span<char> out) override {
    const int64_t count = std::min(std::ssize(out), size_bytes_ - position_);
    file_.ReadAt(position_, AsByteSpan(out.first(count)));
    position_ += count;
    return count;
  }

  File file_;
  int64_t size_bytes_;
  int64_t position_ = 0;
};

// Buffers the unread bytes of another stream.
class LookaheadBuffer {
 public:
  explicit LookaheadBuffer(std::unique_ptr<ByteStream> stream)
      : stream_(std::move(stream)), buffer_(128 * kKiB) {}

  // Returns several KiB unless the stream ends sooner, so that no gzip header or character is split.
  std::span<char> Peek() {
    if (unread_.size() < buffer_.size() / 8) {
      const size_t unread_bytes = unread_.size();
      if (unread_bytes > 0) std::memmove(buffer_.data(), unread_.data(), unread_bytes);
      unread_ = {buffer_.data(), unread_bytes + stream_->Read(std::span(buffer_).subspan(unread_bytes))};
    }
    return unread_;
  }
  void Skip(int64_t count) { unread_ = unread_.subspan(count); }
  int64_t file_position() const { return stream_->file_position(); }

 private:
  std::unique_ptr<ByteStream> stream_;
  std::vector<char> buffer_;
  std::span<char> unread_;
};

// ISA-L inflates two to three times as fast as the zlib that Arrow uses.
class GzipDecompressor final : public Decompressor {
 public:
  GzipDecompressor() { CheckStatus(Reset()); }

  arrow::Result<DecompressResult> Decompress(int64_t input_size, const uint8_t* input, int64_t output_size,
                                             uint8_t* output) override {
    state_.next_in = const_cast<uint8_t*>(input);
    state_.avail_in = input_size;
    state_.next_out = output;
    state_.avail_out = output_size;
    if (isal_inflate(&state_) != ISAL_DECOMP_OK) return arrow::Status::IOError("invalid gzip data");
    return DecompressResult{input_size - state_.avail_in, output_size - state_.avail_out,
                            state_.avail_out == 0};
  }
  bool IsFinished() override { return state_.block_state == ISAL_BLOCK_FINISH; }
  arrow::Status Reset() override {
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_GZIP;
    return arrow::Status::OK();
  }

 private:
  inflate_state state_{};
};

std::string ReadMagicBytes(const File& file) {
  std::string start(std::min<int64_t>(10, file.Stat().st_size), 0);
  file.ReadAt(0, AsByteSpan(start));
  return start;
}

// Returns null if `start`, the first bytes of a file, is not the magic number of a supported codec.
std::shared_ptr<Decompressor> MakeDecompressor(std::string_view start) {
  const auto from_arrow = [](arrow::Compression::type type) {
    return UnwrapResult(UnwrapResult(arrow::util::Codec::Create(type))->MakeDecompressor());
  };
  if (start.starts_with("\x1F\x8B")) return std::make_shared<GzipDecompressor>();
  // pzstd output starts with a skippable frame.
  if (start.starts_with("\x28\xB5\x2F\xFD") || start.starts_with("\x50\x2A\x4D\x18")) {
    return from_arrow(arrow::Compression::ZSTD);
  }
  if (start.starts_with("\x04\x22\x4D\x18")) return from_arrow(arrow::Compression::LZ4_FRAME);
  // "BZh" alone could start a column name, so the magic number of a block or of the end must follow.
  if (start.starts_with("BZh") && (start.ends_with("1AY&SY") || start.ends_with("\x17rE8P\x90"))) {
    return from_arrow(arrow::Compression::BZ2);
  }
  return nullptr;
}

// Decompresses any number of concatenated members.
class DecompressedStream final : public ByteStream {
 public:
  DecompressedStream(std::unique_ptr<ByteStream> input, std::shared_ptr<Decompressor> codec, std::string name)
      : input_(std::move(input)), codec_(std::move(codec)), name_(std::move(name)) {}

  int64_t file_position() const override { return input_.file_position(); }

 private:
  int64_t ReadSome(std::span<char> out) override {
    while (true) {
      const std::span<uint8_t> input = AsByteSpan(input_.Peek());
      if (member_ended_ && input.empty()) return 0;
      if (member_ended_) CheckStatus(codec_->Reset(), name_);
      const auto step =
          codec_->Decompress(std::ssize(input), input.data(), std::ssize(out), AsByteSpan(out).data());
      if (!step.ok()) Fail("{}: the compressed data is corrupt ({})", name_, step.status().message());
      input_.Skip(step->bytes_read);
      member_ended_ = codec_->IsFinished();
      if (step->bytes_written > 0) return step->bytes_written;
      if (step->bytes_read == 0 && !member_ended_) {
        Fail("{}: the compressed data ends early; the file is truncated", name_);
      }
    }
  }

  LookaheadBuffer input_;
  std::shared_ptr<Decompressor> codec_;
  std::string name_;
  bool member_ended_ = false;
};

class DecodedStream final : public ByteStream {
 public:
  DecodedStream(std::unique_ptr<ByteStream> input, std::string encoding, std::string name)
      : input_(std::move(input)),
        encoding_(std::move(encoding)),
        name_(std::move(name)),
        converter_(iconv_open("UTF-8", encoding_.c_str())),
        buffer_(128 * kKiB) {
    if (reinterpret_cast<intptr_t>(converter_) == -1) {
      Fail<UsageError>("unknown [[encoding]] {}; common ones are windows-1252, latin1, utf-16 and shift_jis",
                       QuoteValue(encoding_));
    }
  }
  ~DecodedStream() override { iconv_close(converter_); }

  int64_t file_position() const override { return input_.file_position(); }

 private:
  int64_t ReadSome(std::span<char> out) override {
    while (decoded_.empty() && !ended_) DecodeMore();
    const size_t count = decoded_.copy(out.data(), out.size());
    decoded_.remove_prefix(count);
    return static_cast<int64_t>(count);
  }

  void DecodeMore() {
    const std::span<char> input = input_.Peek();
    ended_ = input.empty();
    char* source = input.data();
    size_t source_bytes = input.size();
    char* destination = buffer_.data();
    size_t destination_bytes = buffer_.size();
    iconv(converter_, ended_ ? nullptr : &source, &source_bytes, &destination, &destination_bytes);
    // A failure after partial progress recurs at the start of the next call.
    if (!ended_ && source == input.data()) {
      Fail("{}, line {}: the text is not valid {}; check [[encoding]]", name_, line_number_, encoding_);
    }
    input_.Skip(source - input.data());
    decoded_ = {buffer_.data(), destination};
    line_number_ += std::ranges::count(decoded_, '\n');
  }

  LookaheadBuffer input_;
  std::string encoding_;
  std::string name_;
  iconv_t converter_;
  std::vector<char> buffer_;
  std::string_view decoded_;
  int64_t line_number_ = 1;
  bool ended_ = false;
};

}  // namespace

int64_t ByteStream::Read(std::span<char> out) {
  int64_t total = 0;
  while (total < std::ssize(out)) {
    const int64_t count = ReadSome(out.subspan(total));
    if (count == 0) break;
    total += count;
  }
  return total;
}

bool IsCompressed(const InputFile& file) {
  return MakeDecompressor(ReadMagicBytes(File(file.path, O_RDONLY))) != nullptr;
}

std::unique_ptr<ByteStream> OpenByteStream(const InputFile& file, const std::string& encoding) {
  File opened(file.path, O_RDONLY);
  const std::string start = ReadMagicBytes(opened);
  std::unique_ptr<ByteStream> stream = std::make_unique<FileByteStream>(std::move(opened));
  if (auto codec = MakeDecompressor(start)) {
    stream = std::make_unique<DecompressedStream>(std::move(stream), std::move(codec), file.name);
  }
  if (!encoding.empty()) stream = std::make_unique<DecodedStream>(std::move(stream), encoding, file.name);
  return stream;
}

}  // namespace hivize
