#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "jobs/cluster/cluster.h"
#include "jobs/stage/job_context.h"
#include "jobs/stage/stage.h"

// Parses the paths of a stage, without checking what exists. An invalid path throws UsageError.
namespace hivize {

struct TablePath {
  const ClusterConfig* cluster;
  TableName name;
  std::vector<std::string> partitions;  // Only in a target.
};

// The output table of a hive.run stage.
struct OutputPath {
  const ClusterConfig* cluster;
  TableName name;
};

struct HdfsPath {
  const ClusterConfig* cluster;
  HdfsFile file;
};

struct TabPath {
  std::string workbook;
  std::string tab;
};

// A local file, directory or glob. The path is absolute.
struct FilePath {
  fs::path path;
};

using StagePath = std::variant<TablePath, OutputPath, HdfsPath, TabPath, FilePath>;

// Returns the unambiguous text of `path`, with its scheme.
std::string FormatPath(const StagePath& path);
// Returns null for a tab or a local file.
const ClusterConfig* GetPathCluster(const StagePath& path);
// Returns whether `path` has an extension such as .hql or .sql.
bool IsScriptPath(const StagePath& path);

class PathParser {
 public:
  // `cluster` is the default for paths that name no cluster.
  PathParser(const JobContext& job, const ClusterConfig& cluster) : job_(job), cluster_(cluster) {}

  // Returns N for "stageN", and 0 for any other text. Throws unless stage N precedes the current stage.
  int ParseStageReference(std::string_view text) const;
  // Parses the output path that FormatPath produced for the earlier stage number `stage`.
  StagePath ParseStageOutput(int stage) const;

  // Returns every path that `text` could denote. There is at least one.
  std::vector<StagePath> ParseSource(std::string_view text) const;
  // Like ParseSource, for a script or a schema, which cannot be a table.
  std::vector<StagePath> ParseDocument(std::string_view text) const;

  // Parses the target of a stage of the type `call`. Requires: `call` is not kHiveRun.
  StagePath ParseTarget(Stage::Call call, std::string_view text) const;

 private:
  StagePath ParseWithScheme(std::string_view scheme, std::string_view rest) const;
  std::optional<TablePath> TryParseTable(std::string_view text) const;
  TablePath ParseTable(std::string_view text) const;
  HdfsPath ParseHdfs(std::string_view text) const;
  TabPath ParseTab(std::string_view text) const;
  FilePath ParseLocal(std::string_view text) const;

  const JobContext& job_;
  const ClusterConfig& cluster_;
};

}  // namespace hivize
