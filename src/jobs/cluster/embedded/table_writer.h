#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/dataset/commit/staging_directory.h"
#include "hivize/convert.h"
#include "jobs/cluster/embedded/table_reader.h"
#include "jobs/cluster/strict_cast.h"

namespace hivize {

// Holds a table's exclusive write lock. Each change is atomic: one journal covers the data files and the
// definition, and readers see the old table until the commit. Construct it before opening the source, so that
// a query on the same table cannot lose a concurrent update.
class TableWriter {
 public:
  // Releases the read locks of `warehouse`. A missing database is created with the table.
  TableWriter(Warehouse& warehouse, const TableName& name, Compression compression = Compression::kZstd);

  // Returns the table as it was when the lock was acquired.
  const std::optional<StoredTable>& existing() const { return existing_; }
  // Throws unless the table exists and is neither a view nor external.
  const StoredTable& RequireManagedTable() const;

  // Creates or replaces the table or view, and returns the number of rows written. `rows` may be null.
  int64_t ReplaceTable(const TableDefinition& definition, CastSource* rows = nullptr);

  // Replaces or appends to the partitions that occur in `rows`, and returns the number of rows written.
  int64_t WritePartitions(CastSource& rows, IfExists if_exists);

  // Returns the number of partitions dropped.
  int64_t DropPartitions(const std::function<bool(const TablePartition&)>& is_dropped);

  // Keeps the files of an external table.
  void DropTable();

  // Drops each table in a separate commit, so a crash may leave some of them.
  static void DropDatabase(Warehouse& warehouse, const std::string& database, bool cascade);

 private:
  TableWriter(Warehouse& warehouse, const TableName& name, Compression compression, LockFile locks);

  bool OwnsDirectory() const;
  int64_t WriteRows(CastSource& rows, const TableSchema& table_schema, ConvertRequest request,
                    StagingDirectory& staging_directory);
  void AcquireCommitLock();
  Journal::Step MakeRenameStep(const fs::path& from, const fs::path& to) const;
  void AddDeleteStep(const fs::path& path, std::vector<Journal::Step>& steps) const;
  void Commit(const std::vector<Journal::Step>& steps);

  Warehouse& warehouse_;
  TableName name_;
  Compression compression_;
  LockFile locks_;
  fs::path directory_;
  std::optional<StagingDirectory> staging_directory_;
  std::optional<StoredTable> existing_;
};

}  // namespace hivize
