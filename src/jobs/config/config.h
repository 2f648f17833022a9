#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"

namespace hivize {

struct SshHost {
  std::string name;
  fs::path key;  // If `key`, `port` or `user` is unset, ssh uses its default.
  int port = 0;
  std::string user;
};

struct SshNode {
  std::string name;
  std::vector<std::string> sudoers;
  SshHost host;
  std::optional<SshHost> gateway;  // A jump host.
};

// One cluster's entries in hive.yml, hadoop.yml and ssh.yml.
struct ClusterConfig {
  std::string name;
  int max_slots = 5;
  std::string output_db = "mobilize";

  fs::path warehouse;  // Absolute. Set only for an embedded cluster, which ignores the members below.

  std::string exec_path;  // Empty if the cluster is only in hadoop.yml, and so has files but no tables.
  std::vector<std::string> exec_args;
  std::vector<std::string> prepends;  // Complete statements that precede each script.
  std::string hadoop_path;
  std::string namenode;  // "NAME:PORT", or empty for the client's default.
  std::optional<SshNode> gateway_node;
  std::string config_error;  // If set, the reason why this cluster is unusable. Other clusters still work.

  bool is_embedded() const { return !warehouse.empty(); }
};

struct GoogleConfig {
  int64_t max_cells = 1'000'000;
  fs::path credentials;
  std::string sheets_url = "https://sheets.googleapis.com";
  std::string drive_url = "https://www.googleapis.com";
  std::string token_url;  // If empty, the URL in the credentials is used.
};

struct Config {
  bool has_files = false;
  fs::path state_directory;             // Holds locks, job state and saved logs. Created on demand.
  std::vector<ClusterConfig> clusters;  // At least one. The first is the default.
  int64_t read_limit = 1'000'000'000;
  GoogleConfig google;
  int runner_read_freq = 300;
  std::vector<fs::path> file_roots;    // Real paths.
  std::vector<fs::path> secret_paths;  // Real paths that no Runner may read.

  // Returns the cluster `name`, or the default one if `name` is empty. Throws UsageError if it is unknown.
  const ClusterConfig& GetCluster(std::string_view name) const;
};

// Returns the directory that LoadConfig reads: `directory_option`, HIVIZE_CONFIG or `home`/config, or its
// subdirectory `mobilize` if the files are there. The directory may not exist.
fs::path GetConfigDirectory(const fs::path& directory_option, const fs::path& home);

// Loads the configuration. `directory` and `environment` may be empty, which selects the defaults. If there
// are configuration files, the warehouse, the state directory and all relative paths are resolved against the
// parent of their directory, and otherwise against `home`. Throws if an explicit directory has no files, or
// if no file defines a non-default environment.
Config LoadConfig(const fs::path& directory, const std::string& environment, const fs::path& home);

}  // namespace hivize
