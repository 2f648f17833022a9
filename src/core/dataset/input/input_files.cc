#include "core/dataset/input/input_files.h"

#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "core/base/bytes.h"
#include "core/base/string_util.h"
#include "core/dataset/input/file_version.h"
#include "core/dataset/layout/directory_listing.h"
#include "core/dataset/layout/partition_name.h"
#include "core/io/url.h"

namespace hivize {
namespace {

// Readers skip names that start with . or _, but another writer's partition key may start with an underscore.
bool IsHiddenName(const std::string& name) {
  return name[0] == '.' || (name[0] == '_' && !ParseDirectoryName(name));
}

bool HasExtension(const fs::path& path, const std::set<std::string>& extensions) {
  return extensions.contains(ToLowercase(path.extension().string()));
}

// Removes a compression suffix, such as .gz.
fs::path StripCompressionSuffix(const fs::path& path) {
  return HasExtension(path, {".gz", ".zst", ".zstd", ".bz2", ".lz4", ".xz", ".zip"}) ? path.stem() : path;
}

// Whether the name is that of a tabular file, in a supported format or not.
bool HasDataExtension(const fs::path& path) {
  static const std::set<std::string> extensions = {".parquet", ".parq",    ".orc",  ".avro",
                                                   ".arrow",   ".feather", ".json", ".jsonl",
                                                   ".ndjson",  ".xlsx",    ".xls",  ".ods"};
  return InputFiles::IsDelimitedText(path) || HasExtension(StripCompressionSuffix(path), extensions);
}

// Expands `pattern` like the shell, with `**` for any depth of directories.
void ExpandGlob(const std::string& pattern, std::set<std::string>& matches) {
  const size_t stars = pattern.find("**");
  glob_t found{};
  const std::string before = stars == std::string::npos ? pattern : pattern.substr(0, stars) + "*/";
  glob(before.c_str(), GLOB_NOSORT | GLOB_BRACE, nullptr, &found);
  const std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  if (stars == std::string::npos) return matches.insert(paths.begin(), paths.end());

  const std::string after = pattern.substr(stars + 2);
  ExpandGlob(pattern.substr(0, stars) + (after.starts_with('/') ? after.substr(1) : "*" + after), matches);
  if (!paths.empty() && !after.empty()) ExpandGlob(before + "**" + after, matches);
}

// Whether a wildcard has matched something that readers skip, such as a file in _temporary/.
bool MatchesHiddenName(const fs::path& match, const std::string& pattern) {
  return std::ranges::any_of(match, [&](const fs::path& name) {
    return !name.empty() && IsHiddenName(name) && std::ranges::count(fs::path(pattern), name) == 0 &&
           !(name == match.filename() && IsHiddenName(fs::path(pattern).filename()));
  });
}

// The first note, to append to an error message.
std::string FormatNoteSuffix(const std::vector<std::string>& notes) {
  return notes.empty() ? "" : "; " + notes[0];
}

}  // namespace

bool InputFiles::IsDelimitedText(const fs::path& path) {
  return HasExtension(StripCompressionSuffix(path), {".csv", ".tsv", ".tab", ".psv"});
}

InputFiles::InputFiles(const std::vector<std::string>& arguments, fs::path dataset, fs::path spool_directory,
                       TextFilter is_text)
    : dataset_(std::move(dataset)), spool_directory_(std::move(spool_directory)), is_text_(is_text) {
  if (arguments.empty()) Fail<UsageError>("no source is given");
  for (const std::string& argument : arguments) AddArgument(argument);
  if (files_.empty()) Fail("{} contains no data files", arguments[0]);
}

void InputFiles::AddArgument(const std::string& argument) {
  if (argument == "-") return SpoolPipe(File::OpenStandardInput(), "standard input");
  RejectUrl(argument);
  if (StatIfExists(argument)) {
    // The shell's expansion of DIRECTORY/* includes markers.
    if (IsMarker(fs::path(argument).filename().string()))
      return CheckMarkers(fs::path(argument).parent_path());
    AddPath(argument, /*is_named=*/true);
  } else if (argument.find_first_of("*?[{") != std::string::npos) {
    AddGlob(argument);
  } else {
    Fail("{}: no such file or directory", argument);
  }
}

void InputFiles::AddGlob(const std::string& pattern) {
  const size_t first_index = files_.size();
  const size_t previous_match_count = files_.size() + duplicate_count_;
  std::set<std::string> matches;
  ExpandGlob(pattern, matches);
  for (const std::string& match : matches) {
    if (IsWithinDirectory(ResolveRealPath(match), dataset_)) continue;
    MatchesHiddenName(match, pattern) ? RecordHiddenPath(match) : AddPath(match, /*is_named=*/false);
  }
  if (files_.size() + duplicate_count_ == previous_match_count)
    Fail("no data file matches {}{}", pattern, FormatNoteSuffix(FormatNotes()));
  // Braces, as in *.{csv,parquet}, list the formats explicitly.
  if (!pattern.contains('{')) RejectMixedFormats(pattern, first_index);
}

void InputFiles::AddPath(const fs::path& path, bool is_named) {
  if (!fs::is_directory(path)) return AddFile(path, is_named);
  if (IsWithinDirectory(ResolveRealPath(path), dataset_)) return AddFile(path, is_named);  // Throws.
  table_detector_.RejectTable(ResolveRealPath(path));
  std::vector<std::string> found;
  FindDataFiles(path, found);
  // The directory may be a missing mount, whose rows `drop` would then delete from the dataset.
  if (found.empty()) Fail("{} contains no data files{}", path.string(), FormatNoteSuffix(FormatNotes()));
  std::ranges::sort(found);
  const size_t first_index = files_.size();
  for (const std::string& file : found) AddFile(file, /*is_named=*/false);
  RejectMixedFormats(path, first_index);
}

void InputFiles::FindDataFiles(const fs::path& directory, std::vector<std::string>& found) {
  ThrowIfCancelled();
  CheckMarkers(directory);
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    const fs::path& path = entry.path();
    if (IsHiddenName(path.filename())) {
      RecordHiddenPath(path);
    } else if (entry.is_directory()) {
      // A symbolic link may point to an ancestor.
      if (ResolveRealPath(path) != dataset_ &&
          !IsWithinDirectory(ResolveRealPath(directory), ResolveRealPath(path)))
        FindDataFiles(path, found);
    } else if (IsParquetFile(path) || is_text_(path)) {
      found.push_back(path);
    } else if (HasDataExtension(path)) {
      unsupported_data_paths_.push_back(path);
    } else if (ignored_file_count_++ == 0) {
      first_ignored_path_ = path;
    }
  }
}

