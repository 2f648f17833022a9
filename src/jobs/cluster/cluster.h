#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/source/source.h"
#include "jobs/cluster/table.h"
#include "jobs/config/config.h"
#include "jobs/config/read_access_policy.h"

namespace hivize {

// HiveQL statements whose parameters have been substituted.
struct Script {
  std::string text;
};

// A table created by Cluster::RunScript. It preserves the row order and the headers of the query.
struct StageOutput {
  TableName table;
};

// A TSV file with a header line. `path` is absolute.
struct HdfsFile {
  std::string path;

  std::string GetUrl() const { return "hdfs:/" + path; }
};

// Rows from outside the cluster: a tab, local files, or another cluster.
struct LocalRows {
  std::string origin;  // For messages.
  // True if the source has column types, as Parquet does. Otherwise each column is text until it is cast.
  bool is_typed = false;
  std::function<std::unique_ptr<Source>()> open;
  // True for another cluster's query or table, whose empty result is written. An empty tab or file leaves the
  // target unchanged.
  bool is_query_result = false;
};

using RowInput = std::variant<Script, TableName, StageOutput, HdfsFile, LocalRows>;

// The parameters of hive.write.
struct TableWrite {
  RowInput source;
  TableName target;
  std::vector<std::string> partition_columns;
  std::vector<ColumnSpec> schema;
  bool drop = false;
  bool compress = true;
};

using LogFunction = std::function<void(std::string_view)>;

// The identity and limits with which one stage uses a cluster.
struct ClusterAccess {
  std::string user;  // Empty for the owner of the job.
  int64_t read_limit_bytes = 0;
  // Set in a Runner, whose SQL may access only these files and the warehouse.
  std::optional<ReadAccessPolicy> readable_files;
  LogFunction log;  // If set, receives each script that is sent and the output of the client.
};

// Receives the schema once, and then the batches in order.
struct RowSink {
  std::function<void(const std::shared_ptr<arrow::Schema>&)> on_schema;
  BatchSink on_batch;
};

// Delivers rows to a sink, as Cluster::ReadRows does.
using RowFeed = std::function<void(const RowSink&)>;

// One stage's connection to a cluster. Not thread-safe, but other threads and processes may use the same
// cluster concurrently. A failed call leaves its target unchanged.
class Cluster {
 public:
  virtual ~Cluster() = default;

  // Returns nullopt if no table or view has the name `table`.
  virtual std::optional<TableSchema> DescribeTable(const TableName& table) = 0;
  virtual std::string ReadTextFile(const HdfsFile& file) = 0;

  // Runs `script`. If its last statement returns rows, replaces `output` with them and returns true.
  // Otherwise removes `output`, so that later stages cannot read the rows of an earlier run.
  virtual bool RunScript(const Script& script, const StageOutput& output) = 0;
  // Does nothing if `output` does not exist.
  virtual void RemoveOutput(const StageOutput& output) = 0;

  // Transfers the rows of `source` out of the cluster, and throws once they exceed the read limit. If
  // `source` is a script whose last statement returns no rows, runs it without calling `sink`.
  virtual void ReadRows(const RowInput& source, const RowSink& sink) = 0;

  // Both return the number of rows written, if known.
  virtual std::optional<int64_t> WriteTable(const TableWrite& write) = 0;
  virtual std::optional<int64_t> WriteFile(const RowInput& source, const HdfsFile& target) = 0;
};

std::unique_ptr<Cluster> OpenEmbeddedCluster(const ClusterConfig& config, ClusterAccess access);
std::unique_ptr<Cluster> OpenRemoteCluster(const ClusterConfig& config, ClusterAccess access);

}  // namespace hivize
