#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/dataset/layout/table_format.h"
#include "core/io/file.h"
#include "core/io/input_file.h"
#include "core/source/source.h"

namespace hivize {

// Expands a command's source arguments to files, in input order.
class InputFiles {
 public:
  // Selects the text files that a directory search finds in addition to Parquet files.
  using TextFilter = bool (*)(const fs::path& file);
  // Decides by the extension of `path`, ignoring a compression suffix.
  static bool IsDelimitedText(const fs::path& path);

  // `arguments` are files, directories, globs or "-". Pipes are copied into `spool_directory`, because a
  // source may be read more than once. A directory search skips `dataset`, a real path. Throws for any other
  // input inside `dataset`, for a URL, for files of a table format, and for a directory or glob that contains
  // both Parquet and text.
  InputFiles(const std::vector<std::string>& arguments, fs::path dataset, fs::path spool_directory,
             TextFilter is_text = IsDelimitedText);

  const std::vector<InputFile>& files() const { return files_; }
  // Changes if any input file changes.
  uint64_t fingerprint() const { return fingerprint_; }
  // Returns notes on the files that were skipped.
  std::vector<std::string> FormatNotes() const;

 private:
  void AddArgument(const std::string& argument);
  void AddGlob(const std::string& pattern);
  void AddPath(const fs::path& path, bool is_named);
  void FindDataFiles(const fs::path& directory, std::vector<std::string>& found);
  void AddFile(const fs::path& path, bool is_named);
  void SpoolPipe(const File& pipe, const std::string& name);
  // Checks the entries of `directory` for table and commit markers, unless it was listed already.
  void CheckMarkers(const fs::path& directory);
  // Records `path`, which is skipped for its hidden name, if it is or contains a data file.
  void RecordHiddenPath(const fs::path& path);
  // Throws if the files from index `first_index` on, which `argument` expanded to, are both Parquet and text.
  void RejectMixedFormats(const std::string& argument, size_t first_index) const;

  fs::path dataset_;
  fs::path spool_directory_;
  TextFilter is_text_;
  std::vector<InputFile> files_;
  std::vector<File> spooled_;
  // By real path: whether an argument named the file itself.
  std::unordered_map<std::string, bool> seen_paths_;
  int64_t duplicate_count_ = 0;
  uint64_t fingerprint_ = 0;
  int64_t ignored_file_count_ = 0;
  std::string first_ignored_path_;
  std::vector<std::string> hidden_data_paths_;
  std::vector<std::string> unsupported_data_paths_;
  TableFormatDetector table_detector_;
  std::unordered_set<std::string> listed_directories_;
};

}  // namespace hivize
