#include "inventory/churn/scan_catalog.h"

#include <algorithm>
#include <ranges>

#include "core/base/string_util.h"
#include "core/dataset/commit/staging_directory.h"
#include "core/dataset/layout/directory_listing.h"
#include "core/dataset/layout/existing_dataset.h"
#include "core/dataset/layout/partition_name.h"
#include "core/dataset/layout/table_format.h"
#include "core/io/file.h"
#include "inventory/convert/plan_status.h"
#include "inventory/model/scan_date.h"
#include "inventory/model/tld_list.h"
#include "inventory/model/tld_selection.h"

namespace hivize {
namespace {

[[noreturn]] void RejectScanLayout(const fs::path& path) {
  Fail("{} does not match the tld=X/acq=YYYY-MM-DD/ layout that convert-to-hive writes", path.string());
}

// Returns the names of the subdirectories of `parent`. Throws unless all are partitions of `key`.
std::vector<std::string> ListKeyDirectories(const fs::path& parent, std::string_view key) {
  DirectoryContents contents = ListDirectory(parent);
  if (!contents.data_files.empty()) RejectScanLayout(parent / contents.data_files[0]);
  for (const std::string& name : contents.key_directories) {
    if (ParseDirectoryName(name)->key != key) RejectScanLayout(parent / name);
  }
  return std::move(contents.key_directories);
}

void AppendPartitionFiles(const fs::path& partition, FileList& files) {
  const DirectoryContents contents = ListDirectory(partition);
  if (!contents.key_directories.empty()) RejectScanLayout(partition / contents.key_directories[0]);
  for (const std::string& name : contents.data_files) files.push_back(partition / name);
}

}  // namespace

ScanCatalog::ScanCatalog(const fs::path& dataset, const std::vector<std::string>& tlds)
    : dataset_(dataset), selected_tlds_(tlds) {
  RequirePlainLocation(dataset);
  StagingDirectory::CompleteInterruptedCommit(dataset);
  if (!StatIfExists(dataset)) Fail("{}: no such directory", dataset.string());
  ReadDatasetMetadata(dataset);  // Rejects newer format versions, and table formats with a transaction log.
  // Read before the listing, so that a tld committed in between is either pending or listed.
  pending_tlds_ = FindUnwrittenTlds(ResolveRealPath(dataset));

  TldSelection selection(tlds);
  std::set<std::string> dates;
  for (const std::string& directory : ListKeyDirectories(dataset, "tld")) {
    ThrowIfCancelled();
    if (const std::string tld = ParseTldPartition(directory); selection.Select(tld))
      directories_.emplace(tld, directory);
    for (const std::string& name : ListKeyDirectories(dataset / directory, "acq")) {
      const std::string date = name.substr(name.find('=') + 1);
      if (dates.contains(date)) continue;
      if (!IsScanDate(date)) RejectScanLayout(dataset / directory / name);
      FileList files;
      AppendPartitionFiles(dataset / directory / name, files);
      if (!files.empty()) dates.insert(date);
    }
  }
  if (dates.empty()) Fail("{} contains no scans; add one with convert-to-hive", dataset.string());
  dates_.assign(dates.begin(), dates.end());
  if (const auto missing = selection.GetMissingNames(); !missing.empty()) {
    notes_.push_back("tlds not in the dataset: " + FormatNameList(missing));
  }
}

int64_t ScanCatalog::FindDateIndex(std::string_view option_name, const std::string& date) const {
  const auto found = std::ranges::find(dates_, date);
  if (found != dates_.end()) return found - dates_.begin();
  ValidateScanDate(option_name, date);
  Fail("{} has no scan of {}; it has {}", dataset_.string(), date,
       FormatNameList({dates_.rbegin(), dates_.rend()}));
}

bool ScanCatalog::IsPending(const std::string& date, const std::string& tld) const {
  const auto tlds = pending_tlds_.find(date);
  return tlds != pending_tlds_.end() && (tlds->second.contains(tld) || tlds->second.contains("*"));
}

bool ScanCatalog::HasPendingTld(const std::string& date) const {
  if (selected_tlds_.empty()) return pending_tlds_.contains(date);
  return std::ranges::any_of(selected_tlds_, [&](const std::string& tld) { return IsPending(date, tld); });
}

ScanPartitions ScanCatalog::ListPartitions(const std::string& date) const {
  ScanPartitions partitions;
  for (const auto& [tld, directory] : directories_) {
    ThrowIfCancelled();
    AppendPartitionFiles(dataset_ / directory / FormatDirectoryName("acq", date), partitions[tld]);
  }
  std::erase_if(partitions, [](const auto& partition) { return partition.second.empty(); });
  return partitions;
}

Readers ScanCatalog::FindReaders(const std::vector<std::string>& dates, const fs::path& output) const {
  InputReaders readers(output);
  for (const std::string& date : dates) {
    for (const fs::path& file : ListPartitions(date) | std::views::values | std::views::join)
      readers.AddInput(file);
  }
  return readers.readers();
}

}  // namespace hivize