void InputFiles::AddFile(const fs::path& path, bool is_named) {
  const auto status = StatIfExists(path);
  if (!status) Fail("{}: no such file", path.string());
  if (!S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode)) return SpoolPipe(File(path, O_RDONLY), path);
  const fs::path real = ResolveRealPath(path);
  if (IsWithinDirectory(real, dataset_)) {
    Fail("the input {} is inside the dataset {}, where it could be replaced; write to another directory",
         path.string(), dataset_.string());
  }
  table_detector_.RejectTable(real.parent_path());
  // Databricks puts the transaction ID in its file names. Any other named file needs no directory listing.
  if (!is_named || real.filename().native().contains("-tid-")) CheckMarkers(path.parent_path());
  // A link or overlapping arguments can reach a file twice. Only a file that is named twice is read twice.
  if (const auto [earlier, is_new] = seen_paths_.emplace(real, is_named);
      !is_new && !(is_named && earlier->second)) {
    ++duplicate_count_;
    return;
  }
  files_.push_back({path, path.string()});
  fingerprint_ =
      ComputeStableHash(std::to_string(InputVersions({files_.back()}).ComputeFingerprint()), fingerprint_);
}

void InputFiles::SpoolPipe(const File& pipe, const std::string& name) {
  const File& copy = spooled_.emplace_back(File::CreateTemporary(spool_directory_));
  std::vector<uint8_t> block(kMiB);
  int64_t size = 0;
  while (true) {
    // Poll, so that an idle pipe does not delay an interrupt.
    pollfd readable = {.fd = pipe.descriptor(), .events = POLLIN};
    const bool is_ready = poll(&readable, 1, /*timeout=*/100) > 0;
    ThrowIfCancelled();
    if (!is_ready) continue;
    const int64_t count = pipe.Read(block);
    if (count == 0) break;
    copy.WriteAt(size, std::span(block).first(count));
    fingerprint_ = ComputeStableHash(AsStringView(block.data(), count), fingerprint_);
    size += count;
  }
  files_.push_back({GetDescriptorPath(copy.descriptor()), name});
}

