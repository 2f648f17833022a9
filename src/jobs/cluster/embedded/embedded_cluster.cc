// The embedded cluster: a warehouse of datasets that the conversion engine writes and DuckDB queries.

#include <arrow/record_batch.h>
#include <fcntl.h>

#include "core/base/string_util.h"
#include "core/format/csv/tsv.h"
#include "core/io/file_replacement.h"
#include "core/source/batch_source.h"
#include "jobs/cluster/embedded/session.h"
#include "jobs/cluster/embedded/table_writer.h"
#include "jobs/cluster/row_sink.h"
#include "jobs/cluster/write_plan.h"

namespace hivize {
namespace {

fs::path RequireHdfsFile(const Warehouse& warehouse, const HdfsFile& file) {
  fs::path path = warehouse.ResolveHdfsPath(file);
  if (fs::is_regular_file(path)) return path;
  Fail("there is no file {} (local path {})", file.GetUrl(), path.string());
}

// Returns the definition of a stage output. It is an ordinary table, so its column names must be unique.
TableDefinition DefineStageOutput(const ResultSet& rows) {
  std::vector<std::string> names;
  for (const std::string& header : rows.headers) names.push_back(header.empty() ? "_c" : ToLowercase(header));
  return {.schema = {GetColumns(*rows.source->schema(), DeduplicateNames(names))}, .headers = rows.headers};
}

// The input of one Cluster call. Holds read locks on the tables that it reads until it is destroyed.
class EmbeddedInput {
 public:
  // Runs all statements of a script except its final query, so construct it before any TableWriter.
  EmbeddedInput(const ClusterConfig& config, const ClusterAccess& access, RowInput input,
                bool requires_result)
      : session_(config, access), input_(std::move(input)) {
    const auto* script = std::get_if<Script>(&input_);
    if (script == nullptr) return;
    if (access.log) access.log(script->text);
    result_statement_ = RunScriptUntilResult(session_, *script, requires_result);
  }

  Warehouse& warehouse() { return session_.warehouse(); }
  bool has_result() const { return result_statement_ || !std::holds_alternative<Script>(input_); }

  ResultSet OpenResultSet() {
    if (result_statement_) return OpenStatementResult(session_, *result_statement_);
    if (const auto* table = std::get_if<TableName>(&input_)) return session_.OpenResultSet(*table);
    if (const auto* output = std::get_if<StageOutput>(&input_)) {
      ResultSet rows = session_.OpenResultSet(output->table);
      const std::vector<std::string> headers = warehouse().RequireTable(output->table).definition.headers;
      if (!headers.empty()) rows.headers = headers;
      return rows;
    }
    if (const auto* local = std::get_if<LocalRows>(&input_)) return {local->open()};
    const auto& file = std::get<HdfsFile>(input_);
    return {OpenTsvFile(RequireHdfsFile(warehouse(), file), file.GetUrl())};
  }

  // Passes the rows to `sink`, with the headers as column names.
  void ReadRows(const RowSink& sink) {
    const ResultSet rows = OpenResultSet();
    arrow::FieldVector fields = rows.source->schema()->fields();
    for (size_t i = 0; i < fields.size(); ++i)
      fields[i] = arrow::field(rows.headers[i], GetStorageType(fields[i]->type()));
    const SchemaPtr schema = arrow::schema(fields);
    // The schema is sent with the first batch, so that a query that fails immediately prints nothing.
    bool has_started = false;
    ReadInOrder(*rows.source, [&](const arrow::RecordBatch& batch) {
      ThrowIfCancelled();
      if (!std::exchange(has_started, true)) sink.on_schema(schema);
      sink.on_batch(*arrow::RecordBatch::Make(schema, batch.num_rows(), batch.columns()));
    });
    if (!has_started) sink.on_schema(schema);
  }

 private:
  EmbeddedSession session_;
  RowInput input_;
  std::optional<std::string> result_statement_;
};

class EmbeddedCluster final : public Cluster {
 public:
  EmbeddedCluster(ClusterConfig config, ClusterAccess access)
      : config_(std::move(config)), access_(std::move(access)) {}

  std::optional<TableSchema> DescribeTable(const TableName& table) override {
    const auto get_schema = [](const StoredTable& found) { return found.definition.schema; };
    return Warehouse(config_.warehouse, access_).FindTable(table).transform(get_schema);
  }

