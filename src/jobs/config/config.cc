#include "jobs/config/config.h"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "core/base/string_util.h"
#include "core/base/word_matching.h"
#include "core/io/file.h"
#include "core/io/url.h"
#include "jobs/config/setting.h"

namespace hivize {
namespace {

struct ConfigFileKeys {
  std::string name;
  std::vector<std::string> known_keys;
  std::vector<std::string> ignored_keys;  // Mobilize's keys for features that hivize lacks.
};

constexpr std::string_view kDefaultEnvironment = "development";

const std::vector<ConfigFileKeys> kConfigFiles = {
    {"hive", {"clusters", "prepends"}},
    {"hadoop", {"clusters", "read_limit"}, {"output_cluster", "output_dir"}},
    {"ssh", {"nodes"}, {"tmp_file_dir"}},
    {"gsheet", {"max_cells", "credentials", "sheets_url", "drive_url", "token_url"}},
    {"jobtracker",
     {"runner_read_freq", "file_roots", "state_folder"},
     {"cycle_freq", "notification_freq", "requestor_refresh_freq", "max_run_time", "extensions", "admins"}},
};

std::string GetVariable(const char* name, std::string_view default_value = {}) {
  const char* value = std::getenv(name);
  return std::string(value != nullptr && *value != 0 ? value : default_value);
}

bool HasConfigFile(const fs::path& directory, const std::string& name) {
  return fs::exists(fs::symlink_status(directory / (name + ".yml"))) ||
         fs::exists(directory / (name + ".yaml"));
}

bool HasConfigFiles(const fs::path& directory) {
  return std::ranges::any_of(kConfigFiles,
                             [&](const ConfigFileKeys& keys) { return HasConfigFile(directory, keys.name); });
}

// Returns the directory named by `directory_option` or HIVIZE_CONFIG, or an empty path if neither is set.
fs::path GetExplicitDirectory(const fs::path& directory_option) {
  const fs::path directory =
      directory_option.empty() ? GetVariable("HIVIZE_CONFIG") : directory_option.string();
  RejectUrl(directory);
  return directory.empty() ? directory : (fs::absolute(directory) / "").lexically_normal().parent_path();
}

// Returns whether `name` is safe to use as a path component.
bool IsPlainName(std::string_view name) {
  return !name.empty() && name[0] != '.' &&
         std::ranges::all_of(name, [](char c) { return IsWordCharacter(c) || c == '-' || c == '.'; });
}

// Expands the shorthand "a.b=c" to "SET a.b=c", and strips a trailing semicolon.
std::string ToPrependStatement(std::string_view prepend) {
  prepend = TrimWhitespace(prepend);
  if (prepend.ends_with(';')) prepend.remove_suffix(1);
  const bool is_setting =
      prepend.contains('=') && !TrimWhitespace(prepend.substr(0, prepend.find('='))).contains(' ');
  return fmt::format("{}{}", is_setting ? "SET " : "", prepend);
}

class ConfigReader {
 public:
  ConfigReader(const fs::path& directory, std::string environment, const fs::path& home)
      : environment_(std::move(environment)) {
    for (const ConfigFileKeys& keys : kConfigFiles) LoadFile(directory, keys);
    if (!has_environment_ && first_file_) RejectMissingEnvironment(first_file_);
    if (!has_environment_ && environment_ != kDefaultEnvironment) {
      Fail(
          "no configuration file in {} defines the environment {} ([[env]], HIVIZE_ENV); define it in "
          "hive.yml, or name another directory with [[config]]",
          directory.string(), QuoteValue(environment_));
    }
    // Mobilize keeps its files in config/mobilize/, and resolves paths against the parent of config/.
    const fs::path parent = directory.parent_path();
    const bool is_nested = directory.filename() == "mobilize" && parent.filename() == "config";
    base_directory_ = !config_.has_files ? home : is_nested ? parent.parent_path() : parent;
    if (!IsWithinDirectory(home, ResolveRealPath(directory))) AddSecretPath(directory);
  }

