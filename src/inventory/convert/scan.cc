#include "inventory/convert/scan.h"

#include <arrow/type.h>

#include <algorithm>
#include <map>

#include "core/base/buffer.h"
#include "core/base/string_util.h"
#include "core/dataset/input/open_source.h"
#include "core/dataset/layout/directory_listing.h"
#include "core/io/byte_stream.h"
#include "core/sort/worker_budgets.h"
#include "inventory/convert/parquet_scan.h"
#include "inventory/gpfs/log_line.h"
#include "inventory/model/scan_date.h"
#include "inventory/model/tld.h"

namespace hivize {
namespace {

// Returns the inode and path of the first entry of `file`, if it is within the first 64 KiB.
std::optional<std::string> ReadFirstEntry(const InputFile& file) {
  std::string start(64 * kKiB, '\0');
  start.resize(OpenByteStream(file, "")->Read(start));
  start.append(kPaddingBytes, '\0');
  for (size_t begin = 0, end = 0; (end = start.find('\n', begin)) != std::string::npos; begin = end + 1) {
    const LogLine line = TokenizeLogLine(std::string_view(start).substr(begin, end - begin));
    if (line.kind == LogLine::Kind::kEntry) return fmt::format("{} {}", line.inode, line.path);
  }
  return std::nullopt;
}

// A scan's directory often contains both the log and the chunks that were split from it.
void RejectDuplicateLogs(const std::vector<InputFile>& files) {
  std::map<std::string, std::string> by_first_entry;
  for (const InputFile& file : files) {
    const std::optional<std::string> entry = ReadFirstEntry(file);
    if (!entry) continue;
    const auto [other, is_new] = by_first_entry.emplace(*entry, file.name);
    if (!is_new) {
      Fail("{} and {} start with the same entry; pass one scan, as either its log or its chunks",
           other->second, file.name);
    }
  }
}

}  // namespace

std::vector<PartitionKeyField> GetInventoryKeys(const std::optional<DatasetMetadata>& dataset) {
  std::vector<PartitionKeyField> keys = {{"tld", arrow::utf8()}, {"acq", arrow::date32()}};
  for (size_t i = 0; dataset && i < std::min(keys.size(), dataset->footer.keys.size()); ++i) {
    const std::string& name = dataset->footer.keys[i].name;
    if (EqualsIgnoringCase(name, keys[i].name)) keys[i].name = name;
  }
  return keys;
}

InputFiles FindInventoryFiles(const InventoryRequest& request, const fs::path& spool_directory) {
  return {request.inputs, ResolveRealPath(request.hive), spool_directory,
          [](const fs::path& path) { return IsPolicyLog({path, path}); }};
}

Scan DescribeScan(const InventoryRequest& request, const InputFiles& inputs,
                  const std::optional<DatasetMetadata>& metadata) {
  Scan scan{.files = inputs.files(),
            .is_log = !IsParquetFile(inputs.files()[0].path),
            .log = request.log,
            .allow_schema_change = request.allow_schema_change,
            .drop_new_columns = request.drop_new_columns};
  for (const InputFile& file : scan.files) {
    if (IsParquetFile(file.path) != scan.is_log) continue;
    Fail("the inputs contain both Parquet and logs ({} and {}); pass the scan in only one format",
         scan.files[0].name, file.name);
  }
  if (scan.is_log && scan.files.size() > 1) RejectDuplicateLogs(scan.files);
  scan.acq = request.acq.empty() ? FindScanDate(scan.files)
                                 : ValidateScanDate(FormatMessage("[[acq]]"), request.acq);

  if (!request.root.empty()) {
    scan.root = NormalizeRoot(request.root);
  } else if (scan.is_log || FindColumn(*OpenSource({scan.files[0]}, {})->schema(), "tld") < 0) {
    if (metadata && metadata->footer.labels.contains("root")) {
      scan.root = metadata->footer.labels.at("root");
      return scan;
    }
    const auto paths =
        scan.is_log ? SamplePolicyLogPaths(scan.files, scan.log) : SampleParquetPaths(scan.files);
    Fail(
        "{} has no tld column, so [[root]] must name the parent directory of the tlds; the first paths "
        "suggest [[root]] {}",
        scan.files[0].name, SuggestRoot(paths));
  }
  return scan;
}

std::unique_ptr<Source> OpenScan(const Scan& scan, const std::optional<DatasetMetadata>& dataset,
                                 bool only_tld) {
  const arrow::Schema* dataset_schema = dataset ? dataset->schema.get() : nullptr;
  return scan.is_log ? OpenPolicyLog(scan.files, scan.log, scan.root, dataset_schema)
                     : OpenParquetScan(scan, dataset_schema, only_tld);
}

void RejectEmptyScan(const Scan& scan) {
  Fail("{} lists no files; check whether the scan failed", scan.files[0].name);
}

void RejectExistingTlds(const Scan& scan, int64_t tld_count, const fs::path& first_directory) {
  Fail(
      "{} already {} data for {}, such as {}. Use [[no_clobber]] to convert only the other tlds, or "
      "[[replace]] to overwrite",
      FormatCount(tld_count, "tld", "tlds"), tld_count == 1 ? "has" : "have", scan.acq,
      first_directory.string());
}

ConversionOptions MakeScanOptions(const Scan& scan, const fs::path& dataset_root, const WriteOptions& write) {
  ConversionOptions options{.request = {.hive = dataset_root,
                                        .partition_by = {"tld"},
                                        .constants = {{"acq", scan.acq}},
                                        .sort_by = {{"path"}},
                                        .allow_schema_change = scan.allow_schema_change,
                                        .write = ResolveResourceLimits(write)}};
  if (!scan.root.empty()) options.labels["root"] = scan.root;
  return options;
}

}  // namespace hivize
