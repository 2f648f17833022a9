#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"

namespace hivize {

// A value in a YAML file. It keeps its file name and line number for error messages.
class Setting {
 public:
  Setting() = default;
  // Parses `file`, and resolves aliases and merge keys (<<).
  static Setting Load(const fs::path& file);

  // Returns false for a key that is absent or has no value.
  explicit operator bool() const { return kind_ != Kind::kUnset; }
  const std::string& key() const { return key_; }

  // The getters throw if the value is of another kind. An unset value counts as an empty map or list.
  const std::vector<Setting>& GetEntries() const;
  std::vector<std::string> GetKeys() const;
  const Setting& operator[](std::string_view key) const;
  // Treats a scalar as a list of one item.
  std::vector<Setting> GetItems() const;
  std::vector<std::string> GetStrings() const;
  std::string GetString(std::string_view default_value = {}) const;
  int64_t GetPositiveInteger(int64_t default_value, int64_t max_value = INT32_MAX) const;

  // Rejects each key that is in neither list. The message suggests only `known_keys`.
  void CheckKeys(const std::vector<std::string>& known_keys,
                 const std::vector<std::string>& ignored_keys = {}) const;

  // Returns, for example, "config/hive.yml, line 4: max_slots".
  std::string FormatLocation() const;
  [[noreturn]] void Reject(std::string_view reason) const;

 private:
  enum class Kind { kUnset, kScalar, kList, kMap };
  class Reader;

  Kind kind_ = Kind::kUnset;
  std::string file_;
  int line_ = 0;
  std::string key_;
  std::string text_;
  std::vector<Setting> children_;
};

}  // namespace hivize
