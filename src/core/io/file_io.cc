#include "core/io/file_io.h"

#include <fcntl.h>

#include "core/base/buffer.h"
#include "core/base/memory_budget.h"
#include "core/io/file.h"

namespace hivize {
namespace {

class LocalReadableFile final : public ReadableFile {
 public:
  explicit LocalReadableFile(const fs::path& path) : file_(path, O_RDONLY) {}

  int64_t GetSize() const override { return file_.Stat().st_size; }
  void ReadAt(int64_t offset, std::span<uint8_t> out) const override { file_.ReadAt(offset, out); }

 private:
  File file_;
};

class LocalWritableFile final : public WritableFile {
 public:
  explicit LocalWritableFile(const fs::path& path) : file_(path, O_WRONLY | O_CREAT | O_EXCL) {}

  // Coalesces small writes, so that a small file takes one system call.
  void Append(std::span<const uint8_t> bytes) override {
    constexpr int64_t kMaxBufferedBytes = 64 * kKiB;
    if (buffer_.size() + std::ssize(bytes) > kMaxBufferedBytes) Flush();
    if (std::ssize(bytes) > kMaxBufferedBytes) return Write(bytes);
    buffer_.Append(bytes.data(), std::ssize(bytes));
  }

  // Leaves little for the final fsync to write.
  void StartWriteback() override {
    if (written_bytes_ - writeback_offset_ < 128 * kKiB) return;
    const int64_t end = written_bytes_ & ~(64 * kKiB - 1);
    sync_file_range(file_.descriptor(), writeback_offset_, end - writeback_offset_, SYNC_FILE_RANGE_WRITE);
    writeback_offset_ = end;
  }

  void Close() override {
    Flush();
    file_.Close();
  }

 private:
  void Write(std::span<const uint8_t> bytes) {
    file_.WriteAt(written_bytes_, bytes);
    written_bytes_ += std::ssize(bytes);
  }

  void Flush() {
    Write(buffer_.span());
    buffer_.Clear();
  }

  File file_;
  Bytes buffer_{*arrow::system_memory_pool()};
  int64_t written_bytes_ = 0;
  int64_t writeback_offset_ = 0;
};

}  // namespace

std::unique_ptr<ReadableFile> OpenReadableFile(const fs::path& path) {
  return std::make_unique<LocalReadableFile>(path);
}

std::unique_ptr<WritableFile> CreateWritableFile(const fs::path& path) {
  return std::make_unique<LocalWritableFile>(path);
}

}  // namespace hivize
