#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/io/lock_file.h"
#include "jobs/cluster/cluster.h"
#include "jobs/cluster/embedded/table_definition.h"

namespace hivize {

inline constexpr std::string_view kDefaultDatabase = "default";

struct StoredTable {
  TableName name;
  TableDefinition definition;
  fs::path directory;  // The root of its dataset.
};

// The directory of an embedded cluster: its databases, catalog and locks, as docs/format.md describes them.
//
// Locks are acquired in the order database, writer, reader. A committing command holds only the reader lock
// of its own table, exclusively, and then waits for no other lock, so commands cannot deadlock.
class Warehouse {
 public:
  enum class AccessMode { kRead, kWrite };
  // The numeric values are hashed into lock offsets, and must not change.
  enum class LockKind { kDatabase, kWriter, kReader };

  Warehouse(const fs::path& root, const ClusterAccess& access)
      : root_(ResolveRealPath(root)), readable_files_(access.readable_files) {}

  const fs::path& root() const { return root_; }
  // Set in a Runner: the files outside the warehouse that may be read.
  const std::optional<ReadAccessPolicy>& readable_files() const { return readable_files_; }

  // Returns the real path of `path`. In a Runner, throws if `access_mode` is not allowed there.
  fs::path ResolveAllowedPath(const fs::path& path, AccessMode access_mode = AccessMode::kRead) const;
  fs::path ResolveHdfsPath(const HdfsFile& file, AccessMode access_mode = AccessMode::kRead) const;
  fs::path GetDatabaseDirectory(const std::string& database) const;
  fs::path GetTableDirectory(const TableName& table) const;
  fs::path GetDefinitionPath(const TableName& table) const;

  bool HasDatabase(const std::string& database) const;
  void RequireDatabase(const std::string& database) const;
  void CreateDatabase(const std::string& database) const;
  std::vector<std::string> ListDatabases() const;
  // Includes tables whose creation was interrupted, for which FindTable may return nullopt.
  std::vector<std::string> ListTables(const std::string& database) const;

  // Completes any interrupted commit of `table`, and holds its read lock until ReleaseReadLocks.
  std::optional<StoredTable> FindTable(const TableName& table);
  StoredTable RequireTable(const TableName& table);
  void ReleaseReadLocks() { read_locks_.reset(); }

  // Opens the lock file for a writer, whose locks last until it is closed.
  LockFile OpenLockFile() const;
  void AcquireLock(const LockFile& file, LockKind kind, const std::string& name, LockFile::Mode mode) const;

 private:
  fs::path root_;
  std::optional<ReadAccessPolicy> readable_files_;
  std::optional<LockFile> read_locks_;
};

}  // namespace hivize
