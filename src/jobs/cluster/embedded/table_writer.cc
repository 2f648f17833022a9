#include "jobs/cluster/embedded/table_writer.h"

#include <set>

#include "core/base/string_util.h"
#include "core/convert/conversion.h"
#include "core/dataset/commit/inherited_permissions.h"
#include "core/dataset/layout/directory_listing.h"
#include "core/dataset/layout/table_format.h"

namespace hivize {
namespace {

using Mode = LockFile::Mode;
using LockKind = Warehouse::LockKind;

LockFile LockDatabase(Warehouse& warehouse, const std::string& database, Mode mode) {
  warehouse.ResolveAllowedPath(warehouse.GetDatabaseDirectory(database), Warehouse::AccessMode::kWrite);
  warehouse.ReleaseReadLocks();
  LockFile locks = warehouse.OpenLockFile();
  warehouse.AcquireLock(locks, LockKind::kDatabase, database, mode);
  return locks;
}

}  // namespace

TableWriter::TableWriter(Warehouse& warehouse, const TableName& name, Compression compression)
    : TableWriter(warehouse, name, compression, LockDatabase(warehouse, name.database, Mode::kShared)) {}

TableWriter::TableWriter(Warehouse& warehouse, const TableName& name, Compression compression, LockFile locks)
    : warehouse_(warehouse),
      name_(name),
      compression_(compression),
      locks_(std::move(locks)),
      directory_(warehouse.GetTableDirectory(name)) {
  warehouse.AcquireLock(locks_, LockKind::kWriter, FormatTableName(name), Mode::kExclusive);
  if (fs::is_symlink(directory_)) {
    Fail("{} is a symbolic link, and the warehouse does not modify its target; remove the link",
         directory_.string());
  }
  staging_directory_.emplace(directory_);
  existing_ = warehouse.FindTable(name);
}

const StoredTable& TableWriter::RequireManagedTable() const {
  if (!existing_) warehouse_.RequireTable(name_);
  if (existing_->definition.is_view())
    Fail("{} is a view, and has no rows of its own", FormatTableName(name_));
  if (existing_->definition.is_external()) {
    Fail("{} is an external table, which is read-only; write to {} with hivize convert, or to another table",
         FormatTableName(name_), existing_->directory.string());
  }
  return *existing_;
}

bool TableWriter::OwnsDirectory() const {
  return existing_ && !existing_->definition.is_view() && !existing_->definition.is_external();
}

int64_t TableWriter::ReplaceTable(const TableDefinition& definition, CastSource* rows) {
  ValidateTableSchema(definition.schema);
  const std::string text = SerializeDefinition(definition);
  const bool has_directory = StatIfExists(directory_).has_value();
  std::vector<Journal::Step> steps;
  int64_t row_count = 0;
  if (definition.is_view() || definition.is_external()) {
    if (OwnsDirectory()) AddDeleteStep(directory_, steps);
  } else {
    if (has_directory && !OwnsDirectory() && !fs::is_empty(directory_)) {
      Fail("{} contains files that no table owns; move them, or attach them with CREATE EXTERNAL TABLE",
           directory_.string());
    }
    CheckDatasetIsRemovable(directory_);
    const fs::path staged_table = staging_directory_->path() / "table";
    staging_directory_->CreateInheritingDirectory(has_directory ? directory_ : directory_.parent_path(),
                                                  staged_table);
    if (rows != nullptr) {
      StagingDirectory staging_directory(staged_table);
      row_count = WriteRows(*rows, definition.schema, {.drop = true}, staging_directory);
    }
    if (has_directory) CopyDirectoryPermissions(directory_, staged_table);
    steps.push_back(MakeRenameStep(staged_table, directory_));
    steps.back().inode = StatIfExists(staged_table)->st_ino;
  }
  const fs::path staged_definition = staging_directory_->path() / "definition";
  WriteFileDurably(staged_definition, text);
  steps.push_back(MakeRenameStep(staged_definition, warehouse_.GetDefinitionPath(name_)));
  Commit(steps);
  return row_count;
}

int64_t TableWriter::WritePartitions(CastSource& rows, IfExists if_exists) {
  const StoredTable& table = RequireManagedTable();
  // A symbolic link in the table could redirect writes out of the warehouse.
  if (warehouse_.readable_files()) {
    WalkDataset(directory_, [&](const fs::path& directory, const DirectoryContents& /*contents*/) {
      warehouse_.ResolveAllowedPath(directory, Warehouse::AccessMode::kWrite);
      return true;
    });
  }
  return WriteRows(rows, table.definition.schema, {.if_exists = if_exists}, *staging_directory_);
}

int64_t TableWriter::WriteRows(CastSource& rows, const TableSchema& table_schema, ConvertRequest request,
                               StagingDirectory& staging_directory) {
  request.hive = staging_directory.root();
  for (const Column& key : table_schema.partition_columns) request.partition_by.push_back(key.name);
  request.write = ResolveResourceLimits({.compression = compression_});
  // A unique ID prevents this write from being treated as a rerun of an earlier one.
  const ConversionOptions options{.request = request, .request_id = staging_directory.path().filename()};
  RequirePlainLocation(request.hive);
  Dataset dataset(request.hive, &staging_directory);
  // RunWithRetries owns its source, and `rows` is still needed after a failure.
  const auto open_source = [&](auto& /*metadata*/) { return std::make_unique<ForwardingSource>(&rows); };
  const auto attempt = [&](const AttemptInput& input) -> AttemptResult {
    const ConversionPlan plan = PlanConversion(options, input.schema, input.metadata);
    WorkerBudgets workers(request.write, plan.CountParquetColumns());
    const SortOptions sort{.spill_directory = staging_directory.path(), .filter = dataset.PrepareWrite(plan)};
    HIVIZE_ASSIGN_OR_RETURN(runs, SortIntoRuns(plan, input.source, workers, sort));
    HIVIZE_ASSIGN_OR_RETURN(transaction, dataset.BeginTransaction(plan, runs.partitions()));
    HIVIZE_ASSIGN_OR_RETURN(files, hivize::WritePartitions(plan, runs, *transaction, workers));
    if (&staging_directory == &*staging_directory_) AcquireCommitLock();
    return transaction->Commit(files).transform([&] { return transaction->decisions().summary; });
  };
  try {
    return RunWithRetries(dataset, request.write, open_source, attempt).rows;
  } catch (const Error&) {
    rows.ThrowFirstCastError();
    throw;
  }
}

int64_t TableWriter::DropPartitions(const std::function<bool(const TablePartition&)>& is_dropped) {
  std::vector<fs::path> dropped;
  std::set<fs::path> kept = {""};
  for (const TablePartition& partition : ListTablePartitions(warehouse_, RequireManagedTable())) {
    if (is_dropped(partition)) {
      dropped.push_back(partition.directory);
      continue;
    }
    for (fs::path directory = partition.directory; !directory.empty(); directory = directory.parent_path())
      kept.insert(directory);
  }
  // A parent directory is deleted if none of its partitions remain.
  std::set<fs::path> outermost;
  for (fs::path directory : dropped) {
    while (!kept.contains(directory.parent_path())) directory = directory.parent_path();
    outermost.insert(directory_ / directory);
  }
  std::vector<Journal::Step> steps;
  for (const fs::path& directory : outermost) AddDeleteStep(directory, steps);
  if (!steps.empty()) Commit(steps);
  return std::ssize(dropped);
}

void TableWriter::DropTable() {
  if (!existing_) return;
  std::vector<Journal::Step> steps = {
      MakeRenameStep(warehouse_.GetDefinitionPath(name_), staging_directory_->path() / "definition")};
  if (OwnsDirectory()) AddDeleteStep(directory_, steps);
  Commit(steps);
}

void TableWriter::DropDatabase(Warehouse& warehouse, const std::string& database, bool cascade) {
  if (database == kDefaultDatabase) Fail("the database {} cannot be dropped", QuoteValue(database));
  const LockFile locks = LockDatabase(warehouse, database, Mode::kExclusive);
  const fs::path directory = warehouse.GetDatabaseDirectory(database);
  if (!StatIfExists(directory)) return;
  const std::vector<std::string> tables = warehouse.ListTables(database);
  const auto open_writer = [&](const std::string& table) {
    return TableWriter(warehouse, {database, table}, Compression::kNone, warehouse.OpenLockFile());
  };
  std::set<fs::path> owned_paths;
  for (const std::string& table : tables) {
    const TableWriter writer = open_writer(table);
    if (!writer.existing_) continue;
    if (!cascade)
      Fail("the database {} still contains {}; drop it first, or add CASCADE", QuoteValue(database), table);
    owned_paths.insert(warehouse.GetDefinitionPath(writer.name_));
    if (writer.OwnsDirectory()) CheckDatasetIsRemovable(*owned_paths.insert(writer.directory_).first);
  }
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    if (!owned_paths.contains(entry.path()))
      Fail("{} belongs to no table; move it elsewhere first", entry.path().string());
  }
  for (const std::string& table : tables) open_writer(table).DropTable();
  // If the database directory is a symbolic link, only the link is removed.
  fs::remove(warehouse.root() / (database + ".db"));
  SyncPath(warehouse.root());
}

