#include "inventory/model/tld_selection.h"

#include "core/base/error.h"
#include "core/base/string_util.h"

namespace hivize {

TldSelection::TldSelection(const std::vector<std::string>& names) {
  for (const std::string& name : names) is_found_[name] = false;
}

bool TldSelection::Select(const std::string& tld) {
  const auto name = is_found_.find(tld);
  if (name != is_found_.end()) name->second = true;
  return is_found_.empty() || name != is_found_.end();
}

std::vector<std::string> TldSelection::GetMissingNames() const {
  std::vector<std::string> missing;
  for (const auto& [name, is_found] : is_found_) {
    if (!is_found) missing.push_back(name);
  }
  if (!missing.empty() && missing.size() == is_found_.size()) {
    Fail("none of the names in [[tld]] is in the data: {}", FormatNameList(missing));
  }
  return missing;
}

}  // namespace hivize
