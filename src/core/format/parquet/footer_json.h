#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace hivize {

// Returns the member `key` of `object`, or JSON null if there is none or `object` is not an object.
inline const nlohmann::json& GetJsonMember(const nlohmann::json& object, std::string_view key) {
  static const nlohmann::json null_value;
  const auto member = object.find(key);
  return member == object.end() ? null_value : *member;
}

// Returns the member `key` of `object` if it is a string, and otherwise an empty string.
inline std::string GetJsonString(const nlohmann::json& object, std::string_view key) {
  const nlohmann::json& member = GetJsonMember(object, key);
  return member.is_string() ? member.get<std::string>() : "";
}

// Returns the value of another tool's footer entry. If `entry` is not JSON, the value has no members.
inline nlohmann::json ParseFooterJson(const std::string& entry) {
  return nlohmann::json::parse(entry, nullptr, /*allow_exceptions=*/false);
}

}  // namespace hivize
