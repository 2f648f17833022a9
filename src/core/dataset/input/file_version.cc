#include "core/dataset/input/file_version.h"

#include <fcntl.h>

#include "core/base/string_util.h"
#include "core/io/file.h"

namespace hivize {
namespace {

FileVersion ToFileVersion(const struct stat& status) {
  return {status.st_ino, status.st_size, {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}};
}

}  // namespace

std::optional<FileVersion> ReadFileVersion(const fs::path& path) {
  return StatIfExists(path).transform(ToFileVersion);
}

InputVersions::InputVersions(const std::vector<InputFile>& files) {
  // Unlike stat, open makes an NFS client revalidate its cached attributes.
  for (const InputFile& file : files)
    versions_.emplace_back(file, ToFileVersion(File(file.path, O_RDONLY).Stat()));
}

void InputVersions::CheckUnchanged() const {
  for (const auto& [file, version] : versions_) {
    // A file that was removed has been read completely, or its reader has failed.
    if (ReadFileVersion(file.path).value_or(version).HasSameContent(version)) continue;
    Fail("{} changed while it was being read; try again once it is complete", file.name);
  }
}

uint64_t InputVersions::ComputeFingerprint() const {
  uint64_t fingerprint = 0;
  for (const auto& [file, version] : versions_) {
    const std::string line = fmt::format("{} {} {}.{}\n", ResolveRealPath(file.path).string(),
                                         version.size_bytes, version.modified.first, version.modified.second);
    fingerprint = ComputeStableHash(line, fingerprint);
  }
  return fingerprint;
}

}  // namespace hivize
