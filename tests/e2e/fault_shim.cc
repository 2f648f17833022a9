// Preloaded into hivize by the tests, to trace the calls that change the file system and to inject faults.
//
//   FAULT_LOG=FILE           Appends "call<TAB>path<TAB>target" for each call.
//   FAULT_AT=N               Injects the fault just before call N, counting from 0.
//   FAULT_CALL=NAME          Counts only the calls with this name.
//   FAULT_SIGNAL=NUMBER      Raises this signal. Without it, all later calls but removals fail with ENOSPC.
//   FAULT_NO_EXCHANGE=1      renameat2 rejects all flags.
//   FAULT_MOUNT=DIRECTORY    Renames into or out of DIRECTORY fail with EXDEV, as for a mount point.
//   FAULT_STOP_AT_OPEN=TEXT  Raises SIGSTOP before the first open of a path that contains TEXT.
//
// These simulate a cluster:
//
//   FAULT_HOST=NAME          The process runs on host NAME, whose fcntl locks no other process sees.
//   FAULT_UID=N              geteuid returns N.
//   FAULT_STALE=NAME         In a directory called NAME, stat finds nothing until the directory has been
//                            opened, as on an NFS client that has cached failed lookups.
//
// The shim links only to the C library, so that it cannot load a second C++ library into the process.

#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

constexpr unsigned kRenameExchange = 2;

using Path = std::array<char, PATH_MAX>;

template <class Result = int, class... Arguments>
Result CallReal(const char* name, Arguments... arguments) {
  return reinterpret_cast<Result (*)(Arguments...)>(dlsym(RTLD_NEXT, name))(arguments...);
}

// The path of `name` in the open directory `descriptor`, or without a name, that of the descriptor itself.
Path ResolvePath(int descriptor, const char* name = nullptr) {
  Path path{};
  if (name == nullptr || name[0] != '/') {
    Path link{"/proc/self/cwd"};
    if (descriptor != AT_FDCWD) snprintf(link.data(), link.size(), "/proc/self/fd/%d", descriptor);
    if (readlink(link.data(), path.data(), path.size() - 1) < 0) abort();
  }
  const size_t length = strlen(path.data());
  if (name != nullptr) snprintf(&path[length], path.size() - length, "%s%s", length > 0 ? "/" : "", name);
  return path;
}

