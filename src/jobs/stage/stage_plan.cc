#include "jobs/stage/stage_plan.h"

#include <arrow/util/utf8.h>

#include <algorithm>

#include "core/base/byte_order_mark.h"
#include "core/base/string_util.h"
#include "core/base/word_matching.h"
#include "hiveql/syntax/parameters.h"
#include "hiveql/syntax/script.h"
#include "jobs/stage/access_checks.h"

namespace hivize {
namespace {

// Returns `text` as an identifier prefix. Three fit within Hive's limit of 128 characters in a table name.
std::string ToTableNamePart(std::string_view text) {
  constexpr size_t kMaxLength = 28;
  std::string part;
  for (const char c : ToLowercase(text)) {
    if (IsWordCharacter(c) && c != '_') {
      part += c;
    } else if (!part.empty() && !part.ends_with('_')) {
      part += '_';
    }
  }
  part.resize(std::min(part.size(), kMaxLength));
  return part.empty() || part.ends_with('_') ? part : part + '_';
}

void RequireTableSupport(const ClusterConfig& cluster) {
  if (cluster.is_embedded() || !cluster.exec_path.empty()) return;
  Fail<UsageError>("the cluster {} has files but no tables, since hive.yml does not list it", cluster.name);
}

StagePath ResolveStageTarget(const Stage& stage, const ClusterConfig& cluster, const JobContext& job) {
  if (stage.call == Stage::Call::kHiveRun)
    return OutputPath{&cluster, {cluster.output_db, GetOutputName(job)}};
  StagePath target = PathParser(job, cluster).ParseTarget(stage.call, stage.target);
  if (stage.partitions.empty()) return target;
  std::vector<std::string>& partitions = std::get<TablePath>(target).partitions;
  if (partitions.empty()) partitions = stage.partitions;
  if (std::ranges::equal(partitions, stage.partitions, EqualsIgnoringCase)) return target;
  Fail<UsageError>("target is partitioned by {}, but partitions lists {}; specify only one of them",
                   FormatNameList(partitions), FormatNameList(stage.partitions));
}

void CheckStagePaths(const StagePlan& plan, const JobContext& job) {
  if (const auto* tab = std::get_if<TabPath>(&plan.target)) CheckTabTarget(tab->tab);
  for (const auto& paths : {plan.source, plan.schema, {plan.target}}) {
    for (const StagePath& path : paths) {
      if (const auto* file = std::get_if<FilePath>(&path)) CheckLocalPath(file->path, job);
      if (const auto* table = std::get_if<TablePath>(&path)) RequireTableSupport(*table->cluster);
    }
  }
}

}  // namespace

StagePlan PlanStage(const Stage& stage, const JobContext& job) {
  const ClusterConfig& cluster = job.config.GetCluster(stage.cluster);
  const PathParser paths(job, cluster);
  StagePlan plan{.cluster = &cluster, .target = ResolveStageTarget(stage, cluster, job)};
  if (stage.source.empty()) {
    plan.script = PrepareScript(stage.hql, stage, job);
  } else if (stage.call == Stage::Call::kHiveRun) {
    plan.source = paths.ParseDocument(stage.source);
  } else {
    plan.source_stage = paths.ParseStageReference(stage.source);
    if (plan.source_stage == 0) plan.source = paths.ParseSource(stage.source);
  }
  if (!stage.schema.empty()) plan.schema = paths.ParseDocument(stage.schema);
  CheckStagePaths(plan, job);
  CheckClusters(stage, plan);
  return plan;
}

std::vector<const ClusterConfig*> GetStageClusters(const StagePlan& plan) {
  std::vector<const ClusterConfig*> clusters = {GetPathCluster(plan.target)};
  if (plan.script || std::ranges::any_of(plan.source, IsScriptPath)) clusters.push_back(plan.cluster);
  std::ranges::transform(plan.source, std::back_inserter(clusters), GetPathCluster);
  std::ranges::transform(plan.schema, std::back_inserter(clusters), GetPathCluster);
  std::erase(clusters, nullptr);
  return clusters;
}

void CheckClusters(const Stage& stage, const StagePlan& plan) {
  std::vector<const ClusterConfig*> clusters = GetStageClusters(plan);
  for (const ClusterConfig* cluster : clusters) {
    if (!cluster->config_error.empty()) throw Error(cluster->config_error);
  }
  if (clusters.empty() && plan.source_stage == 0) clusters.push_back(plan.cluster);
  for (const ClusterConfig* cluster : clusters) CheckStageUser(stage.user, GetOwnerName(), *cluster);
}

Script PrepareScript(std::string_view text, const Stage& stage, const JobContext& job) {
  const ClusterConfig& cluster = job.config.GetCluster(stage.cluster);
  RequireTableSupport(cluster);
  arrow::util::InitializeUTF8();
  if (!arrow::util::ValidateUTF8(text) || text.contains('\0')) Fail("a script must be saved as UTF-8");
  text = SkipByteOrderMarks(text);
  Script script{hiveql::SubstituteParameters(text, stage.params, job.start_time)};
  CheckRunnerScript(script.text, cluster, job);
  const std::vector<std::string> statements = hiveql::SplitScript(script.text);
  if (statements.empty()) Fail("the script has no statement");
  if (stage.call != Stage::Call::kHiveRun && !hiveql::ReturnsRows(statements.back())) {
    Fail("the script must end in a query, and not in {}", QuoteValue(statements.back()));
  }
  return script;
}

std::string GetOutputName(const JobContext& job) {
  const std::string owner = GetOwnerName();
  return fmt::format("{}{}{}stage{}_{:016x}", ToTableNamePart(owner),
                     ToTableNamePart(fs::path(job.runner_key).filename().string()),
                     ToTableNamePart(job.job_name), job.stage_number(),
                     ComputeStableHash(fmt::format("{:?} {:?} {:?}", owner, job.runner_key, job.job_name)));
}

}  // namespace hivize
