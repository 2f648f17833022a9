#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "jobs/cluster/remote/command.h"

namespace hivize {

// Accesses the files of a remote cluster by absolute path or URI. Each call starts `hadoop fs` at least once.
class Hdfs {
 public:
  struct Entry {
    std::string path;
    int64_t size_bytes = 0;
    bool is_directory = false;
    bool is_world_executable = false;
  };
  // Returns false to stop reading.
  using OutputCallback = std::function<bool(std::string_view bytes)>;

  explicit Hdfs(const Gateway& gateway) : gateway_(gateway) {}

  // Returns the non-empty data files below `directory`, sorted by path.
  std::vector<Entry> ListDataFiles(const std::string& directory) const;

  // Return shell commands that print the concatenation of `files`, or the decompressed text of `path`.
  std::string BuildCatCommand(const std::vector<Entry>& files) const;
  std::string BuildTextCommand(const std::string& path) const;

  // Runs `command` on the gateway, and passes its output to `on_output`.
  void StreamOutput(const std::string& command, const OutputCallback& on_output) const;

  // Creates the parent directory of `path` if it is missing. Throws if `path` is a directory.
  void CreateParentDirectory(const std::string& path) const;
  // Both replace `path` only after all data has arrived from `pipeline` or from the local file `content`.
  void PutFromPipeline(std::vector<std::string> pipeline, const std::string& path) const;
  void UploadFile(const File& content, const std::string& path) const;

  // Sets the mode of `directory` to 1777, unless another user, such as the server's account, owns it.
  void MakeWorldWritable(const std::string& directory) const;
  // Sets the mode of `directory` to 700. If that is denied, throws unless the directory or its parent already
  // excludes other users.
  void RestrictToOwner(const std::string& directory) const;
  // Gives the directory `target` the group, mode and ACL of `source`, if `source` exists.
  void CopyPermissions(const std::string& source, const std::string& target) const;

 private:
  std::string BuildCommand(const std::vector<std::string>& options,
                           const std::vector<std::string>& paths) const;
  // Returns the output of `command`, or nullopt if a path does not exist. Throws for other failures.
  std::optional<std::string> RunCommand(const std::string& command) const;

  const Gateway& gateway_;
};

}  // namespace hivize