void TableWriter::AcquireCommitLock() {
  warehouse_.ReleaseReadLocks();
  ThrowIfCancelled();
  warehouse_.AcquireLock(locks_, LockKind::kReader, FormatTableName(name_), Mode::kExclusive);
}

Journal::Step TableWriter::MakeRenameStep(const fs::path& from, const fs::path& to) const {
  return {from.lexically_relative(directory_.parent_path()), to.lexically_relative(directory_.parent_path())};
}

void TableWriter::AddDeleteStep(const fs::path& path, std::vector<Journal::Step>& steps) const {
  if (!IsWithinDirectory(ResolveRealPath(path.parent_path()), directory_.parent_path())) {
    Fail("cannot delete {}: a symbolic link places it outside the warehouse", path.string());
  }
  CheckDatasetIsRemovable(path);
  steps.push_back(
      MakeRenameStep(path, staging_directory_->path() / fmt::format("discarded-{}", steps.size())));
}

void TableWriter::Commit(const std::vector<Journal::Step>& steps) {
  // The journal is durable only if its ancestor directories are, and any of them may be new.
  const fs::path state_directory = staging_directory_->path().parent_path();
  for (const fs::path& directory : {state_directory, directory_.parent_path(), warehouse_.root()})
    SyncPath(directory);
  AcquireCommitLock();
  staging_directory_->RunWithCommitLock(
      [&] { staging_directory_->CommitSteps(staging_directory_->path().filename(), steps); });
}

}  // namespace hivize
