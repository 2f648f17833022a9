// The SET statements that the embedded cluster accepts.

#include <fnmatch.h>

#include <array>
#include <string>
#include <utility>

#include "core/base/string_util.h"
#include "jobs/cluster/embedded/session.h"

namespace hivize {
namespace {

// Lowercase globs of the settings that control resources, plans, file layout, safety checks or logging.
constexpr auto kIgnoredSettings = std::to_array<const char*>(
    {// Hadoop, Tez and YARN.
     "mapred.*", "mapreduce.*", "tez.*", "yarn.*", "dfs.*", "fs.*", "io.*", "ipc.*",
     // File formats.
     "avro.output.codec", "orc.compress*", "orc.stripe.size", "parquet.compression*", "parquet.*.size",
     "parquet.enable.dictionary", "parquet.memory.*",
     // Hive.
     "hive.auto.*", "hive.cbo.*", "hive.cli.print.*", "hive.compactor.*", "hive.compute.*",
     "hive.convert.join.*", "hive.default.fileformat*", "hive.enforce.*", "hive.exec.compress.*",
     "hive.exec.counters.*", "hive.exec.dynamic.partition*", "hive.exec.max.*", "hive.exec.mode.local.*",
     "hive.exec.orc.*", "hive.exec.parallel*", "hive.exec.reducers.*", "hive.exec.*scratchdir",
     "hive.exec.stagingdir", "hive.execution.*", "hive.fetch.task.*", "hive.groupby.mapaggr.*",
     "hive.groupby.skewindata", "hive.hadoop.supports.*", "hive.hashtable.*", "hive.ignore.mapjoin.hint",
     "hive.input.format", "hive.intermediate.compression.*", "hive.join.*", "hive.limit.optimize.*",
     "hive.limit.pushdown.*", "hive.llap.*", "hive.load.dynamic.partitions.*", "hive.lock.*", "hive.log.*",
     "hive.map.aggr*", "hive.mapjoin.*", "hive.mapred.*", "hive.merge.*", "hive.metastore.client.*",
     "hive.msck.*", "hive.multigroupby.*", "hive.optimize.*", "hive.ppd.*", "hive.prewarm.*",
     "hive.query.name", "hive.query.timeout.seconds", "hive.query.results.cache.*", "hive.server2.logging.*",
     "hive.session.*", "hive.skewjoin.*", "hive.smbjoin.*", "hive.spark.*", "hive.stats.*",
     "hive.strict.checks.*", "hive.support.concurrency", "hive.tez.*", "hive.txn.*", "hive.vectorized.*",
     "hive.warehouse.subdir.inherit.perms",
     // Spark.
     "spark.app.name", "spark.default.parallelism", "spark.driver.*", "spark.dynamicallocation.*",
     "spark.executor.*", "spark.io.*", "spark.kryo*", "spark.master", "spark.memory.*", "spark.network.*",
     "spark.scheduler.*", "spark.serializer", "spark.shuffle.*", "spark.speculation*", "spark.task.*",
     "spark.yarn.*", "spark.sql.adaptive.*", "spark.sql.autobroadcastjointhreshold",
     "spark.sql.broadcasttimeout", "spark.sql.cbo.*", "spark.sql.cli.print.*", "spark.sql.codegen.*",
     "spark.sql.*.compression.codec", "spark.sql.crossjoin.enabled", "spark.sql.files.max*",
     "spark.sql.shuffle.*", "spark.sql.statistics.*"});

// Settings that change results, each with the value that the embedded cluster implements.
constexpr auto kFixedSettings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"hive.cli.errors.ignore", "false"},
    {"hive.default.nulls.last", "false"},
    {"hive.error.on.empty.partition", "false"},
    {"hive.exec.default.partition.name", "__HIVE_DEFAULT_PARTITION__"},
    {"hive.groupby.orderby.position.alias", "true"},
    {"hive.groupby.position.alias", "true"},
    {"hive.local.time.zone", "UTC"},
    {"hive.orderby.position.alias", "true"},
    {"hive.resultset.use.unique.column.names", "false"},
    {"hive.support.quoted.identifiers", "column"},
    {"hive.variable.substitute", "true"},
    {"spark.sql.ansi.enabled", "false"},
    {"spark.sql.caseSensitive", "false"},
    {"spark.sql.session.timeZone", "UTC"},
    {"spark.sql.sources.partitionOverwriteMode", "dynamic"},
});

bool IsUserVariable(std::string_view name, std::string_view script) {
  if (name.starts_with("hivevar:")) return true;
  if (name.contains(':') || name.starts_with("hive.") || name.starts_with("spark.")) return false;
  // The name of every engine setting contains a dot.
  return !name.contains('.') || script.contains(fmt::format("{{{}}}", name)) ||
         script.contains(fmt::format(":{}}}", name));
}

}  // namespace

void ValidateSetting(std::string_view assignment, std::string_view script) {
  const size_t equals = assignment.find('=');
  if (equals == std::string_view::npos) Fail("the embedded cluster runs SET only as SET name=value");
  std::string_view name = TrimWhitespace(assignment.substr(0, equals));
  const std::string_view value = TrimWhitespace(assignment.substr(equals + 1));
  for (const std::string_view prefix : {"hiveconf:", "spark.hadoop."}) {
    if (name.starts_with(prefix)) name.remove_prefix(prefix.size());
  }
  if (IsUserVariable(name, script)) return;
  for (const auto& [fixed_name, fixed_value] : kFixedSettings) {
    if (!EqualsIgnoringCase(name, fixed_name)) continue;
    if (EqualsIgnoringCase(value, fixed_value)) return;
    Fail("on the embedded cluster {} is always {}", fixed_name, fixed_value);
  }
  // The JVM options of a task can set its time zone.
  if (value.contains("-Duser.timezone=") && !value.contains("-Duser.timezone=UTC")) {
    Fail("on the embedded cluster user.timezone is always UTC; remove it from {}", QuoteValue(name));
  }
  const std::string lowercase_name = ToLowercase(name);
  for (const char* pattern : kIgnoredSettings) {
    if (fnmatch(pattern, lowercase_name.c_str(), 0) == 0) return;
  }
  Fail(
      "the embedded cluster does not implement the setting {}, which may change results; remove the SET "
      "statement, or write SET hivevar:NAME=VALUE to define a variable",
      QuoteValue(name));
}

}  // namespace hivize