  std::string ReadTextFile(const HdfsFile& file) override {
    const fs::path path = RequireHdfsFile(Warehouse(config_.warehouse, access_), file);
    CheckReadLimit(fs::file_size(path), access_);
    return ReadWholeFile(path);
  }

  bool RunScript(const Script& script, const StageOutput& output) override try {
    EmbeddedInput input(config_, access_, script, /*requires_result=*/false);
    if (!input.has_result()) {
      RemoveOutput(output);
      return false;
    }
    TableWriter writer(input.warehouse(), output.table);
    const ResultSet rows = input.OpenResultSet();
    const TableDefinition definition = DefineStageOutput(rows);
    CastSource cast(*rows.source, ToColumnSpecs(definition.schema.columns));
    writer.ReplaceTable(definition, &cast);
    return true;
  } catch (...) {
    RethrowAsError();
  }

  void RemoveOutput(const StageOutput& output) override {
    Warehouse warehouse(config_.warehouse, access_);
    if (warehouse.FindTable(output.table)) TableWriter(warehouse, output.table).DropTable();
  }

  void ReadRows(const RowInput& source, const RowSink& sink) override try {
    EmbeddedInput input(config_, access_, source, /*requires_result=*/false);
    if (input.has_result()) input.ReadRows(ApplyReadLimit(sink, access_));
  } catch (...) {
    RethrowAsError();
  }

  std::optional<int64_t> WriteTable(const TableWrite& write) override try {
    const auto* local = std::get_if<LocalRows>(&write.source);
    const bool is_hdfs = std::holds_alternative<HdfsFile>(write.source);
    EmbeddedInput input(config_, access_, write.source, /*requires_result=*/true);
    TableWriter writer(input.warehouse(), write.target,
                       write.compress ? Compression::kZstd : Compression::kNone);
    const ResultSet rows = input.OpenResultSet();
    const bool is_tab_or_file = local != nullptr ? !local->is_query_result : is_hdfs;
    if (is_tab_or_file && !HasRows(*rows.source)) return 0;

    std::optional<TableSchema> existing;
    if (writer.existing() && (!write.drop || writer.existing()->definition.is_view())) {
      existing = writer.RequireManagedTable().definition.schema;
    }
    const WritePlan plan =
        PlanWrite(write, rows.GetColumns(), local != nullptr ? local->is_typed : !is_hdfs, existing);
    CastSource cast(*rows.source, plan.source_indices, GetWriteColumnSpecs(write, plan.schema));
    if (plan.action == WritePlan::Action::kReplaceTable) return writer.ReplaceTable({plan.schema}, &cast);
    return writer.WritePartitions(cast, IfExists::kReplace);
  } catch (...) {
    RethrowAsError();
  }

  std::optional<int64_t> WriteFile(const RowInput& source, const HdfsFile& target) override try {
    const fs::path path =
        Warehouse(config_.warehouse, access_).ResolveHdfsPath(target, Warehouse::AccessMode::kWrite);
    if (fs::is_directory(path)) Fail("the target hdfs:/{} is a directory; specify a file path", target.path);
    EmbeddedInput input(config_, access_, source, /*requires_result=*/true);
    const StagingDirectory staging_directory(path);
    File file(staging_directory.path() / "rows", O_WRONLY | O_CREAT | O_EXCL);
    const int64_t row_count = WriteTsvRows([&](const RowSink& sink) { input.ReadRows(sink); }, file);
    FileReplacement replacement(std::move(file), path);
    replacement.CopyTargetPermissions();
    replacement.Commit();
    for (fs::path directory = path.parent_path();; directory = directory.parent_path()) {
      SyncPath(directory);
      if (!IsWithinDirectory(directory.parent_path(), input.warehouse().root())) return row_count;
    }
  } catch (...) {
    RethrowAsError();
  }

 private:
  ClusterConfig config_;
  ClusterAccess access_;
};

}  // namespace

std::unique_ptr<Cluster> OpenEmbeddedCluster(const ClusterConfig& config, ClusterAccess access) {
  if (!access.user.empty())
    Fail("the embedded cluster {} cannot run as {}", config.name, QuoteValue(access.user));
  return std::make_unique<EmbeddedCluster>(config, std::move(access));
}

}  // namespace hivize
