#include "inventory/convert/local_conversion.h"

#include <fcntl.h>
#include <fmt/ranges.h>

#include "core/base/bytes.h"
#include "core/convert/conversion.h"
#include "inventory/convert/inventory_permissions.h"
#include "inventory/convert/new_columns.h"
#include "inventory/model/tld_list.h"
#include "inventory/model/tld_selection.h"

namespace hivize {
namespace {

// Saves the lines that `log` has skipped beside the dataset `root`, and records them in `result`.
void SaveBadLines(const PolicyLogSource& log, const fs::path& root, InventoryResult& result) {
  const std::vector<std::string> lines = log.GetBadLines();
  if (lines.empty()) return;
  result.bad_lines = std::ssize(lines);
  result.bad_lines_file = GetStateDirectory(root) / fmt::format("bad-lines-{}.txt", result.acq);
  const std::string text = fmt::format("{}\n", fmt::join(lines, "\n"));
  // The lines contain users' paths, and the permissions of the dataset do not cover this directory.
  File(result.bad_lines_file, O_WRONLY | O_CREAT | O_TRUNC, 0600).WriteAt(0, {AsBytes(text), text.size()});
}

}  // namespace

InventoryResult ConvertScan(const Scan& scan, const InputVersions& versions,
                            const std::vector<std::string>& tlds, const ConversionOptions& options,
                            const KeepPredicate& should_keep, StagingDirectory& staging) {
  InventoryResult result{.acq = scan.acq};
  const WriteOptions& write = options.request.write;
  const InventoryPermissions permissions(scan, staging.root());
  permissions.RestrictStateDirectory();
  Dataset dataset(options.request.hive, &staging, should_keep);
  TldSelection selection(tlds);
  const auto is_selected = [&](const std::string& name) { return selection.Select(ParseTldPartition(name)); };
  const PolicyLogSource* log = nullptr;
  const auto open_source = [&](const auto& metadata) {
    std::unique_ptr<Source> source = OpenScan(scan, metadata);
    log = dynamic_cast<const PolicyLogSource*>(source.get());
    return CheckNewColumns(std::move(source), scan, metadata);
  };
  const auto attempt = [&](const AttemptInput& input) -> AttemptResult {
    const ConversionPlan plan = PlanConversion(options, input.schema, input.metadata);
    WorkerBudgets workers(write, plan.CountParquetColumns());
    const PartitionFilter should_write = dataset.PrepareWrite(plan);
    const SortOptions sort{
        .spill_directory = PrepareSpillDirectory(write, &staging),
        .filter = [&](const std::string& name) { return is_selected(name) && should_write(name); }};
    HIVIZE_ASSIGN_OR_RETURN(runs, SortIntoRuns(plan, input.source, workers, sort));
    versions.CheckUnchanged();
    // Other tlds do not count as skipped.
    for (PartitionTable::Partition& partition : runs.partitions()) {
      if (!is_selected(partition.name)) partition.row_count = 0;
    }
    result.missing_tlds = selection.GetMissingNames();
    if (log != nullptr) SaveBadLines(*log, staging.root(), result);
    HIVIZE_ASSIGN_OR_RETURN(transaction, dataset.BeginTransaction(plan, runs.partitions()));
    HIVIZE_ASSIGN_OR_RETURN(files, WritePartitions(plan, runs, *transaction, workers));
    permissions.RestrictStagedFiles(staging);
    return transaction->Commit(files).transform(
        [&] { return SummarizeConversion(runs, *transaction, files); });
  };
  try {
    result.converted = RunWithRetries(dataset, write, open_source, attempt);
  } catch (const PartitionsExistError& error) {
    RejectExistingTlds(scan, error.partition_count, error.first_directory);
  }
  if (result.converted.leaves_written + result.converted.leaves_skipped == 0 && !result.converted.resumed) {
    RejectEmptyScan(scan);
  }
  result.converted.notes.append_range(permissions.notes());
  result.converted.memory = write.memory;
  result.nothing_to_do = result.converted.leaves_written == 0 && !result.converted.resumed;
  return result;
}

}  // namespace hivize
