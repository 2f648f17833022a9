#include "jobs/runner/runner_identity.h"

#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include "core/base/percent_encoding.h"
#include "core/base/random_name.h"
#include "core/io/file.h"
#include "core/io/sqlite.h"

namespace hivize {
namespace {

constexpr const char* kMarkerName = ".hivize-runner.json";
constexpr const char* kIndexName = "runners.sqlite";
constexpr int kIndexFormat = 1;
constexpr const char* kIndexSchema =
    "CREATE TABLE runners (id TEXT PRIMARY KEY, path TEXT, state_key TEXT UNIQUE)";

std::string GenerateRunnerId() { return GenerateRandomName(24); }

// The Runner's editors can write this file, so its content is only used to look up the owner's indexes.
struct RunnerMarker {
  std::vector<std::string> ids;  // Of the Runners that this one was copied from, and last its own.
  std::vector<std::string> state_directories;  // Each one that has been used.

  bool operator==(const RunnerMarker&) const = default;
};

// Returns an empty marker if the file is missing or malformed.
RunnerMarker ReadMarker(const fs::path& runner_directory) try {
  std::error_code error;
  if (!fs::is_regular_file(fs::symlink_status(runner_directory / kMarkerName, error))) return {};
  const auto content = nlohmann::json::parse(ReadWholeFile(runner_directory / kMarkerName));
  return {content.at("ids"), content.at("state_directories")};
} catch (const nlohmann::json::exception&) {
  return {};
}

void WriteMarker(const fs::path& runner_directory, const RunnerMarker& marker) {
  // A read-only Runner is identified by its path.
  if (access(runner_directory.c_str(), W_OK) != 0) return;
  const nlohmann::json content = {{"ids", marker.ids}, {"state_directories", marker.state_directories}};
  WriteFileDurably(runner_directory / kMarkerName, content.dump() + '\n', "." + GenerateRunnerId());
}

struct RunnerIndexEntry {
  std::string id;
  fs::path path;
  std::string state_key;

  bool HasMoved() const {
    const RunnerMarker marker = ReadMarker(path);
    // After a move, the old path may be a link to the new one.
    return marker.ids.empty() || marker.ids.back() != id || ResolveRealPath(path) != path;
  }
};

// Returns the most recently written entry that has `value` in `column`.
std::optional<RunnerIndexEntry> FindRunnerEntry(const Sqlite& index, std::string_view column,
                                                const std::string& value) {
  const std::vector<Sqlite::Row> rows = index.RunStatement(
      fmt::format("SELECT id, path, state_key FROM runners WHERE {} = ? ORDER BY rowid DESC", column),
      {value});
  if (rows.empty()) return std::nullopt;
  return RunnerIndexEntry{rows[0][0], rows[0][1], rows[0][2]};
}

// Finds the state that a moved Runner left in another state directory of the same environment.
std::optional<StateLocation> FindStateBeforeMove(const RunnerMarker& marker,
                                                 const fs::path& state_directory) {
  if (marker.ids.empty()) return std::nullopt;
  for (const fs::path directory : marker.state_directories | std::views::reverse) {
    struct stat status{};
    if (directory == state_directory || directory.filename() != state_directory.filename() ||
        stat((directory / kIndexName).c_str(), &status) != 0 || status.st_uid != geteuid()) {
      continue;
    }
    const auto entry =
        FindRunnerEntry(Sqlite(directory / kIndexName, kIndexFormat, kIndexSchema), "id", marker.ids.back());
    // Without a move, one Runner is being used with two configurations, and each has its own state.
    if (entry && entry->HasMoved()) return StateLocation{directory, entry->state_key};
  }
  return std::nullopt;
}

struct RunnerIdentity {
  RunnerMarker marker;
  std::string state_key;
  std::optional<StateLocation> inherited_state;  // To be copied to `state_key`.
};

RunnerIdentity IdentifyRunner(const Sqlite& index, const fs::path& path, RunnerMarker marker,
                              const fs::path& state_directory) {
  const auto same_id = marker.ids.empty() ? std::nullopt : FindRunnerEntry(index, "id", marker.ids.back());
  if (same_id && (same_id->path == path || same_id->HasMoved())) return {marker, same_id->state_key};

  // A deployment may have removed or replaced the marker.
  if (const auto same_path = FindRunnerEntry(index, "path", path)) {
    if (same_id || marker.ids.empty()) marker.ids.push_back(same_path->id);
    return {marker, same_path->state_key};
  }

  std::optional<StateLocation> inherited_state;
  for (const std::string& id : marker.ids) {
    if (const auto ancestor = FindRunnerEntry(index, "id", id))
      inherited_state = {state_directory, ancestor->state_key};
  }
  if (!inherited_state) inherited_state = FindStateBeforeMove(marker, state_directory);
  if (same_id || marker.ids.empty()) marker.ids.push_back(GenerateRunnerId());
  // Version 0.1.0 has no index, and uses the path as the key.
  const bool is_path_taken = FindRunnerEntry(index, "state_key", path).has_value();
  return {marker, (is_path_taken ? marker.ids.back() + ":" : "") + path.string(), inherited_state};
}

}  // namespace

StateLocation LocateJobState(const fs::path& runner_directory, const fs::path& state_directory,
                             JobStateStore::Access access) {
  const Sqlite index(PrepareDatabasePath(state_directory / kIndexName, access), kIndexFormat, kIndexSchema);
  if (access == JobStateStore::Access::kRead) {
    const RunnerIdentity identity =
        IdentifyRunner(index, runner_directory, ReadMarker(runner_directory), state_directory);
    return identity.inherited_state.value_or(StateLocation{state_directory, identity.state_key});
  }
  StateLocation location{state_directory};
  // If this is interrupted, the next run repeats it, since the index is written last.
  index.RunTransaction([&] {
    const RunnerMarker old_marker = ReadMarker(runner_directory);
    auto [marker, state_key, inherited_state] =
        IdentifyRunner(index, runner_directory, old_marker, state_directory);
    location.key = state_key;
    if (inherited_state)
      JobStateStore(location, access).CopyFrom(JobStateStore(*inherited_state, JobStateStore::Access::kRead));
    const std::string utf8_path = EncodeInvalidUtf8(state_directory.native());
    if (!std::ranges::contains(marker.state_directories, utf8_path))
      marker.state_directories.push_back(utf8_path);
    if (marker != old_marker) WriteMarker(runner_directory, marker);
    const auto entry = FindRunnerEntry(index, "id", marker.ids.back());
    if (entry && entry->path == runner_directory) return;
    index.RunStatement("REPLACE INTO runners VALUES (?, ?, ?)",
                       {marker.ids.back(), runner_directory.string(), state_key});
  });
  return location;
}

}  // namespace hivize
