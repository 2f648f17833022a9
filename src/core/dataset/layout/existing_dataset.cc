#include "core/dataset/layout/existing_dataset.h"

#include <algorithm>

#include "core/dataset/layout/directory_listing.h"
#include "core/dataset/layout/partition_name.h"
#include "core/dataset/layout/table_format.h"
#include "core/format/parquet/reader/parquet_reader.h"
#include "core/io/file.h"

namespace hivize {
namespace {

[[noreturn]] void RejectAsNonDataset(const fs::path& root, const std::string& name) {
  Fail("{} is not a dataset: it contains {}; write to a new or empty directory", root.string(), name);
}

// Whether hivize, Spark, Hive, DuckDB, Polars, pyarrow or Dask names a data file `name`. `first` is the
// directory's first file. Numbering starts at zero, so a lone `data_2024.parquet` is a user's file.
bool IsWriterFileName(std::string_view name, std::string_view first) {
  for (const std::string_view first_prefix : {"part-0", "part.0", "data_0", "00000"}) {
    if (first.starts_with(first_prefix) && name.starts_with(first_prefix.substr(0, first_prefix.size() - 1)))
      return true;
  }
  const size_t hex_digit_count = name.find_first_not_of("0123456789abcdef");
  return hex_digit_count == 32 && name[hex_digit_count] == '-';
}

// Returns false if `file` is corrupt.
bool TryReadFileMetadata(const fs::path& file, DatasetMetadata& metadata) try {
  const ParquetReader reader(file);
  metadata.schema = reader.schema();
  const std::optional<HivizeMetadata>& footer = reader.hivize_metadata();
  constexpr auto kName = &PartitionKeyField::name;
  // The footer of a file that was moved here from another dataset describes other keys.
  if (footer && std::ranges::equal(footer->keys, metadata.footer.keys, {}, kName, kName))
    metadata.footer = *footer;
  return true;
} catch (const CorruptFileError&) {
  return false;
}

}  // namespace

std::optional<DatasetMetadata> ReadDatasetMetadata(const fs::path& root) {
  if (const auto status = StatIfExists(root); status && !S_ISDIR(status->st_mode)) {
    Fail("{} is a file, but a dataset is a directory; on the command line, the dataset comes last",
         root.string());
  }
  std::optional<DatasetMetadata> metadata;
  WalkDataset(root, [&](const fs::path& directory, const DirectoryContents& contents) {
    if (directory == root) {
      const bool has_data = !contents.key_directories.empty() || !contents.data_files.empty();
      for (const std::string& name : contents.foreign_files) {
        if (!has_data && name != "lost+found") RejectAsNonDataset(root, name);
      }
      for (const std::string& name : contents.data_files) {
        if (!IsWriterFileName(name, contents.data_files[0])) RejectAsNonDataset(root, name);
      }
    }
    return std::ranges::none_of(contents.data_files, [&](const std::string& name) {
      metadata = {.file = directory / name};
      for (const KeyDirectory& parsed : ParsePartitionPath(directory.lexically_relative(root))) {
        metadata->footer.keys.push_back({parsed.key});
      }
      return TryReadFileMetadata(metadata->file, *metadata);
    });
  });
  return metadata;
}

void CheckOutsideDataset(std::string_view option_name, const fs::path& directory, const fs::path& dataset) {
  TableFormatDetector detector;
  const fs::path root = ResolveRealPath(dataset);
  detector.RejectTable(root);
  if (directory.empty()) return;
  const fs::path real_directory = ResolveRealPath(directory);
  detector.RejectTable(real_directory);
  if (!IsWithinDirectory(real_directory, root)) return;
  Fail<UsageError>("{} {} is inside the dataset, where readers accept only Parquet files", option_name,
                   directory.string());
}

std::vector<fs::path> PartitionFinder::FindEquivalentDirectories(const fs::path& parent,
                                                                 const std::string& name,
                                                                 const PartitionKeyField& key) {
  const auto [listing, is_new] = aliases_.try_emplace(parent.string());
  if (is_new) {
    for (const std::string& found : ListDirectory(root_ / parent).key_directories) {
      const std::string canonical_name = CanonicalizeDirectoryName(found, key).value_or(found);
      if (canonical_name != found) listing->second.emplace(canonical_name, found);
    }
  }
  std::vector<fs::path> directories;
  if (StatIfExists(root_ / parent / name)) directories.push_back(parent / name);
  for (auto [alias, end] = listing->second.equal_range(name); alias != end; ++alias) {
    directories.push_back(parent / alias->second);
    // As strings the values differ, and the dataset does not record that the key is numeric.
    if (ParseDirectoryName(directories[0].filename().string())->value !=
        ParseDirectoryName(alias->second)->value) {
      Fail("both {} and {} match the partition {}; declare the key as string with [[schema]]",
           (root_ / directories[0]).string(), alias->second, name);
    }
  }
  return directories;
}

PartitionLocation PartitionFinder::FindPartition(const std::string& name) {
  std::vector<fs::path> directories;
  if (StatIfExists(root_)) directories.emplace_back();
  PartitionLocation location{.missing_component_count = directories.empty() ? 1 : 0};
  fs::path directory;
  auto key = keys_.begin();
  for (const fs::path& component : fs::path(name)) {
    std::vector<fs::path> children;
    for (const fs::path& parent : directories)
      children.append_range(FindEquivalentDirectories(parent, component, *key));
    directories = std::move(children);
    directory = directories.empty() ? directory / component : directories[0];
    location.missing_component_count += directories.empty() ? 1 : 0;
    ++key;
  }
  location.directory = directory;
  for (const fs::path& found : directories) {
    const DirectoryContents contents = ListDirectory(root_ / found);
    for (const std::string& file : contents.data_files) location.files.push_back(found / file);
    if (found != directory) location.alias_directories.push_back(found);
    location.has_markers |= !contents.markers.empty();
    location.has_foreign_files |= !contents.foreign_files.empty();
    if (!contents.key_directories.empty()) {
      Fail("{} has a subdirectory for another partition key ({}); replace the whole dataset with [[drop]]",
           (root_ / found).string(), contents.key_directories[0]);
    }
  }
  return location;
}

}  // namespace hivize
