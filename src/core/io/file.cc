#include "core/io/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "core/base/cancellation.h"
#include "core/base/parallel.h"
#include "core/base/system_limits.h"
#include "core/io/file_replacement.h"
#include "core/io/url.h"

namespace hivize {
namespace {

// Repeats `call` while it fails with EINTR. Throws if the signal cancelled the operation.
template <class Call>
auto RetryOnEintr(Call call) {
  while (true) {
    const auto result = call();
    if (result >= 0 || errno != EINTR) return result;
    ThrowIfCancelled();
  }
}

// Replaces fs::weakly_canonical, which fails if a file is removed concurrently, and does not resolve symbolic
// links after a missing component.
fs::path ResolveSymlinks(const fs::path& path, int& remaining_link_count) {
  fs::path resolved = path.root_path();
  for (const fs::path& name : path.relative_path()) {
    if (name.empty() || name == ".") continue;
    resolved = name == ".." ? resolved.parent_path() : resolved / name;
    std::error_code error;
    const fs::path target = fs::read_symlink(resolved, error);
    // After any other error, the component could still be a symbolic link.
    if (const int code = error.value(); code == EINVAL || code == ENOENT || code == ENOTDIR) continue;
    if (error) Fail("cannot resolve {}: {}", resolved.string(), error.message());
    if (remaining_link_count-- == 0)
      Fail("{} has too many levels of symbolic links; they may form a loop", resolved.string());
    resolved = ResolveSymlinks(resolved.parent_path() / target, remaining_link_count);
  }
  return resolved;
}

}  // namespace

fs::path GetDescriptorPath(int descriptor) { return fmt::format("/proc/self/fd/{}", descriptor); }

File::File(const fs::path& path, int flags, mode_t mode)
    : File(RetryOnEintr([&] { return open(path.c_str(), flags | O_CLOEXEC, mode); }), path) {
  if (descriptor_ < 0) FailWithErrno((flags & O_CREAT) != 0 ? "create" : "open", path);
}

File File::CreateTemporary(const fs::path& directory) {
  std::string name = directory / "spill-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) FailWithErrno("create a spill file in", directory);
  unlink(name.c_str());
  return {descriptor, name};
}

File File::CreateInMemory(std::string_view content) {
  const int descriptor = memfd_create("hivize", MFD_CLOEXEC);
  if (descriptor < 0) FailWithErrno("create", "an in-memory file");
  File file(descriptor, GetDescriptorPath(descriptor));
  file.WriteAt(0, {reinterpret_cast<const uint8_t*>(content.data()), content.size()});
  return file;
}

File File::OpenStandardInput() { return {dup(STDIN_FILENO), "standard input"}; }

File::File(File&& other) noexcept { *this = std::move(other); }

File& File::operator=(File&& other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

struct stat File::Stat() const {
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) FailWithErrno("stat", path_);
  return status;
}

void File::ReadAt(int64_t offset, std::span<uint8_t> out) const {
  while (!out.empty()) {
    const ssize_t count = RetryOnEintr([&] { return pread(descriptor_, out.data(), out.size(), offset); });
    if (count < 0) FailWithErrno("read", path_);
    if (count == 0) {
      Fail("unexpected end of file in {} at byte {}; the file may have changed while it was read",
           path_.string(), offset);
    }
    out = out.subspan(count);
    offset += count;
  }
}

int64_t File::Read(std::span<uint8_t> out) const {
  const ssize_t count = RetryOnEintr([&] { return read(descriptor_, out.data(), out.size()); });
  if (count < 0) FailWithErrno("read", path_);
  return count;
}

void File::WriteAt(int64_t offset, std::span<const uint8_t> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count =
        RetryOnEintr([&] { return pwrite(descriptor_, bytes.data(), bytes.size(), offset); });
    if (count < 0) FailWithErrno("write", path_);
    bytes = bytes.subspan(count);
    offset += count;
  }
}

void File::Sync() const {
  if (fsync(descriptor_) != 0) FailWithErrno("sync", path_);
}

void File::Close() {
  if (close(std::exchange(descriptor_, -1)) != 0) FailWithErrno("write", path_);
}

std::optional<struct stat> StatIfExists(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) == 0) return status;
  if (errno != ENOENT && errno != ENOTDIR) FailWithErrno("stat", path);
  return std::nullopt;
}

struct stat StatPath(const fs::path& path) {
  if (const auto status = StatIfExists(path)) return *status;
  FailWithErrno("stat", path);
}

std::string ReadWholeFile(const fs::path& path) {
  RejectUrl(path);
  const File file(path, O_RDONLY);
  std::string content;
  std::array<uint8_t, 16384> block{};
  while (const int64_t count = file.Read(block)) content.append(block.begin(), block.begin() + count);
  return content;
}

void WriteFileDurably(const fs::path& path, std::string_view content, const std::string& temporary_suffix) {
  FileReplacement replacement(File(path.string() + temporary_suffix, O_WRONLY | O_CREAT | O_TRUNC), path);
  replacement.Append(content);
  replacement.Commit();
  SyncPath(path.parent_path());
}

void SyncPath(const fs::path& path) { File(path, O_RDONLY).Sync(); }

void SyncPaths(const fs::path& base, std::span<const std::string> paths) {
  // syncfs also waits for the data of other processes, so it is faster only for many paths.
  constexpr size_t kMaxIndividualSyncs = 4096;
  if (paths.size() > kMaxIndividualSyncs) {
    if (syncfs(File(base, O_RDONLY).descriptor()) != 0) FailWithErrno("sync", base);
    return;
  }
  // The threads only block on I/O, and concurrent fsync calls share one device flush.
  const int64_t thread_count = std::min<int64_t>({16, GetOpenFileLimit() / 4, std::ssize(paths) / 4 + 1});
  const CancellationScope cancellation(kUncancellable);  // A commit in progress calls this function.
  ParallelFor(std::ssize(paths), static_cast<int>(thread_count),
              [&](int64_t index, int /*worker_index*/) { SyncPath(base / paths[index]); });
}

fs::path ResolveRealPath(const fs::path& path) {
  RejectUrl(path);
  int remaining_link_count = 40;  // Linux's MAXSYMLINKS.
  return ResolveSymlinks(fs::absolute(path), remaining_link_count);
}

bool IsWithinDirectory(const fs::path& path, const fs::path& directory) {
  return std::mismatch(directory.begin(), directory.end(), path.begin(), path.end()).first == directory.end();
}

void RenamePath(const fs::path& from, const fs::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) FailWithErrno(fmt::format("move {} to", from.string()), to);
}

}  // namespace hivize
