#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hivize {

// One `key:value` of a stage. Lists and maps contain only scalars.
struct StageOption {
  enum class Kind { kScalar, kList, kMap };

  std::string key;
  Kind kind = Kind::kScalar;
  std::string scalar;
  std::vector<std::string> list;
  std::vector<std::pair<std::string, std::string>> map;

  bool operator==(const StageOption&) const = default;
};

struct StageSyntax {
  std::string call;
  std::vector<StageOption> options;

  bool operator==(const StageSyntax&) const = default;
};

// Parses the syntax of a stage: a call, followed by a YAML flow mapping without braces, in which a colon
// needs no space after it. Quoted text is preserved, including newlines and backslashes, so that HiveQL keeps
// its own escapes. Only the enclosing quote is escaped: \" between double quotes, and '' between single
// quotes. Throws UsageError.
StageSyntax ParseStageSyntax(std::string_view text);

}  // namespace hivize
