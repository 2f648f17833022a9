#include "jobs/stage/stage.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>

#include "core/base/error.h"
#include "core/base/string_util.h"
#include "core/base/word_matching.h"
#include "jobs/stage/stage_syntax.h"

namespace hivize {
namespace {

// In the order of Stage::Call.
const std::vector<std::string> kStageCalls = {"hive.run", "hive.write", "gsheet.write", "hdfs.write"};

std::vector<std::string> GetOptionKeys(Stage::Call call) {
  std::vector<std::string> keys = {"source"};
  using enum Stage::Call;
  if (call == kHiveRun || call == kHiveWrite) keys.insert(keys.end(), {"hql", "cmd"});
  if (call != kHiveRun) keys.emplace_back("target");
  if (call == kHiveWrite) keys.insert(keys.end(), {"partitions", "schema", "drop", "compress"});
  keys.insert(keys.end(), {"cluster", "user", "params", "retries", "delay", "timeout", "save_logs"});
  return keys;
}

const std::string& GetOptionText(const StageOption& option) {
  if (option.kind != StageOption::Kind::kScalar) Fail<UsageError>("{} takes a single value", option.key);
  if (TrimWhitespace(option.scalar).empty()) Fail<UsageError>("{} is empty", option.key);
  return option.scalar;
}

std::string GetTrimmedOptionText(const StageOption& option) {
  return std::string(TrimWhitespace(GetOptionText(option)));
}

bool ParseBooleanOption(const StageOption& option) {
  const std::string word = ToLowercase(GetTrimmedOptionText(option));
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  Fail<UsageError>("{} must be true or false, not {}", option.key, QuoteValue(option.scalar));
}

// Returns NaN if `option` is not a number.
double ParseNumberOption(const StageOption& option) {
  const std::string text = GetTrimmedOptionText(option);
  double number = NAN;
  const char* const end = text.data() + text.size();
  return std::from_chars(text.data(), end, number).ptr == end ? number : NAN;
}

int ParseRetriesOption(const StageOption& option) {
  const double count = ParseNumberOption(option);
  if (count >= 0 && count <= 1000 && count == std::floor(count)) return static_cast<int>(count);
  Fail<UsageError>("retries must be an integer from 0 to 1000, not {}", QuoteValue(option.scalar));
}

double ParseSecondsOption(const StageOption& option, bool allows_zero) {
  constexpr double kMaxSeconds = 1e8;
  const double seconds = ParseNumberOption(option);
  if ((seconds > 0 || (seconds == 0 && allows_zero)) && seconds <= kMaxSeconds) return seconds;
  Fail<UsageError>("{} must be a number of seconds{}, not {}", option.key, allows_zero ? "" : " above 0",
                   QuoteValue(option.scalar));
}

std::vector<std::string> ParsePartitionsOption(const StageOption& option) {
  if (option.kind == StageOption::Kind::kMap)
    Fail<UsageError>("partitions takes names, as in \"day/region\"");
  std::vector<std::string> names =
      option.kind == StageOption::Kind::kList ? option.list : SplitNames(GetOptionText(option), "/.,");
  for (std::string& name : names) {
    name = std::string(TrimWhitespace(name));
    if (name.empty()) Fail<UsageError>("partitions has an empty name");
  }
  return names;
}

void ApplyStageOption(const StageOption& option, Stage& stage) {
  const std::string& key = option.key;
  if (key == "hql" || key == "cmd") stage.hql = GetOptionText(option);
  if (key == "source") stage.source = GetTrimmedOptionText(option);
  if (key == "target") stage.target = GetTrimmedOptionText(option);
  if (key == "schema") stage.schema = GetTrimmedOptionText(option);
  if (key == "partitions") stage.partitions = ParsePartitionsOption(option);
  if (key == "drop") stage.drop = ParseBooleanOption(option);
  if (key == "compress") stage.compress = ParseBooleanOption(option);
  if (key == "cluster") stage.cluster = GetTrimmedOptionText(option);
  if (key == "user") stage.user = GetTrimmedOptionText(option);
  if (key == "save_logs") stage.save_logs = ParseBooleanOption(option);
  if (key == "retries") stage.max_retries = ParseRetriesOption(option);
  if (key == "delay") stage.delay_seconds = ParseSecondsOption(option, /*allows_zero=*/true);
  if (key == "timeout") stage.timeout_seconds = ParseSecondsOption(option, /*allows_zero=*/false);
  if (key == "params") {
    if (option.kind != StageOption::Kind::kMap) Fail<UsageError>("params takes a map, as in {{day:monday}}");
    stage.params = MakeParameters(option.map);
  }
}

}  // namespace

std::optional<int> ParseDigits(std::string_view text) {
  if (text.empty() || text.size() > 9 || text.find_first_not_of("0123456789") != text.npos) return {};
  return std::stoi(std::string(text));
}

std::vector<std::string> SplitNames(std::string_view text, std::string_view separators) {
  std::vector<std::string> names;
  for (size_t start = 0; start <= text.size();) {
    const size_t end = std::min(text.find_first_of(separators, start), text.size());
    names.emplace_back(TrimWhitespace(text.substr(start, end - start)));
    start = end + 1;
  }
  return names;
}

std::map<std::string, std::string> MakeParameters(
    const std::vector<std::pair<std::string, std::string>>& pairs) {
  std::map<std::string, std::string> parameters;
  for (const auto& [key, value] : pairs) {
    const std::string name = key.starts_with('@') ? key.substr(1) : key;
    if (!IsWord(name))
      Fail<UsageError>("invalid parameter name {}; use letters, digits and _", QuoteValue(key));
    if (!parameters.emplace(name, value).second) Fail<UsageError>("the parameter {} is given twice", name);
  }
  return parameters;
}

Stage ParseStage(std::string_view text) {
  StageSyntax parts = ParseStageSyntax(text);
  const auto call = std::ranges::find(kStageCalls, ToLowercase(parts.call));
  if (call == kStageCalls.end()) {
    Fail<UsageError>("unknown stage type {}; {}", QuoteValue(parts.call),
                     FormatSuggestion(parts.call, kStageCalls));
  }
  Stage stage{static_cast<Stage::Call>(call - kStageCalls.begin())};
  const std::vector<std::string> keys = GetOptionKeys(stage.call);
  std::set<std::string> seen_keys;
  for (StageOption& option : parts.options) {
    option.key = ToLowercase(option.key);
    if (!std::ranges::contains(keys, option.key)) {
      Fail<UsageError>("{} has no option {}; {}", *call, QuoteValue(option.key),
                       FormatSuggestion(option.key, keys));
    }
    if (!seen_keys.insert(option.key).second) Fail<UsageError>("{} is given twice", option.key);
    ApplyStageOption(option, stage);
  }
  const size_t source_count = seen_keys.count("hql") + seen_keys.count("cmd") + seen_keys.count("source");
  if (source_count > 1) Fail<UsageError>("{} takes only one of hql, cmd and source", *call);
  if (source_count == 0)
    Fail<UsageError>("{} needs {}a source", *call, std::ranges::contains(keys, "hql") ? "hql or " : "");
  if (stage.call != Stage::Call::kHiveRun && stage.target.empty())
    Fail<UsageError>("{} needs a target", *call);
  return stage;
}

}  // namespace hivize
