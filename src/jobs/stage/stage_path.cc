#include "jobs/stage/stage_path.h"

#include <algorithm>
#include <cassert>
#include <cstdlib>

#include "core/base/string_util.h"
#include "core/base/word_matching.h"

namespace hivize {
namespace {

constexpr std::string_view kOutputScheme = "output";

bool IsHttpsUrl(std::string_view text) { return text.starts_with("https://"); }

// Returns the lowercase scheme and the remainder. A workbook's https:// URL counts as having no scheme.
std::pair<std::string, std::string_view> SplitScheme(std::string_view text) {
  const std::string_view scheme = text.substr(0, text.find("://"));
  if (scheme == text || IsHttpsUrl(text) || !IsWord(scheme)) return {"", text};
  return {ToLowercase(scheme), text.substr(scheme.size() + 3)};
}

std::string_view StripScheme(std::string_view text, std::string_view expected, std::string_view kind) {
  const auto [scheme, rest] = SplitScheme(text);
  if (!scheme.empty() && scheme != expected) {
    Fail<UsageError>("the target of this stage must be {}, not {}", kind, QuoteValue(text));
  }
  return rest;
}

bool HasScriptExtension(std::string_view name) {
  const size_t dot = name.rfind('.');
  return dot != std::string_view::npos && IsWord(name.substr(dot + 1)) && ToLowercase(name).ends_with("ql");
}

// Splits `text` into an optional workbook and a tab. A title ends at the first slash, and a URL at the last.
TabPath SplitTabPath(std::string_view text) {
  const size_t slash = IsHttpsUrl(text) ? text.rfind('/') : text.find('/');
  if (slash == std::string_view::npos) return {"", std::string(text)};
  return {std::string(text.substr(0, slash)), std::string(text.substr(slash + 1))};
}

// Returns whether the tab is empty, or is actually the spreadsheet id or the "edit#gid=0" suffix of a URL.
bool LacksTabName(const TabPath& path) {
  return path.tab.empty() ||
         (IsHttpsUrl(path.workbook) && (path.workbook.ends_with("/d") || path.tab == "edit" ||
                                        path.tab.starts_with("edit#") || path.tab.starts_with("edit?")));
}

}  // namespace

std::string FormatPath(const StagePath& path) {
  if (const auto* file = std::get_if<FilePath>(&path)) return "file://" + file->path.string();
  if (const auto* tab = std::get_if<TabPath>(&path)) return "gsheet://" + tab->workbook + "/" + tab->tab;
  const std::string& cluster = GetPathCluster(path)->name;
  if (const auto* hdfs = std::get_if<HdfsPath>(&path)) return "hdfs://" + cluster + hdfs->file.path;
  const auto* table = std::get_if<TablePath>(&path);
  const TableName& name = table != nullptr ? table->name : std::get<OutputPath>(path).name;
  return fmt::format("{}://{}/{}/{}", table != nullptr ? "hive" : kOutputScheme, cluster, name.database,
                     name.table);
}

const ClusterConfig* GetPathCluster(const StagePath& path) {
  const auto get_cluster = [](const auto& kind) -> const ClusterConfig* {
    if constexpr (requires { kind.cluster; }) return kind.cluster;
    return nullptr;
  };
  return std::visit(get_cluster, path);
}

bool IsScriptPath(const StagePath& path) {
  const auto* tab = std::get_if<TabPath>(&path);
  return HasScriptExtension(tab != nullptr ? std::string(StripTabExtension(tab->tab)) : FormatPath(path));
}

int PathParser::ParseStageReference(std::string_view text) const {
  constexpr std::string_view kPrefix = "stage";
  if (text.size() <= kPrefix.size() || !ToLowercase(text).starts_with(kPrefix) ||
      text.find_first_not_of("0123456789", kPrefix.size()) != std::string_view::npos) {
    return 0;
  }
  const int number = ParseDigits(text.substr(kPrefix.size())).value_or(0);
  if (number < 1 || number >= job_.stage_number()) {
    Fail<UsageError>("{} does not come before this stage, which is stage{}", text, job_.stage_number());
  }
  return number;
}

StagePath PathParser::ParseStageOutput(int stage) const {
  assert(stage >= 1 && stage < job_.stage_number());
  const std::string& output = job_.outputs[stage - 1];
  if (output.empty()) Fail("stage{} has no output, since its last statement returns no rows", stage);
  const auto [scheme, rest] = SplitScheme(output);
  // Throw if the cluster has been removed from the configuration. Its name would be parsed as a database.
  if (scheme != "gsheet") job_.config.GetCluster(rest.substr(0, rest.find('/')));
  return ParseWithScheme(scheme, rest);
}

std::vector<StagePath> PathParser::ParseSource(std::string_view text) const {
  if (const auto [scheme, rest] = SplitScheme(text); !scheme.empty()) return {ParseWithScheme(scheme, rest)};
  if (IsHttpsUrl(text)) return {ParseTab(text)};
  std::vector<StagePath> candidates;
  const std::optional<TablePath> table = TryParseTable(text);
  if (table && table->partitions.empty() && !HasScriptExtension(text)) candidates.emplace_back(*table);
  const TabPath tab = SplitTabPath(text);
  const bool names_workbook =
      !tab.workbook.empty() || (!job_.default_workbook.empty() && !text.starts_with('/'));
  // Outside a Runner, the tab and the file workbook/sales.csv would be two candidates for one file.
  const bool is_file = job_.runner_key.empty() && StripTabExtension(text) != text;
  if (names_workbook && !LacksTabName(tab) && !is_file) candidates.emplace_back(ParseTab(text));
  if (job_.runner_key.empty()) candidates.emplace_back(ParseLocal(text));
  if (candidates.empty()) {
    Fail<UsageError>("{} is neither a table nor a tab; a local file needs file:// before it",
                     QuoteValue(text));
  }
  return candidates;
}

std::vector<StagePath> PathParser::ParseDocument(std::string_view text) const {
  std::vector<StagePath> candidates = ParseSource(text);
  std::erase_if(candidates, [](const StagePath& path) {
    return std::holds_alternative<TablePath>(path) || std::holds_alternative<OutputPath>(path);
  });
  if (candidates.empty() || ParseStageReference(text) > 0)
    Fail<UsageError>("{} is not a tab or file", QuoteValue(text));
  return candidates;
}

StagePath PathParser::ParseTarget(Stage::Call call, std::string_view text) const {
  assert(call != Stage::Call::kHiveRun);
  if (call == Stage::Call::kHdfsWrite) return ParseHdfs(StripScheme(text, "hdfs", "an HDFS file"));
  if (call == Stage::Call::kGsheetWrite) return ParseTab(StripScheme(text, "gsheet", "a tab"));
  return ParseTable(StripScheme(text, "hive", "a table"));
}

TablePath PathParser::ParseTable(std::string_view text) const {
  if (std::optional<TablePath> table = TryParseTable(text)) return std::move(*table);
  Fail<UsageError>("invalid table name {}; use db/table, with letters, digits and _", QuoteValue(text));
}

StagePath PathParser::ParseWithScheme(std::string_view scheme, std::string_view rest) const {
  if (scheme == "gsheet") return ParseTab(rest);
  if (scheme == "hdfs") return ParseHdfs(rest);
  if (scheme == "file") return ParseLocal(rest);
  if (scheme != "hive" && scheme != kOutputScheme) {
    Fail<UsageError>("unknown path scheme {}://; {}", scheme,
                     FormatSuggestion(scheme, {"hive", "gsheet", "hdfs", "file"}));
  }
  TablePath table = ParseTable(rest);
  if (!table.partitions.empty()) {
    Fail<UsageError>("{} is not [cluster/]db/table; a source is a whole table, without partitions",
                     QuoteValue(rest));
  }
  if (scheme == kOutputScheme) return OutputPath{table.cluster, table.name};
  return table;
}

std::optional<TablePath> PathParser::TryParseTable(std::string_view text) const {
  if (text.ends_with('/')) text.remove_suffix(1);
  TablePath table{&cluster_};
  std::vector<std::string> parts = SplitNames(text, "/.");
  for (const ClusterConfig& cluster : job_.config.clusters) {
    if (!text.starts_with(cluster.name)) continue;
    std::vector<std::string> remaining_parts = SplitNames(text.substr(cluster.name.size()), "/.");
    // In "name/table", `name` is a database even if a cluster has that name.
    if (remaining_parts.size() < 3 || !remaining_parts[0].empty()) continue;
    table.cluster = &cluster;
    parts.assign(remaining_parts.begin() + 1, remaining_parts.end());
    break;
  }
  if (parts.size() < 2 || !IsWord(parts[0]) || !IsWord(parts[1]) || std::ranges::contains(parts, "")) {
    return std::nullopt;
  }
  table.name = {ToLowercase(parts[0]), ToLowercase(parts[1])};
  table.partitions.assign(parts.begin() + 2, parts.end());
  return table;
}

HdfsPath PathParser::ParseHdfs(std::string_view text) const {
  HdfsPath path{&cluster_};
  std::string_view rest = text;
  const std::string_view first = text.substr(0, text.find('/'));
  for (const ClusterConfig& cluster : job_.config.clusters) {
    if (first != cluster.name) continue;
    path.cluster = &cluster;
    rest.remove_prefix(first.size());
  }
  for (const fs::path& part : fs::path(rest).relative_path()) {
    if (part == ".." || part.native().find_first_of(std::string_view(":\n\r\0", 4)) != std::string::npos) {
      Fail<UsageError>("{} cannot be part of an HDFS path; use hdfs://[cluster/]directory/file",
                       QuoteValue(part.native()));
    }
    if (part != ".") path.file.path += "/" + part.native();
  }
  if (path.file.path.empty() || path.file.path.ends_with('/')) {
    Fail<UsageError>("hdfs://{} lacks the name of a file", text);
  }
  return path;
}

TabPath PathParser::ParseTab(std::string_view text) const {
  TabPath path = SplitTabPath(text);
  if (LacksTabName(path)) Fail<UsageError>("{} lacks the name of a tab; use workbook/tab", QuoteValue(text));
  if (path.workbook.empty()) path.workbook = job_.default_workbook;
  if (path.workbook.empty())
    Fail<UsageError>("outside a Runner, the tab {} requires a workbook; use workbook/tab", QuoteValue(text));
  return path;
}

FilePath PathParser::ParseLocal(std::string_view text) const {
  if (text.empty() || text.contains('\0')) Fail<UsageError>("invalid file name {}", QuoteValue(text));
  const char* home = std::getenv("HOME");
  const bool is_home_relative = text.starts_with("~/") && home != nullptr;
  const fs::path path = is_home_relative ? fs::path(home) / text.substr(2) : job_.base_directory / text;
  if (path.is_relative())
    Fail<UsageError>("a Google Runner has no base directory, so the path {} must be absolute",
                     QuoteValue(text));
  return {path};
}

}  // namespace hivize
