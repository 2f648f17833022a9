#pragma once

#include <fmt/ranges.h>

#include "core/base/string_util.h"
#include "jobs/stage/stage_syntax.h"

namespace hivize {

inline std::string QuoteSingle(std::string_view text) { return QuoteString(text, '\''); }

// Formats `stage` with every key and value in single quotes, which can enclose any bytes.
inline std::string FormatStageSyntax(const StageSyntax& stage) {
  std::string text = stage.call + " ";
  for (const StageOption& option : stage.options) {
    std::vector<std::string> items;
    for (const std::string& item : option.list) items.push_back(QuoteSingle(item));
    for (const auto& [key, value] : option.map) items.push_back(QuoteSingle(key) + ":" + QuoteSingle(value));
    std::string value = QuoteSingle(option.scalar);
    if (option.kind == StageOption::Kind::kList) value = fmt::format("[{}]", fmt::join(items, ","));
    if (option.kind == StageOption::Kind::kMap) value = fmt::format("{{{}}}", fmt::join(items, ", "));
    text += fmt::format("{}:{},", QuoteSingle(option.key), value);
  }
  return text;
}

}  // namespace hivize
