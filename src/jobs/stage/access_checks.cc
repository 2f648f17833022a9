#include "jobs/stage/access_checks.h"

#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "core/base/string_util.h"
#include "core/base/word_matching.h"
#include "hiveql/syntax/shell_escape.h"
#include "jobs/config/read_access_policy.h"

namespace hivize {
namespace {

// Rejects names that sudo would parse as a user id ("#0") or a flag ("-s").
bool IsAccountName(std::string_view name) {
  const auto is_allowed = [](char c) { return IsWordCharacter(c) || c == '-' || c == '.' || c == '@'; };
  return IsWordCharacter(name[0]) && std::ranges::all_of(name, is_allowed);
}

}  // namespace

std::string GetOwnerName() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> buffer{};
  getpwuid_r(geteuid(), &entry, buffer.data(), buffer.size(), &found);
  return found != nullptr ? found->pw_name : std::to_string(geteuid());
}

void CheckStageUser(const std::string& user, const std::string& owner, const ClusterConfig& cluster) {
  if (user.empty()) return;
  if (cluster.is_embedded()) {
    if (user == owner) return;
    Fail<UsageError>("the embedded cluster {} runs everything as {}, not as {}; remove the option user",
                     cluster.name, owner, QuoteValue(user));
  }
  if (!IsAccountName(user)) Fail<UsageError>("invalid user name {}", QuoteValue(user));
  if (EqualsIgnoringCase(user, "root")) Fail<UsageError>("a stage may not run as the user root");
  if (user == owner) return;
  if (!cluster.gateway_node) {
    Fail<UsageError>("{} may not run as {}: the cluster {} has no gateway_node, whose sudoers would allow it",
                     owner, user, cluster.name);
  }
  if (!std::ranges::contains(cluster.gateway_node->sudoers, owner)) {
    Fail<UsageError>("{} may not run as {}: the owner is not among the sudoers of the node {} in ssh.yml",
                     owner, user, cluster.gateway_node->name);
  }
}

void CheckLocalPath(const fs::path& path, const JobContext& job) {
  if (job.runner_key.empty()) return;
  ReadAccessPolicy policy{job.config.file_roots, job.config.secret_paths};
  if (!job.base_directory.empty()) policy.roots.push_back(job.base_directory);
  policy.CheckReadable(path);
}

void CheckTabTarget(const std::string& tab) {
  if (EqualsIgnoringCase(StripTabExtension(TrimWhitespace(tab)), "jobs")) {
    Fail<UsageError>("gsheet.write may not replace a jobs tab; choose another name");
  }
}

void CheckRunnerScript(const std::string& script, const ClusterConfig& cluster, const JobContext& job) {
  if (job.runner_key.empty() || cluster.is_embedded()) return;
  if (const std::optional<std::string> escape = hiveql::FindShellEscape(script)) {
    Fail<UsageError>(
        "a Runner's script may not use {}, which can run programs or access the owner's files on the cluster "
        "{}; the owner can put such a statement among the prepends of hive.yml",
        *escape, cluster.name);
  }
}

}  // namespace hivize
