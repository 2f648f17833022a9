#include "jobs/cluster/remote/hdfs.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <sstream>

#include "core/base/split_string.h"
#include "core/base/string_util.h"

namespace hivize {
namespace {

constexpr const char* kHadoopProgramName = "hadoop fs";

// Returns the `output` of a command on the table directory `directory`, or throws if that was not found.
std::string RequireTableDirectory(std::optional<std::string> output, const std::string& directory) {
  if (output) return *std::move(output);
  Fail("hadoop fs cannot find the table directory {}; check exec_path and namenode in hadoop.yml", directory);
}

// Parses the output of -ls: permissions, replicas, owner, group, size, date, time and path.
std::vector<Hdfs::Entry> ParseHdfsListing(std::string_view listing) {
  std::vector<Hdfs::Entry> entries;
  for (const std::string_view line : SplitString(listing, '\n')) {
    if (line.size() < 10 || line.substr(0, 10).find_first_not_of("-dlrwxstST") != std::string::npos) continue;
    // Owner and group names may contain spaces, so the fields are located relative to the time.
    const size_t colon_index = line.find(':');
    std::istringstream fields{std::string(line.substr(0, colon_index))};
    const std::vector<std::string> words(std::istream_iterator<std::string>{fields}, {});
    if (colon_index == std::string::npos || words.size() < 6)
      Fail("cannot parse the output of hadoop fs -ls: {}", QuoteValue(line));
    entries.push_back({std::string(line.substr(line.find(' ', colon_index) + 1)),
                       std::stoll(words[words.size() - 3]), line[0] == 'd',
                       line[9] == 'x' || line[9] == 't'});
  }
  return entries;
}

struct DirectoryPermissions {
  std::string group;
  bool is_sticky = false;
  // The three entries of the mode, such as "group::r-x", and any extended entries.
  std::vector<std::string> acl_entries;

  bool operator==(const DirectoryPermissions&) const = default;
  bool HasExtendedAcl() const { return acl_entries.size() > 3; }