void InputFiles::CheckMarkers(const fs::path& directory) {
  if (!listed_directories_.insert(directory).second) return;
  std::vector<std::string> marker_names;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory / ".", unreadable)) {
    std::string name = entry.path().filename();
    RejectTableMarker(directory / name);
    if (IsMarker(name)) marker_names.push_back(std::move(name));
  }
  RejectUncommittedFiles(directory, marker_names);
}

void InputFiles::RecordHiddenPath(const fs::path& path) {
  // Bounds the search of directories such as .git and .snapshots.
  constexpr int kMaxEntryCount = 100;
  // macOS stores extended attributes in ._NAME.
  const auto is_auxiliary = [](const fs::path& name) {
    return IsMarker(name.native()) || name.native().starts_with("._");
  };
  if (std::ranges::any_of(path, is_auxiliary)) return;
  std::error_code error;
  bool has_data = HasDataExtension(path);
  try {
    has_data = has_data || (fs::is_regular_file(path, error) && (IsParquetFile(path) || is_text_(path)));
  } catch (const Error&) {
    ThrowIfCancelled();  // An unreadable or incomplete file that is not an input must not fail the run.
  }
  fs::recursive_directory_iterator entry(path, error);
  for (int i = 0; !has_data && i < kMaxEntryCount && entry != fs::end(entry); ++i, entry.increment(error)) {
    has_data = HasDataExtension(entry->path());
  }
  if (has_data) hidden_data_paths_.push_back(path);
}

void InputFiles::RejectMixedFormats(const std::string& argument, size_t first_index) const {
  const auto files = std::span(files_).subspan(first_index);
  // With another filter the caller rejects a mix, also across arguments.
  if (files.size() < 2 || is_text_ != IsDelimitedText) return;
  const bool is_parquet = IsParquetFile(files[0].path);
  for (const InputFile& file : files) {
    if (IsParquetFile(file.path) == is_parquet) continue;
    Fail(
        "{} mixes formats: it contains both Parquet and text ({} and {}); select one format with a glob such "
        "as 'DIRECTORY/**/*.parquet', or pass each format as a separate source",
        argument, files[0].name, file.name);
  }
}

std::vector<std::string> InputFiles::FormatNotes() const {
  std::vector<std::string> notes;
  const auto add_path_note = [&](std::vector<std::string> paths, std::string_view reason) {
    std::ranges::sort(paths);
    if (!paths.empty()) notes.push_back(fmt::format("skipped {}: {}", FormatNameList(paths), reason));
  };
  add_path_note(hidden_data_paths_, "names that start with _ or . are read only if passed as a source");
  add_path_note(unsupported_data_paths_, "not in a format that this command reads from a directory");
  if (ignored_file_count_ > 0) {
    notes.push_back(
        fmt::format("skipped {} that did not look like data, such as {}; pass a file as a source to read it",
                    FormatCount(ignored_file_count_, "file", "files"), first_ignored_path_));
  }
  if (duplicate_count_ > 0)
    notes.push_back(fmt::format("skipped {} of files that were read already",
                                FormatCount(duplicate_count_, "duplicate", "duplicates")));
  return notes;
}

}  // namespace hivize