void LogCall(const char* call, const Path& path, const Path& target) {
  const char* log = getenv("FAULT_LOG");
  if (log == nullptr) return;
  const int descriptor = open(log, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
  dprintf(descriptor, "%s\t%s\t%s\n", call, path.data(), target.data());
  close(descriptor);
}

// Returns false, with errno set, if the call is to fail.
bool InterceptCall(const char* call, const Path& path, const Path& target = {}) {
  static std::atomic<long> call_count = 0;
  static std::atomic<bool> is_disk_full = false;
  LogCall(call, path, target);
  const char* at = getenv("FAULT_AT");
  const char* counted_call = getenv("FAULT_CALL");
  if (at != nullptr && (counted_call == nullptr || strcmp(counted_call, call) == 0) &&
      call_count++ == strtol(at, nullptr, 10)) {
    if (const char* number = getenv("FAULT_SIGNAL")) {
      raise(static_cast<int>(strtol(number, nullptr, 10)));
    } else {
      is_disk_full = true;
    }
  }
  if (!is_disk_full || strcmp(call, "remove") == 0) return true;
  errno = ENOSPC;
  return false;
}

bool IsOnMount(const Path& path) {
  const char* mount = getenv("FAULT_MOUNT");
  if (mount == nullptr) return false;
  const size_t length = strlen(mount);
  return strncmp(path.data(), mount, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

int Rename(int from_directory, const char* from, int to_directory, const char* to, unsigned flags) {
  const Path source = ResolvePath(from_directory, from);
  const Path target = ResolvePath(to_directory, to);
  if (IsOnMount(source) != IsOnMount(target)) {
    errno = EXDEV;
    return -1;
  }
  if (flags != 0 && getenv("FAULT_NO_EXCHANGE") != nullptr) {
    errno = EINVAL;
    return -1;
  }
  if (!InterceptCall(flags == kRenameExchange ? "exchange" : "rename", source, target)) return -1;
  return CallReal<long>("syscall", long{SYS_renameat2}, from_directory, from, to_directory, to, flags);
}

std::atomic<bool> is_revalidated = false;

// Returns what follows the FAULT_STALE directory in `path`, or null if `path` does not contain it.
const char* FindStaleSuffix(const char* path) {
  const char* name = getenv("FAULT_STALE");
  const char* match = name == nullptr ? nullptr : strstr(path, name);
  return match == nullptr ? nullptr : match + strlen(name);
}

bool IsCachedMiss(const char* path) {
  const char* suffix = FindStaleSuffix(path);
  if (suffix == nullptr || *suffix != '/' || is_revalidated) return false;
  errno = ENOENT;
  return true;
}

}  // namespace

extern "C" {

int rename(const char* from, const char* to) noexcept { return Rename(AT_FDCWD, from, AT_FDCWD, to, 0); }

int renameat2(int from_directory, const char* from, int to_directory, const char* to,
              unsigned flags) noexcept {
  return Rename(from_directory, from, to_directory, to, flags);
}

// Programs built for a C library older than 2.28 reach renameat2 this way.
long syscall(long number, ...) noexcept {
  std::array<long, 6> words{};
  va_list arguments;
  va_start(arguments, number);
  for (long& word : words) word = va_arg(arguments, long);
  va_end(arguments);
  if (number != SYS_renameat2) {
    return CallReal<long>("syscall", number, words[0], words[1], words[2], words[3], words[4], words[5]);
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto text = [](long word) { return reinterpret_cast<const char*>(word); };
  return Rename(words[0], text(words[1]), words[2], text(words[3]), words[4]);
}

int mkdir(const char* path, mode_t mode) noexcept {
  return InterceptCall("mkdir", ResolvePath(AT_FDCWD, path)) ? CallReal("mkdir", path, mode) : -1;
}

int unlinkat(int directory, const char* name, int flags) noexcept {
  return InterceptCall("remove", ResolvePath(directory, name)) ? CallReal("unlinkat", directory, name, flags)
                                                               : -1;
}

int unlink(const char* path) noexcept { return unlinkat(AT_FDCWD, path, 0); }

int rmdir(const char* path) noexcept { return unlinkat(AT_FDCWD, path, AT_REMOVEDIR); }

int remove(const char* path) noexcept {
  return InterceptCall("remove", ResolvePath(AT_FDCWD, path)) ? CallReal("remove", path) : -1;
}

int fsync(int descriptor) {
  return InterceptCall("fsync", ResolvePath(descriptor)) ? CallReal("fsync", descriptor) : -1;
}

int syncfs(int descriptor) noexcept {
  return InterceptCall("syncfs", ResolvePath(descriptor)) ? CallReal("syncfs", descriptor) : -1;
}

ssize_t pwrite(int descriptor, const void* bytes, size_t size, off_t offset) {
  return InterceptCall("write", ResolvePath(descriptor))
             ? CallReal<ssize_t>("pwrite", descriptor, bytes, size, offset)
             : -1;
}

ssize_t pwrite64(int descriptor, const void* bytes, size_t size, off64_t offset) {
  return pwrite(descriptor, bytes, size, offset);
}

int gethostname(char* name, size_t size) noexcept {
  const char* host = getenv("FAULT_HOST");
  if (host == nullptr) return CallReal("gethostname", name, size);
  snprintf(name, size, "%s", host);
  return 0;
}

int fcntl(int descriptor, int command, ...) {
  va_list arguments;
  va_start(arguments, command);
  const long argument = va_arg(arguments, long);
  va_end(arguments);
  if (command == F_OFD_SETLK && getenv("FAULT_HOST") != nullptr) return 0;
  return CallReal("fcntl", descriptor, command, argument);
}

uid_t geteuid() noexcept {
  const char* uid = getenv("FAULT_UID");
  return uid == nullptr ? CallReal<uid_t>("geteuid") : strtoul(uid, nullptr, 10);
}

int open(const char* path, int flags, ...) {
  va_list arguments;
  va_start(arguments, flags);
  const mode_t mode = va_arg(arguments, mode_t);
  va_end(arguments);
  if (const char* suffix = FindStaleSuffix(path); suffix != nullptr && *suffix == '\0') is_revalidated = true;
  static std::atomic<bool> has_stopped = false;
  const char* stop_text = getenv("FAULT_STOP_AT_OPEN");
  if (stop_text != nullptr && strstr(path, stop_text) != nullptr && !has_stopped.exchange(true))
    raise(SIGSTOP);
  return CallReal("open", path, flags, mode);
}

int stat(const char* path, struct stat* status) noexcept {
  return IsCachedMiss(path) ? -1 : fstatat(AT_FDCWD, path, status, 0);
}

}  // extern "C"
