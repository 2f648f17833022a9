#include <fmt/ranges.h>

#include <map>
#include <ranges>

#include "core/base/cancellation.h"
#include "core/base/string_util.h"
#include "core/format/csv/schema_file.h"
#include "core/io/file.h"
#include "jobs/cluster/row_sink.h"
#include "jobs/stage/access_checks.h"
#include "jobs/stage/cluster_slots.h"
#include "jobs/stage/expiry.h"
#include "jobs/stage/local_rows.h"
#include "jobs/stage/run_stage.h"

namespace hivize {
namespace {

std::string JoinStagePaths(const std::vector<StagePath>& paths) {
  return fmt::format("{}", fmt::join(paths | std::views::transform(FormatPath), " or "));
}

// Returns an empty string for the owner.
std::string NormalizeUser(const std::string& user) { return user == GetOwnerName() ? "" : user; }

struct LocatedRows {
  const ClusterConfig* cluster;  // Null for LocalRows.
  RowInput rows;
  std::string origin;
  // Set if the rows are an earlier stage's private output, which only this other user can read.
  std::optional<std::string> reader;
};

class StageAttempt {
 public:
  StageAttempt(const Stage& stage, const StagePlan& plan, const JobContext& job, LogFunction log)
      : stage_(stage),
        plan_(plan),
        job_(job),
        log_(std::move(log)),
        slots_(job.config.state_directory, GetStageClusters(plan)),
        timeout_(stage.timeout_seconds) {}

  StageResult Run() {
    StageResult result = [&] {
      if (const auto* table = std::get_if<TablePath>(&plan_.target)) return WriteTo(*table);
      if (const auto* hdfs = std::get_if<HdfsPath>(&plan_.target)) return WriteTo(*hdfs);
      if (const auto* tab = std::get_if<TabPath>(&plan_.target)) return WriteTo(*tab);
      return WriteTo(std::get<OutputPath>(plan_.target));
    }();
    result.notes.assign(notes_.begin(), notes_.end());
    return result;
  }

  void ReadRows(const RowSink& sink) { MakeRowFeed(LocateSourceRows())(sink); }

 private:
  std::unique_ptr<Cluster> ConnectToCluster(const ClusterConfig& config, const std::string& user) const {
    ClusterAccess access{
        .user = NormalizeUser(user), .read_limit_bytes = job_.config.read_limit, .log = log_};
    if (!job_.runner_key.empty()) access.readable_files = {job_.config.file_roots, job_.config.secret_paths};
    return (config.is_embedded() ? OpenEmbeddedCluster : OpenRemoteCluster)(config, std::move(access));
  }

  Cluster& GetCluster(const ClusterConfig& config) {
    std::unique_ptr<Cluster>& cluster = clusters_[&config];
    if (!cluster) cluster = ConnectToCluster(config, stage_.user);
    return *cluster;
  }

  std::shared_ptr<Workbook> FindWorkbook(const TabPath& path) {
    if (!workbooks_.contains(path.workbook)) workbooks_[path.workbook] = job_.find_workbook(path.workbook);
    if (workbooks_[path.workbook] && !job_.base_directory.empty() && path.workbook != job_.default_workbook)
      CheckLocalPath(job_.base_directory / path.workbook, job_);
    return workbooks_[path.workbook];
  }

  std::shared_ptr<Workbook> OpenWorkbook(const TabPath& path) {
    if (std::shared_ptr<Workbook> workbook = FindWorkbook(path)) return workbook;
    Fail("workbook {} not found; create that directory, or share that spreadsheet with gsheet.yml's account",
         QuoteValue(path.workbook));
  }

  bool PathExists(const StagePath& path) {
    if (const auto* table = std::get_if<TablePath>(&path))
      return GetCluster(*table->cluster).DescribeTable(table->name).has_value();
    if (const auto* tab = std::get_if<TabPath>(&path))
      return FindWorkbook(*tab) && FindWorkbook(*tab)->HasTab(tab->tab);
    const fs::path& file = std::get<FilePath>(path).path;
    std::error_code error;
    return fs::exists(file, error) || file.native().contains('*');  // A glob is assumed to match.
  }

