#include "core/dataset/layout/directory_listing.h"

#include <algorithm>

#include "core/base/string_util.h"
#include "core/dataset/layout/partition_name.h"
#include "core/dataset/layout/table_format.h"
#include "core/format/parquet/reader/parquet_reader.h"

namespace hivize {

bool IsMarker(std::string_view name) {
  return std::ranges::contains(kSummaryFiles, name) || name == "_SUCCESS" || name == "_temporary" ||
         name == ".DS_Store" || name.starts_with("_started_") || name.starts_with("_committed_") ||
         name.starts_with(kProbePrefix) ||
         (name.starts_with('.') && (name.ends_with(".crc") || name.ends_with(".hivize")));
}

bool IsParquetFile(const fs::path& path) {
  const std::string extension = ToLowercase(path.extension().string());
  return extension == ".parquet" || extension == ".parq" || HasParquetMagic(path);
}

DirectoryContents ListDirectory(const fs::path& directory) {
  DirectoryContents contents;
  std::error_code error;
  const fs::directory_iterator entries(directory, error);
  if (error == std::errc::no_such_file_or_directory) return contents;
  if (error) Fail("cannot list {}: {}", directory.string(), error.message());
  for (const fs::directory_entry& entry : entries) {
    RejectTableMarker(entry.path());
    std::string name = entry.path().filename();
    const bool is_hidden = name[0] == '.' || name[0] == '_';
    auto* list = &contents.foreign_files;
    if (IsMarker(name)) {
      list = &contents.markers;
    } else if (entry.is_directory(error) && ParseDirectoryName(name)) {
      list = &contents.key_directories;
    } else if (!is_hidden && entry.is_regular_file(error) && IsParquetFile(entry.path())) {
      list = &contents.data_files;
    }
    list->push_back(std::move(name));
  }
  for (auto* list :
       {&contents.key_directories, &contents.data_files, &contents.markers, &contents.foreign_files}) {
    std::ranges::sort(*list);
  }
  RejectUncommittedFiles(directory, contents.markers);
  return contents;
}

bool WalkDataset(const fs::path& root, const DirectoryVisitor& visit) {
  ThrowIfCancelled();
  const DirectoryContents contents = ListDirectory(root);
  const auto walk_child = [&](const std::string& name) { return WalkDataset(root / name, visit); };
  return visit(root, contents) && std::ranges::all_of(contents.key_directories, walk_child);
}

int64_t CheckDatasetIsRemovable(const fs::path& root) {
  int64_t partition_count = 0;
  WalkDataset(root, [&](const fs::path& directory, const DirectoryContents& contents) {
    if (!contents.foreign_files.empty()) {
      Fail("{} is not part of the dataset, and replacing its directory would delete it; move it away first",
           (directory / contents.foreign_files[0]).string());
    }
    partition_count += contents.data_files.empty() ? 0 : 1;
    return true;
  });
  return partition_count;
}

}  // namespace hivize
