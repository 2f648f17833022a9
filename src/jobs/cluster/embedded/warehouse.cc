#include "jobs/cluster/embedded/warehouse.h"

#include <fcntl.h>

#include <set>

#include "core/base/string_util.h"
#include "core/dataset/commit/staging_directory.h"

namespace hivize {
namespace {

constexpr size_t kMaxTableNameLength = 240;

bool IsValidTableName(std::string_view name) { return IsPlainIdentifier(name, kMaxTableNameLength); }

std::string ValidateTableName(const std::string& name) {
  if (IsValidTableName(name)) return name;
  Fail("invalid database or table name {}; use up to {} letters, digits and underscores", QuoteValue(name),
       kMaxTableNameLength);
}

// Adds to `names` each valid name between `prefix` and `suffix` among the entries of `directory`.
void CollectEntryNames(const fs::path& directory, std::string_view prefix, std::string_view suffix,
                       std::set<std::string>& names) {
  if (!StatIfExists(directory)) return;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    const std::string stem = entry.path().stem();
    if (entry.path().extension() != suffix || !stem.starts_with(prefix)) continue;
    if (const std::string name = stem.substr(prefix.size()); IsValidTableName(name)) names.insert(name);
  }
}

}  // namespace

fs::path Warehouse::ResolveAllowedPath(const fs::path& path, AccessMode access_mode) const {
  fs::path real_path = ResolveRealPath(path);
  if (!readable_files_ || IsWithinDirectory(real_path, root_)) return real_path;
  if (access_mode == AccessMode::kWrite)
    Fail("{} resolves to a path outside the warehouse, where a Runner may not write", path.string());
  readable_files_->CheckReadable(path);
  return real_path;
}

fs::path Warehouse::ResolveHdfsPath(const HdfsFile& file, AccessMode access_mode) const {
  const fs::path relative_path = fs::path(file.path).relative_path().lexically_normal();
  if (!relative_path.has_filename() && access_mode == AccessMode::kWrite)
    Fail("the HDFS path {} has no file name", QuoteValue(file.path));
  if (!relative_path.empty() && *relative_path.begin() == "..")
    Fail("the HDFS path {} is above the root directory", QuoteValue(file.path));
  // Writing a journal there would allow renaming arbitrary files.
  for (const fs::path& name : relative_path) {
    if (name.extension() != ".hivize") continue;
    Fail("the HDFS path {} has a component that ends in .hivize, which is reserved", QuoteValue(file.path));
  }
  return ResolveAllowedPath(root_ / "_hdfs" / relative_path, access_mode);
}

fs::path Warehouse::GetDatabaseDirectory(const std::string& database) const {
  return ResolveAllowedPath(root_ / (ValidateTableName(database) + ".db"));
}

fs::path Warehouse::GetTableDirectory(const TableName& table) const {
  return GetDatabaseDirectory(table.database) / ValidateTableName(table.table);
}

fs::path Warehouse::GetDefinitionPath(const TableName& table) const {
  return GetDatabaseDirectory(table.database) / ("." + ValidateTableName(table.table) + ".json");
}

bool Warehouse::HasDatabase(const std::string& database) const {
  return database == kDefaultDatabase ||
         (IsValidTableName(database) && StatIfExists(GetDatabaseDirectory(database)));
}

void Warehouse::RequireDatabase(const std::string& database) const {
  if (HasDatabase(database)) return;
  Fail("there is no database {} in {}; available databases: {}", QuoteValue(database), root_.string(),
       FormatNameList(ListDatabases()));
}

void Warehouse::CreateDatabase(const std::string& database) const {
  fs::create_directories(ResolveAllowedPath(GetDatabaseDirectory(database), AccessMode::kWrite));
  SyncPath(root_);
}

std::vector<std::string> Warehouse::ListDatabases() const {
  std::set<std::string> names = {std::string(kDefaultDatabase)};
  CollectEntryNames(root_, "", ".db", names);
  return {names.begin(), names.end()};
}

std::vector<std::string> Warehouse::ListTables(const std::string& database) const {
  std::set<std::string> names;
  // The order matters: a commit creates the definition before it removes the state directory.
  for (const char* suffix : {".hivize", ".json"})
    CollectEntryNames(GetDatabaseDirectory(database), ".", suffix, names);
  return {names.begin(), names.end()};
}

std::optional<StoredTable> Warehouse::FindTable(const TableName& table) {
  if (!IsValidTableName(table.database) || !IsValidTableName(table.table)) return std::nullopt;
  if (!StatIfExists(GetDatabaseDirectory(table.database))) return std::nullopt;
  if (!read_locks_) read_locks_.emplace(File(root_ / ".lock", O_RDONLY | O_CREAT));
  AcquireLock(*read_locks_, LockKind::kReader, FormatTableName(table), LockFile::Mode::kShared);
  StoredTable found{.name = table, .directory = GetTableDirectory(table)};
  StagingDirectory::CompleteInterruptedCommit(found.directory);

  const fs::path file = ResolveAllowedPath(GetDefinitionPath(table));
  if (!StatIfExists(file)) return std::nullopt;
  const std::string text = ReadWholeFile(file);
  RunWithErrorContext(file.string(), [&] { found.definition = ParseDefinition(text); });
  if (found.definition.is_external()) found.directory = found.definition.location;
  return found;
}

StoredTable Warehouse::RequireTable(const TableName& table) {
  if (std::optional<StoredTable> found = FindTable(table)) return *found;
  Fail("there is no table {} in {}; SHOW {} lists the available names", FormatTableName(table),
       root_.string(), HasDatabase(table.database) ? "TABLES IN " + table.database : "DATABASES");
}

LockFile Warehouse::OpenLockFile() const {
  fs::create_directories(root_);
  File file(root_ / ".lock", O_RDWR | O_CREAT);
  // Every user who can write the warehouse needs the lock file, regardless of its creator's umask.
  fchmod(file.descriptor(), StatIfExists(root_)->st_mode & 0666);
  return LockFile(std::move(file));
}

void Warehouse::AcquireLock(const LockFile& file, LockKind kind, const std::string& name,
                            LockFile::Mode mode) const {
  NamedLocks(file).Lock(fmt::format("{} {}", fmt::underlying(kind), name), mode);
}

}  // namespace hivize