  StagePath ResolveCandidates(const std::string& text, const std::vector<StagePath>& candidates) {
    if (candidates.size() == 1) return candidates[0];
    std::vector<StagePath> found;
    // The table candidate comes first and is checked last. Probing a remote cluster takes seconds, and
    // reading the table reports a missing one anyway.
    for (const StagePath& path : candidates | std::views::reverse) {
      const ClusterConfig* cluster = GetPathCluster(path);
      if (found.empty() && cluster != nullptr && !cluster->is_embedded()) return path;
      if (PathExists(path)) found.insert(found.begin(), path);
    }
    if (found.empty()) Fail("{} does not exist as {}", QuoteValue(text), JoinStagePaths(candidates));
    if (found.size() > 1) Fail("{} is ambiguous; use {}", QuoteValue(text), JoinStagePaths(found));
    return found[0];
  }

  std::string ReadText(const StagePath& path) {
    if (const auto* hdfs = std::get_if<HdfsPath>(&path))
      return GetCluster(*hdfs->cluster).ReadTextFile(hdfs->file);
    if (const auto* tab = std::get_if<TabPath>(&path)) return OpenWorkbook(*tab)->ReadScript(tab->tab);
    return ReadWholeFile(std::get<FilePath>(path).path);
  }

  std::vector<ColumnSpec> ReadSchema() {
    if (plan_.schema.empty()) return {};
    const StagePath path = ResolveCandidates(stage_.schema, plan_.schema);
    const auto* tab = std::get_if<TabPath>(&path);
    if (tab != nullptr) return OpenWorkbook(*tab)->ReadSchema(tab->tab, FormatPath(path));
    return ParseSchemaText(ReadText(path), FormatPath(path));
  }

  // The column names in `write` help to detect the header.
  LocatedRows LocateSourceRows(const TableWrite& write = {}) {
    if (plan_.script) return {plan_.cluster, *plan_.script, "the query"};
    const StagePath path = ResolveCandidates(stage_.source, plan_.source);
    const auto* file = std::get_if<FilePath>(&path);
    // A retry would find a pipe empty, and report success.
    if (file != nullptr && stage_.max_retries > 0 && fs::is_other(file->path)) {
      Fail<UsageError>("the source {} can be read only once; remove the option retries", stage_.source);
    }
    LocatedRows located{.cluster = GetPathCluster(path), .origin = FormatPath(path)};
    if (stage_.call == Stage::Call::kHiveRun || IsScriptPath(path)) {
      const std::string text = ReadText(path);
      located.cluster = plan_.cluster;
      RunWithErrorContext(located.origin, [&] { located.rows = PrepareScript(text, stage_, job_); });
    } else if (const auto* table = std::get_if<TablePath>(&path)) {
      located.rows = table->name;
    } else if (const auto* output = std::get_if<OutputPath>(&path)) {
      located.rows = StageOutput{output->name};
      const std::string& writer =
          plan_.source_stage > 0 ? job_.stage_users.at(plan_.source_stage - 1) : stage_.user;
      if (NormalizeUser(writer) != NormalizeUser(stage_.user)) located.reader = writer;
    } else if (const auto* hdfs = std::get_if<HdfsPath>(&path)) {
      located.rows = hdfs->file;
    } else if (const auto* tab = std::get_if<TabPath>(&path)) {
      const TabTable cells = OpenWorkbook(*tab)->ReadTable(tab->tab, write.schema);
      located.rows = AttachNotes(OpenTabRows(located.origin, cells, notes_), write.schema, notes_);
    } else {
      located.rows = AttachNotes(OpenFileRows(file->path, write, job_, notes_), write.schema, notes_);
    }
    return located;
  }

