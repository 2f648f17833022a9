#include "core/dataset/layout/table_format.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <ranges>
#include <vector>

#include "core/io/file.h"

namespace hivize {
namespace {

bool IsDigitString(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

// False if `directory` cannot be listed.
bool ContainsEntry(const fs::path& directory, bool (*matches)(std::string_view name)) {
  std::error_code error;
  for (fs::directory_iterator entry(directory, error); entry != fs::directory_iterator();
       entry.increment(error)) {
    if (matches(entry->path().filename().native())) return true;
  }
  return false;
}

// v3.metadata.json or 00003-UUID.metadata.json, optionally with .gz before or after .metadata.json.
bool IsIcebergMetadataFile(std::string_view name) {
  if (!name.ends_with(".metadata.json") && !name.ends_with(".metadata.json.gz")) return false;
  const std::string_view version = name.substr(0, name.find_first_of(".-"));
  if (version.starts_with('v')) return IsDigitString(version.substr(1));
  return IsDigitString(version) && (version.size() == 5 || version.size() == 6);
}

// The names that Hive and Impala write into a base or delta directory.
bool IsAcidFile(std::string_view name) {
  return name == "_orc_acid_version" || name == "_metadata_acid" || name.starts_with("bucket_0") ||
         name.starts_with("000000_") || name.contains("_data.0.");
}

// base_N, delta_N_M or delete_delta_N_M, optionally followed by a statement ID and _vN. Users also create
// base_2024 and delta_2023_2024, so the numbers or the contents must be those of a transaction.
bool IsAcidDirectory(const fs::path& path, std::string_view name) {
  constexpr size_t kPaddedWriteIdSize = 7;
  constexpr size_t kYearSize = 4;
  const bool is_base = name.starts_with("base_");
  const bool is_delete = name.starts_with("delete_delta_");
  if (!is_base && !is_delete && !name.starts_with("delta_")) return false;
  name.remove_prefix(name.find('_', is_delete ? sizeof("delete") : 0) + 1);
  auto ids = name | std::views::split('_') | std::ranges::to<std::vector<std::string>>();
  if (ids.size() > 1 && ids.back().starts_with('v')) ids.back().erase(0, 1);
  if (ids.size() < (is_base ? 1 : 2) || !std::ranges::all_of(ids, IsDigitString)) return false;
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) return false;
  const bool is_conclusive = ids[0].starts_with('0')
                                 ? ids[0].size() == kPaddedWriteIdSize
                                 : !is_base && (ids[0] == ids[1] || ids[0].size() < kYearSize);
  return is_delete || is_conclusive || ContainsEntry(path, IsAcidFile);
}

struct TableMarker {
  std::string_view name;
  std::string_view description;
};

constexpr std::string_view kIcebergMarker = "metadata";
constexpr std::array kTableMarkers = {TableMarker{"_delta_log", "a Delta table"},
                                      TableMarker{".hoodie", "a Hudi table"},
                                      TableMarker{"_spark_metadata", "a Spark streaming sink"},
                                      TableMarker{kIcebergMarker, "an Iceberg table"}};

[[noreturn]] void FailForTable(const fs::path& marker, std::string_view description) {
  Fail(
      "{} is {} (it contains {}), whose log decides which files are valid; export it to plain Parquet to "
      "read it, and write to a directory outside it",
      marker.parent_path().string(), description, marker.filename().string());
}

void RejectRemovedFiles(const fs::path& commit_marker) {
  const auto commit =
      nlohmann::json::parse(ReadWholeFile(commit_marker), nullptr, /*allow_exceptions=*/false);
  if (!commit.contains("removed")) return;
  for (const nlohmann::json& name : commit["removed"]) {
    if (!name.is_string()) continue;
    const fs::path file = commit_marker.parent_path() / name.get<std::string>();
    if (!StatIfExists(file)) continue;
    Fail("{} was removed by the Databricks commit {} but still exists; run VACUUM on the directory first",
         file.string(), commit_marker.filename().string());
  }
}

}  // namespace

void RejectTableMarker(const fs::path& entry) {
  const std::string_view path = entry.native();
  const std::string_view name = path.substr(path.rfind('/') + 1);
  if (IsAcidDirectory(entry, name)) FailForTable(entry, "a Hive ACID table or partition");
  const auto marker = std::ranges::find(kTableMarkers, name, &TableMarker::name);
  if (marker == kTableMarkers.end()) return;
  std::error_code ignored;
  if (name == kIcebergMarker ? ContainsEntry(entry, IsIcebergMetadataFile) : fs::exists(entry, ignored)) {
    FailForTable(entry, marker->description);
  }
}

void RejectUncommittedFiles(const fs::path& directory, std::span<const std::string> names) {
  for (const std::string& name : names) {
    const std::string transaction_id = name.substr(name.rfind('_') + 1);
    if (!IsDigitString(transaction_id)) continue;
    const std::string commit_name = "_committed_" + transaction_id;
    if (name == commit_name) RejectRemovedFiles(directory / name);
    if (name != "_started_" + transaction_id || StatIfExists(directory / commit_name)) continue;
    Fail("{} has no matching {}, so a Databricks write is running or has failed; wait for it, or run VACUUM",
         (directory / name).string(), commit_name);
  }
}

void TableFormatDetector::RejectTable(const fs::path& real_directory) {
  for (fs::path directory = real_directory; checked_directories_.insert(directory).second;
       directory = directory.parent_path()) {
    for (const TableMarker& marker : kTableMarkers) RejectTableMarker(directory / marker.name);
    RejectTableMarker(directory);
  }
}

void RequirePlainLocation(const fs::path& path) {
  if (!path.empty()) TableFormatDetector().RejectTable(ResolveRealPath(path));
}

}  // namespace hivize