  // Requires: no extended ACL.
  std::string FormatMode() const {
    int mode = is_sticky ? 1 : 0;
    for (const std::string& entry : acl_entries) {
      for (const char bit : entry.substr(entry.rfind(':') + 1)) mode = mode << 1 | (bit == '-' ? 0 : 1);
    }
    return fmt::format("{:04o}", mode);
  }
};

// Parses the output of -getfacl.
DirectoryPermissions ParseHdfsPermissions(std::string_view output) {
  constexpr std::string_view kGroupPrefix = "# group: ";
  if (!output.contains(kGroupPrefix))
    Fail("cannot parse the output of hadoop fs -getfacl: {}", QuoteValue(output));
  DirectoryPermissions permissions;
  for (const std::string_view line : SplitString(output.substr(output.find(kGroupPrefix)), '\n')) {
    if (line.starts_with(kGroupPrefix)) permissions.group = line.substr(kGroupPrefix.size());
    if (line.starts_with("# flags: ")) permissions.is_sticky = true;
    // A tab precedes the comment "#effective:".
    if (!line.empty() && line[0] != '#')
      permissions.acl_entries.emplace_back(line.substr(0, line.find('\t')));
  }
  return permissions;
}

}  // namespace

std::string Hdfs::BuildCommand(const std::vector<std::string>& options,
                               const std::vector<std::string>& paths) const {
  const ClusterConfig& config = gateway_.config();
  std::vector<std::string> words = {config.hadoop_path, "fs"};
  if (!config.namenode.empty())
    words.insert(words.end(), {"-fs", (config.namenode.contains("://") ? "" : "hdfs://") + config.namenode});
  words.append_range(options);
  for (const std::string& path : paths) {
    if (const size_t index = path.find_first_of("*?[]{}\\\n"); index != std::string::npos) {
      Fail("the path {} contains {}, which hadoop fs interprets as a glob pattern; specify a single file",
           QuoteValue(path), QuoteValue(path.substr(index, 1)));
    }
    words.push_back(path);
  }
  return QuoteShellWords(words);
}

std::optional<std::string> Hdfs::RunCommand(const std::string& command) const {
  RemoteCommand remote(gateway_, kHadoopProgramName);
  remote.Start(command);
  if (remote.WaitForExit()) return std::move(remote.output());
  if (!remote.errors().contains("': No such file or directory")) remote.FailWithErrors();
  return std::nullopt;
}

std::vector<Hdfs::Entry> Hdfs::ListDataFiles(const std::string& directory) const {
  const std::optional<std::string> listing = RunCommand(BuildCommand({"-ls", "-R"}, {directory}));
  const std::string directory_name = fs::path(directory).filename().string() + "/";
  std::vector<Entry> files = ParseHdfsListing(RequireTableDirectory(listing, directory));
  std::erase_if(files, [&](const Entry& entry) {
    const std::string relative_path =
        "/" + entry.path.substr(entry.path.find(directory_name) + directory_name.size());
    return entry.is_directory || entry.size_bytes == 0 || relative_path.contains("/_") ||
           relative_path.contains("/.");
  });
  std::ranges::sort(files, {}, &Entry::path);
  return files;
}

std::string Hdfs::BuildCatCommand(const std::vector<Entry>& files) const {
  std::vector<std::string> paths;
  for (const Entry& file : files) paths.push_back(file.path);
  return paths.empty() ? "true" : BuildCommand({"-cat"}, paths);
}

std::string Hdfs::BuildTextCommand(const std::string& path) const {
  // -text would misdetect a plain file that starts with "SEQ" or "Obj" as a container format.
  for (const char* suffix : {".gz", ".bz2", ".deflate", ".lz4", ".snappy", ".zst"}) {
    if (path.ends_with(suffix)) return BuildCommand({"-text"}, {path});
  }
  return BuildCommand({"-cat"}, {path});
}

void Hdfs::StreamOutput(const std::string& command, const OutputCallback& on_output) const {
  RemoteCommand remote(gateway_, kHadoopProgramName);
  remote.Start(command);
  while (remote.Poll()) {
    if (!remote.output().empty() && !on_output(std::exchange(remote.output(), {}))) return;
  }
  if (!remote.WaitForExit()) remote.FailWithErrors();
}

void Hdfs::CreateParentDirectory(const std::string& path) const {
  const auto existing = ParseHdfsListing(RunCommand(BuildCommand({"-ls", "-d"}, {path})).value_or(""));
  if (!existing.empty() && existing[0].is_directory)
    Fail("the target hdfs:/{} is a directory; specify a file path", path);
  if (existing.empty()) RunCommand(BuildCommand({"-mkdir", "-p"}, {fs::path(path).parent_path()}));
}

void Hdfs::PutFromPipeline(std::vector<std::string> pipeline, const std::string& path) const {
  pipeline.push_back(BuildCommand({"-put", "-f", "-"}, {path}));
  RemoteCommand remote(gateway_, kHadoopProgramName);
  remote.Start(BuildPipeline(pipeline));
  if (!remote.WaitForExit()) remote.FailWithErrors();
}

void Hdfs::UploadFile(const File& content, const std::string& path) const {
  RemoteCommand remote(gateway_, kHadoopProgramName);
  remote.SendFile("upload", content);
  remote.Start(BuildCommand({"-put", "-f", "-"}, {path}) + R"( <"$hivize_dir/upload")");
  if (!remote.WaitForExit()) remote.FailWithErrors();
}

void Hdfs::MakeWorldWritable(const std::string& directory) const {
  RunCommand(BuildCommand({"-chmod", "1777"}, {directory}) + " || :");
}

void Hdfs::RestrictToOwner(const std::string& directory) const {
  const std::string parent = directory.substr(0, directory.rfind('/'));
  const std::optional<std::string> listing =
      RunCommand(BuildCommand({"-chmod", "700"}, {directory}) + " || " +
                 BuildCommand({"-ls", "-d"}, {parent, directory}));

  const std::vector<Entry> entries = ParseHdfsListing(RequireTableDirectory(listing, directory));
  if (entries.empty() || !std::ranges::all_of(entries, &Entry::is_world_executable)) return;
  Fail(
      "every user could read the result in {}, and hadoop fs cannot change its mode; set "
      "hive.server2.enable.doAs=true, or remove other users' permissions from {}",
      directory, parent);
}

void Hdfs::CopyPermissions(const std::string& source, const std::string& target) const {
  const std::string target_acl =
      RequireTableDirectory(RunCommand(BuildCommand({"-getfacl"}, {target})), target);
  const std::optional<std::string> source_acl = RunCommand(BuildCommand({"-getfacl"}, {source}));
  if (!source_acl) return;
  const DirectoryPermissions required = ParseHdfsPermissions(*source_acl);
  const DirectoryPermissions current = ParseHdfsPermissions(target_acl);
  if (required == current) return;
  if (required.group != current.group) RunCommand(BuildCommand({"-chgrp", required.group}, {target}));
  // File systems without ACLs reject -setfacl.
  if (required.HasExtendedAcl() || current.HasExtendedAcl()) {
    if (required.is_sticky) RunCommand(BuildCommand({"-chmod", "+t"}, {target}));
    const std::string acl = fmt::to_string(fmt::join(required.acl_entries, ","));
    RunCommand(BuildCommand({"-setfacl", "--set", acl}, {target}));
  } else {
    RunCommand(BuildCommand({"-chmod", required.FormatMode()}, {target}));
  }
}

}  // namespace hivize