  RowFeed MakeRowFeed(const LocatedRows& source) {
    return [this, source](const RowSink& sink) {
      if (source.reader)
        return ConnectToCluster(*source.cluster, *source.reader)->ReadRows(source.rows, sink);
      if (source.cluster != nullptr) return GetCluster(*source.cluster).ReadRows(source.rows, sink);
      ReadIntoSink(*std::get<LocalRows>(source.rows).open(), sink);
    };
  }

  RowInput TransferToCluster(const ClusterConfig& cluster, const LocatedRows& source) {
    if (source.cluster == nullptr || (source.cluster == &cluster && !source.reader)) return source.rows;
    const bool is_typed = !std::holds_alternative<HdfsFile>(source.rows);
    return SpoolRows(MakeRowFeed(source), source.origin, is_typed, job_.config.state_directory);
  }

  // A remote cluster has no locks of its own, so two concurrent writers would undo each other's renames.
  StateLocks GetTableLocks(const ClusterConfig& cluster) const {
    return {job_.config.state_directory, "tables of " + cluster.name};
  }

  void RemoveExpiredOutputs(const ClusterConfig& cluster, const ExpiringOutputs& outputs) try {
    outputs.RemoveExpired(GetCluster(cluster), GetTableLocks(cluster));
  } catch (const Error& error) {
    notes_.insert(fmt::format("could not remove the output of an earlier run: {}", error.what()));
  }

  StageResult WriteTo(const OutputPath& target) {
    const ExpiringOutputs outputs(job_.config.state_directory, target.cluster->name,
                                  stage_.user.empty() ? GetOwnerName() : stage_.user);
    const LockFile lock = GetTableLocks(*target.cluster).Acquire(FormatTableName(target.name));
    if (job_.outputs_expire) outputs.RenewOutput(target.name);
    const bool has_rows =
        GetCluster(*target.cluster).RunScript(std::get<Script>(LocateSourceRows().rows), {target.name});
    RemoveExpiredOutputs(*target.cluster, outputs);
    return {has_rows ? FormatPath(target) : ""};
  }

  StageResult WriteTo(const TablePath& target) {
    const LockFile lock = GetTableLocks(*target.cluster).Acquire(FormatTableName(target.name));
    TableWrite write{.target = target.name,
                     .partition_columns = target.partitions,
                     .schema = ReadSchema(),
                     .drop = stage_.drop,
                     .compress = stage_.compress};
    write.source = TransferToCluster(*target.cluster, LocateSourceRows(write));
    return {FormatPath(target), GetCluster(*target.cluster).WriteTable(write)};
  }

  StageResult WriteTo(const HdfsPath& target) {
    const RowInput rows = TransferToCluster(*target.cluster, LocateSourceRows());
    return {FormatPath(target), GetCluster(*target.cluster).WriteFile(rows, target.file)};
  }

  StageResult WriteTo(const TabPath& target) {
    const std::shared_ptr<Workbook> workbook = OpenWorkbook(target);
    const Grid grid = CollectGrid(MakeRowFeed(LocateSourceRows()), job_.config.google.max_cells);
    ThrowIfCancelled();
    workbook->WriteGrid(target.tab, grid);
    return {FormatPath(target), std::ssize(grid.rows) - 1};
  }

  const Stage& stage_;
  const StagePlan& plan_;
  const JobContext& job_;
  LogFunction log_;
  NoteSet notes_;
  ClusterSlots slots_;
  CancellationScope timeout_;  // After `slots_`, because waiting for a slot does not count.
  std::map<const ClusterConfig*, std::unique_ptr<Cluster>> clusters_;
  std::map<std::string, std::shared_ptr<Workbook>> workbooks_;
};

}  // namespace

StageResult RunStageAttempt(const Stage& stage, const StagePlan& plan, const JobContext& job,
                            LogFunction log) {
  return StageAttempt(stage, plan, job, std::move(log)).Run();
}

void ReadStageSource(const Stage& stage, const StagePlan& plan, const JobContext& job, const RowSink& sink) {
  StageAttempt(stage, plan, job, nullptr).ReadRows(sink);
}

}  // namespace hivize
