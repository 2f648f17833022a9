#include "core/base/bytes.h"
#include "core/io/file.h"
#include "core/source/batch_source.h"
#include "hiveql/syntax/script.h"
#include "jobs/cluster/remote/table_writer.h"
#include "jobs/cluster/row_sink.h"

namespace hivize {
namespace {

class RemoteCluster final : public Cluster {
 public:
  RemoteCluster(const ClusterConfig& config, ClusterAccess access) : gateway_(config, std::move(access)) {}

  std::optional<TableSchema> DescribeTable(const TableName& table) override {
    return GetSession().catalog().FindTable(table).transform([](const auto& found) { return found.schema; });
  }

  std::string ReadTextFile(const HdfsFile& file) override {
    return ReadWholeFile(GetDescriptorPath(DownloadFile(file).descriptor()));
  }

  bool RunScript(const Script& script, const StageOutput& output) override {
    const PreparedInput prepared = PrepareInput(script);
    if (std::holds_alternative<std::monostate>(prepared)) {
      RemoveOutput(output);
      return false;
    }
    if (const auto* rows = std::get_if<RemoteRelation>(&prepared)) {
      GetSession().ReplaceOutput(output, *rows);
      return true;
    }
    const std::unique_ptr<Source> source = std::get<LocalRows>(prepared).open();
    const std::vector<Column> columns = GetColumns(*source->schema());
    CastSource cast(*source, ToColumnSpecs(columns));
    GetSession().ReplaceOutput(output, GetSession().UploadSource(cast, columns));
    return true;
  }

  void RemoveOutput(const StageOutput& output) override { GetSession().catalog().DropTable(output.table); }

  void ReadRows(const RowInput& source, const RowSink& sink) override {
    const PreparedInput prepared = PrepareInput(source);
    if (const auto* rows = std::get_if<RemoteRelation>(&prepared)) {
      GetSession().FetchRows(*rows, sink);
    } else if (const auto* local = std::get_if<LocalRows>(&prepared)) {
      ReadIntoSink(*local->open(), ApplyReadLimit(sink, gateway_.access()));
    } else if (const auto* file = std::get_if<HdfsFile>(&prepared)) {
      const File copy = DownloadFile(*file);
      ReadIntoSink(*OpenTsvFile(GetDescriptorPath(copy.descriptor()), file->GetUrl()), sink);
    }
  }

  std::optional<int64_t> WriteTable(const TableWrite& write) override {
    const auto* local = std::get_if<LocalRows>(&write.source);
    if (local != nullptr && !local->is_query_result && !HasRows(*local->open())) return 0;
    const auto* file = std::get_if<HdfsFile>(&write.source);
    const std::optional<TsvHeader> header = file != nullptr ? ReadHeaderIfHasRows(*file) : std::nullopt;
    if (file != nullptr && !header) return 0;
    // The source may read the target.
    GetSession().catalog().RestoreBackup(write.target);
    const PreparedInput prepared = PrepareInput(write.source, /*requires_result=*/true);
    if (const auto* upload = std::get_if<LocalRows>(&prepared)) {
      const std::unique_ptr<Source> source = upload->open();
      return RemoteTableWriter(GetSession(), write, GetColumns(*source->schema()), upload->is_typed)
          .WriteRows(*source);
    }
    const RemoteRelation rows =
        header ? GetSession().ImportFile(*file, *header) : std::get<RemoteRelation>(prepared);
    return RemoteTableWriter(GetSession(), write, rows.columns, /*is_typed=*/!header).WriteRows(rows);
  }

  std::optional<int64_t> WriteFile(const RowInput& source, const HdfsFile& target) override {
    const PreparedInput prepared = PrepareInput(source, /*requires_result=*/true);
    hdfs_.CreateParentDirectory(target.path);
    if (const auto* rows = std::get_if<RemoteRelation>(&prepared))
      return GetSession().ExportFile(*rows, target);
    if (const auto* file = std::get_if<HdfsFile>(&prepared)) {
      hdfs_.PutFromPipeline({hdfs_.BuildTextCommand(file->path)}, target.path);
      return std::nullopt;
    }
    const std::unique_ptr<Source> rows = std::get<LocalRows>(prepared).open();
    const File file = File::CreateTemporary(fs::temp_directory_path());
    const int64_t row_count = WriteTsvRows([&](const RowSink& sink) { ReadIntoSink(*rows, sink); }, file);
    hdfs_.UploadFile(file, target.path);
    return row_count;
  }

 private:
  // An input whose script has run, except for a final query. monostate if the script returns no rows.
  using PreparedInput = std::variant<std::monostate, RemoteRelation, HdfsFile, LocalRows>;

  // Starts the client on first use, because a stage that only copies files does not need it.
  RemoteSession& GetSession() { return session_ ? *session_ : session_.emplace(gateway_); }

  PreparedInput PrepareInput(const RowInput& source, bool requires_result = false) {
    if (const auto* table = std::get_if<TableName>(&source)) return GetSession().OpenTable(*table);
    if (const auto* output = std::get_if<StageOutput>(&source)) return GetSession().OpenOutput(*output);
    if (const auto* file = std::get_if<HdfsFile>(&source)) return *file;
    if (const auto* local = std::get_if<LocalRows>(&source)) return *local;
    std::vector<std::string> statements = hiveql::SplitScript(std::get<Script>(source).text);
    if (requires_result && (statements.empty() || !hiveql::ReturnsRows(statements.back()))) {
      Fail("the script's last statement returns no rows; end it with a query");
    }
    if (statements.empty()) return {};
    const std::string last = statements.back();
    const hiveql::StatementKind kind = hiveql::ClassifyStatement(last);
    if (kind != hiveql::StatementKind::kOther) statements.pop_back();
    if (!statements.empty()) GetSession().client().RunUserStatements(statements);
    if (kind == hiveql::StatementKind::kOther) return {};
    if (kind == hiveql::StatementKind::kQuery) return GetSession().OpenQuery(last);
    return ToLocalRows(GetSession().client().RunQuery(EscapeForClient(last)));
  }

  File DownloadFile(const HdfsFile& file) const {
    File copy = File::CreateTemporary(fs::temp_directory_path());
    int64_t size_bytes = 0;
    hdfs_.StreamOutput(hdfs_.BuildTextCommand(file.path), [&](std::string_view bytes) {
      copy.WriteAt(size_bytes, {AsBytes(bytes), bytes.size()});
      size_bytes += std::ssize(bytes);
      CheckReadLimit(size_bytes, gateway_.access());
      return true;
    });
    return copy;
  }

  // Returns nullopt if `file` is empty or has only a header.
  std::optional<TsvHeader> ReadHeaderIfHasRows(const HdfsFile& file) const {
    std::string prefix;
    hdfs_.StreamOutput(hdfs_.BuildTextCommand(file.path), [&](std::string_view bytes) {
      return prefix.append(bytes).size() < kMaxTsvHeaderBytes;
    });
    std::optional<TsvHeader> header = ParseTsvHeader(prefix, file.GetUrl());
    if (!header || prefix.size() >= kMaxTsvHeaderBytes) return header;
    const File memory_file = File::CreateInMemory(prefix);
    return HasRows(*OpenTsvFile(memory_file.path(), file.GetUrl())) ? header : std::nullopt;
  }

  Gateway gateway_;
  Hdfs hdfs_{gateway_};
  std::optional<RemoteSession> session_;
};

}  // namespace

std::unique_ptr<Cluster> OpenRemoteCluster(const ClusterConfig& config, ClusterAccess access) {
  return std::make_unique<RemoteCluster>(config, std::move(access));
}

}  // namespace hivize
