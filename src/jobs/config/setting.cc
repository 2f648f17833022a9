#include "jobs/config/setting.h"

#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ranges>

#include "core/base/string_util.h"
#include "core/base/word_matching.h"
#include "core/io/file.h"

namespace hivize {

class Setting::Reader {
 public:
  explicit Reader(std::string file) : file_(std::move(file)) {}

  Setting Read(const YAML::Node& node, const std::string& key, int line, int depth = 0) {
    Setting setting;
    setting.file_ = file_;
    setting.line_ = line + 1;
    setting.key_ = key;
    if (depth > kMaxDepth || ++value_count_ > kMaxValueCount)
      setting.Reject("is nested too deeply or too large; check for a recursive alias");
    if (node.IsScalar()) {
      setting.kind_ = Kind::kScalar;
      setting.text_ = node.Scalar();
    } else if (node.IsSequence()) {
      setting.kind_ = Kind::kList;
      for (const auto& item : node) setting.children_.push_back(Read(item, key, item.Mark().line, depth + 1));
    } else if (node.IsMap()) {
      setting.kind_ = Kind::kMap;
      ReadEntries(node, setting, depth + 1);
    }
    return setting;
  }

 private:
  static constexpr int kMaxDepth = 20;
  static constexpr int kMaxValueCount = 100'000;

  void ReadEntries(const YAML::Node& node, Setting& map, int depth) {
    const auto has_key = [&](const Setting& entry) {
      return std::ranges::contains(map.children_, entry.key_, &Setting::key_);
    };
    std::vector<Setting> merged;
    for (const auto& pair : node) {
      Setting entry = Read(pair.second, pair.first.Scalar(), pair.first.Mark().line, depth);
      if (has_key(entry)) entry.Reject("is given twice");
      if (entry.key_ == "<<") {
        merged = entry.GetItems();
      } else {
        map.children_.push_back(std::move(entry));
      }
    }
    for (const Setting& defaults : merged) {
      for (const Setting& entry : defaults.GetEntries()) {
        if (!has_key(entry)) map.children_.push_back(entry);
      }
    }
  }

  std::string file_;
  int value_count_ = 0;
};

Setting Setting::Load(const fs::path& file) try {
  return Reader(file).Read(YAML::Load(ReadWholeFile(file)), "the file", 0);
} catch (const YAML::Exception& error) {
  Fail("{}, line {}: invalid YAML: {}", file.string(), error.mark.line + 1, error.msg);
}

const std::vector<Setting>& Setting::GetEntries() const {
  if (*this && kind_ != Kind::kMap) Reject("must be a map of `key: value`, with a space after the colon");
  return children_;
}

std::vector<std::string> Setting::GetKeys() const {
  return {std::from_range, GetEntries() | std::views::transform(&Setting::key_)};
}

const Setting& Setting::operator[](std::string_view key) const {
  static const Setting unset;
  const auto entry = std::ranges::find(GetEntries(), key, &Setting::key_);
  return entry == children_.end() ? unset : *entry;
}

std::vector<Setting> Setting::GetItems() const {
  return !*this || kind_ == Kind::kList ? children_ : std::vector{*this};
}

std::vector<std::string> Setting::GetStrings() const {
  std::vector<std::string> strings;
  for (const Setting& item : GetItems()) strings.push_back(item.GetString());
  return strings;
}

std::string Setting::GetString(std::string_view default_value) const {
  if (!*this) return std::string(default_value);
  if (kind_ != Kind::kScalar) Reject("must be a single value; quote a value that contains a colon");
  return text_;
}

int64_t Setting::GetPositiveInteger(int64_t default_value, int64_t max_value) const {
  if (!*this) return default_value;
  std::string digits = GetString();
  std::erase(digits, '_');
  double number = 0;
  const char* const end = digits.data() + digits.size();
  if (std::from_chars(digits.data(), end, number).ptr != end || number != std::floor(number) || number < 1 ||
      number > static_cast<double>(max_value)) {
    Reject(fmt::format("must be an integer from 1 to {}, not {}", FormatCount(max_value), QuoteValue(text_)));
  }
  return static_cast<int64_t>(number);
}

void Setting::CheckKeys(const std::vector<std::string>& known_keys,
                        const std::vector<std::string>& ignored_keys) const {
  for (const Setting& entry : GetEntries()) {
    if (std::ranges::contains(known_keys, entry.key_) || std::ranges::contains(ignored_keys, entry.key_))
      continue;
    entry.Reject(fmt::format("is not a key of {}; {}", key_, FormatSuggestion(entry.key_, known_keys)));
  }
}

std::string Setting::FormatLocation() const { return fmt::format("{}, line {}: {}", file_, line_, key_); }

void Setting::Reject(std::string_view reason) const { Fail("{} {}", FormatLocation(), reason); }

}  // namespace hivize
