#include "jobs/stage/expiry.h"

#include <fcntl.h>

#include <chrono>
#include <vector>

#include "core/base/string_util.h"
#include "core/io/file.h"

namespace hivize {
namespace {

constexpr std::chrono::days kRetentionPeriod(30);

// Returns false if another process has already removed `file`.
bool HasExpired(const fs::path& file) {
  std::error_code error;
  const fs::file_time_type modification_time = fs::last_write_time(file, error);
  return !error && modification_time < fs::file_time_type::clock::now() - kRetentionPeriod;
}

std::vector<fs::path> ListExpiredFiles(const fs::path& directory, const std::string& extension) {
  std::vector<fs::path> files;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, error)) {
    if (entry.path().extension() == extension && HasExpired(entry)) files.push_back(entry);
  }
  return files;
}

}  // namespace

void RemoveExpiredLogs(const fs::path& directory) {
  std::error_code error;
  for (const fs::path& log : ListExpiredFiles(directory, ".log")) fs::remove(log, error);
}

ExpiringOutputs::ExpiringOutputs(const fs::path& state_directory, const std::string& cluster,
                                 const std::string& user)
    : directory_(state_directory / "outputs"),
      extension_(fmt::format(".{:016x}", ComputeStableHash(cluster + '\n' + user))) {}

void ExpiringOutputs::RenewOutput(const TableName& table) const {
  fs::create_directories(directory_);
  // Truncation updates the modification time.
  File(directory_ / (FormatTableName(table) + extension_), O_WRONLY | O_CREAT | O_TRUNC).Close();
}

void ExpiringOutputs::RemoveExpired(Cluster& cluster, const StateLocks& table_locks) const {
  for (const fs::path& file : ListExpiredFiles(directory_, extension_)) {
    const std::string name = file.stem();
    const std::optional<LockFile> lock = table_locks.TryAcquire(name);
    if (!lock || !HasExpired(file)) continue;
    const size_t dot_index = name.rfind('.');
    cluster.RemoveOutput({{name.substr(0, dot_index), name.substr(dot_index + 1)}});
    fs::remove(file);
  }
}

}  // namespace hivize