  Config Read() && {
    for (const Setting& node : sections_["ssh"]["nodes"].GetEntries()) nodes_[node.key()] = ReadNode(node);
    for (const Setting& cluster : sections_["hive"]["clusters"].GetEntries()) AddHiveCluster(cluster);
    if (config_.clusters.empty())
      config_.clusters.emplace_back("local").warehouse = ResolveRealPath(base_directory_ / "warehouse");
    for (const Setting& cluster : sections_["hadoop"]["clusters"].GetEntries()) AddHadoopCluster(cluster);
    config_.read_limit =
        sections_["hadoop"]["read_limit"].GetPositiveInteger(config_.read_limit, 1'000'000'000'000'000);
    ReadGoogle(sections_["gsheet"]);
    ReadJobTracker(sections_["jobtracker"]);
    return std::move(config_);
  }

 private:
  void LoadFile(const fs::path& directory, const ConfigFileKeys& keys) {
    const fs::path path = directory / (keys.name + ".yml");
    if (!fs::exists(path) && fs::exists(directory / (keys.name + ".yaml")))
      Fail("the extension must be .yml; rename {0}/{1}.yaml to {1}.yml", directory.string(), keys.name);
    if (!fs::exists(fs::symlink_status(path))) return;
    config_.has_files = true;
    AddSecretPath(path);
    const Setting file = Setting::Load(path);
    const std::vector<std::string> environments = file.GetKeys();
    for (const Setting& entry : file.GetEntries()) {
      if (!std::ranges::contains(keys.known_keys, entry.key())) continue;
      entry.Reject(fmt::format("belongs under the name of an environment, such as `{}:`", environment_));
    }
    if (!first_file_) first_file_ = file;
    if (std::ranges::contains(environments, environment_)) {
      has_environment_ = true;
    } else if (file && (keys.name == "hive" || FindClosestMatch(environment_, environments))) {
      // Falling back to the defaults would write to the wrong warehouse, or hide a typo.
      RejectMissingEnvironment(file);
    }
    file[environment_].CheckKeys(keys.known_keys, keys.ignored_keys);
    sections_[keys.name] = file[environment_];
  }

  [[noreturn]] void RejectMissingEnvironment(const Setting& file) const {
    file.Reject(FormatMessage("has no environment {} ([[env]], HIVIZE_ENV); {}", QuoteValue(environment_),
                              FormatSuggestion(environment_, file.GetKeys())));
  }

  fs::path ResolvePath(const Setting& setting) const {
    const std::string text = setting.GetString();
    if (text.empty()) setting.Reject("must be a non-empty path");
    RejectUrl(text);
    if (text.starts_with("~/")) return (fs::path(GetVariable("HOME")) / text.substr(2)).lexically_normal();
    return (base_directory_ / text).lexically_normal();
  }

  // Denies Runners access to `path`, and returns `path`.
  fs::path AddSecretPath(const fs::path& path) {
    config_.secret_paths.push_back(ResolveRealPath(path));
    return path;
  }

  SshHost ReadHost(const Setting& host) {
    host.CheckKeys({"name", "key", "port", "user"});
    if (host["name"].GetString().empty()) host.Reject("requires the key 'name'");
    return {host["name"].GetString(), host["key"] ? AddSecretPath(ResolvePath(host["key"])) : "",
            static_cast<int>(host["port"].GetPositiveInteger(0, 65535)), host["user"].GetString()};
  }

  SshNode ReadNode(const Setting& node) {
    node.CheckKeys({"sudoers", "host", "gateway"}, {"su_all_users"});
    if (!node["host"]) node.Reject("requires the key 'host'");
    SshNode result{node.key(), node["sudoers"].GetStrings(), ReadHost(node["host"])};
    if (node["gateway"]) result.gateway = ReadHost(node["gateway"]);
    return result;
  }

  ClusterConfig& AddCluster(const Setting& entry) {
    if (!IsPlainName(entry.key())) entry.Reject("is not a valid cluster name; use letters, digits, _ and -");
    return config_.clusters.emplace_back(entry.key());
  }

  // Resolves a local relative path. A bare name is looked up in PATH, and a remote path on the gateway node.
  std::string ResolveProgram(const Setting& program, const std::string& cluster) {
    const std::string text = program.GetString();
    const bool is_local = !sections_["hadoop"]["clusters"][cluster]["gateway_node"];
    return is_local && text.contains('/') ? ResolvePath(program).string() : text;
  }

  void AddHiveCluster(const Setting& entry) {
    entry.CheckKeys({"max_slots", "output_db", "exec_path", "exec_args", "warehouse"});
    ClusterConfig& cluster = AddCluster(entry);
    cluster.max_slots = static_cast<int>(entry["max_slots"].GetPositiveInteger(cluster.max_slots, 10'000));
    cluster.output_db = ToLowercase(entry["output_db"].GetString(cluster.output_db));
    if (!IsWord(cluster.output_db)) entry["output_db"].Reject("must contain only letters, digits and _");
    cluster.exec_path = ResolveProgram(entry["exec_path"], cluster.name);
    if (cluster.exec_path.empty() == !entry["warehouse"]) {
      entry.Reject("requires either exec_path (a remote cluster) or warehouse (an embedded one), not both");
    }
    if (entry["warehouse"]) {
      if (entry["exec_args"]) entry["exec_args"].Reject("is valid only with exec_path, not with warehouse");
      cluster.warehouse = ResolveRealPath(ResolvePath(entry["warehouse"]));
      return;
    }
    cluster.exec_args = entry["exec_args"].GetStrings();
    cluster.hadoop_path = "hadoop";
    for (const std::string& prepend : sections_["hive"]["prepends"].GetStrings()) {
      cluster.prepends.push_back(ToPrependStatement(prepend));
    }
  }

  void AddHadoopCluster(const Setting& entry) {
    entry.CheckKeys({"exec_path", "gateway_node", "namenode"});
    const auto existing = std::ranges::find(config_.clusters, entry.key(), &ClusterConfig::name);
    ClusterConfig& cluster = existing == config_.clusters.end() ? AddCluster(entry) : *existing;
    if (cluster.is_embedded()) entry.Reject("is an embedded cluster; remove it from this file");
    cluster.hadoop_path = entry["exec_path"] ? ResolveProgram(entry["exec_path"], cluster.name) : "hadoop";
    if (const Setting& namenode = entry["namenode"]) {
      namenode.CheckKeys({"name", "port"});
      cluster.namenode = namenode["name"].GetString();
      if (cluster.namenode.empty()) namenode.Reject("requires the key 'name'");
      if (namenode["port"])
        cluster.namenode += fmt::format(":{}", namenode["port"].GetPositiveInteger(0, 65535));
    }
    const Setting& gateway = entry["gateway_node"];
    if (!gateway) return;
    if (const auto node = nodes_.find(gateway.GetString()); node != nodes_.end()) {
      cluster.gateway_node = node->second;
    } else {
      cluster.config_error = fmt::format(
          "{} {} is not a node in ssh.yml; {}", gateway.FormatLocation(), QuoteValue(gateway.GetString()),
          FormatSuggestion(gateway.GetString(), sections_["ssh"]["nodes"].GetKeys()));
    }
  }

  void ReadGoogle(const Setting& section) {
    GoogleConfig& google = config_.google;
    google.max_cells = section["max_cells"].GetPositiveInteger(google.max_cells);
    const std::string default_credentials = GetVariable("GOOGLE_APPLICATION_CREDENTIALS");
    if (!default_credentials.empty()) google.credentials = AddSecretPath(fs::absolute(default_credentials));
    if (section["credentials"]) google.credentials = AddSecretPath(ResolvePath(section["credentials"]));
    for (const auto& [key, url] :
         {std::pair("sheets_url", &google.sheets_url), std::pair("drive_url", &google.drive_url),
          std::pair("token_url", &google.token_url)}) {
      *url = section[key].GetString(*url);
      if (url->ends_with('/')) url->pop_back();
    }
  }

  void ReadJobTracker(const Setting& section) {
    config_.runner_read_freq =
        static_cast<int>(section["runner_read_freq"].GetPositiveInteger(config_.runner_read_freq));
    for (const Setting& root : section["file_roots"].GetItems()) {
      config_.file_roots.push_back(ResolveRealPath(ResolvePath(root)));
    }
    const fs::path state =
        section["state_folder"] ? ResolvePath(section["state_folder"]) : base_directory_ / ".hivize";
    config_.state_directory = ResolveRealPath(AddSecretPath(state) / environment_);
  }

  std::string environment_;
  fs::path base_directory_;                  // The base of relative paths.
  std::map<std::string, Setting> sections_;  // Each file's section for the environment.
  Setting first_file_;
  bool has_environment_ = false;
  std::map<std::string, SshNode> nodes_;
  Config config_;
};

}  // namespace

fs::path GetConfigDirectory(const fs::path& directory_option, const fs::path& home) {
  fs::path directory = GetExplicitDirectory(directory_option);
  if (directory.empty()) directory = home / "config";
  fs::path mobilize_directory = directory / "mobilize";
  if (HasConfigFile(directory, "hive") || !HasConfigFiles(mobilize_directory)) return directory;
  if (HasConfigFiles(directory)) {
    Fail("both {} and {} contain configuration files; move them into one directory", directory.string(),
         mobilize_directory.string());
  }
  return mobilize_directory;
}

Config LoadConfig(const fs::path& directory, const std::string& environment, const fs::path& home) {
  const std::string name = environment.empty() ? GetVariable("HIVIZE_ENV", kDefaultEnvironment) : environment;
  if (!IsPlainName(name))
    Fail<UsageError>("invalid environment name {}; use letters, digits, _ and -", QuoteValue(name));
  const fs::path real_home = ResolveRealPath(home.empty() ? "." : home);
  const fs::path config_directory = GetConfigDirectory(directory, real_home);
  if (!GetExplicitDirectory(directory).empty() && !HasConfigFiles(config_directory)) {
    Fail("the configuration {} ([[config]], HIVIZE_CONFIG) {}; `hivize setup` creates one",
         config_directory.string(),
         fs::is_directory(config_directory) ? "contains no configuration file, such as hive.yml"
                                            : "is not a directory");
  }
  return ConfigReader(config_directory, name, real_home).Read();
}

const ClusterConfig& Config::GetCluster(std::string_view name) const {
  const auto found =
      name.empty() ? clusters.begin() : std::ranges::find(clusters, name, &ClusterConfig::name);
  if (found != clusters.end()) return *found;
  std::vector<std::string> names;
  for (const ClusterConfig& cluster : clusters) names.push_back(cluster.name);
  Fail<UsageError>("unknown cluster {}; {}", QuoteValue(name), FormatSuggestion(name, names));
}

}  // namespace hivize
