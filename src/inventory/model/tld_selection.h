#pragma once

#include <map>
#include <string>
#include <vector>

namespace hivize {

// Filters tlds by the requested names, and tracks which of those names occur in the data.
class TldSelection {
 public:
  // Selects every tld if `names` is empty.
  explicit TldSelection(const std::vector<std::string>& names);

  // Returns whether `tld` is selected, and marks it as found. Call it for each tld in the data.
  bool Select(const std::string& tld);

  // Returns the requested names that were not found. Throws if none was found.
  std::vector<std::string> GetMissingNames() const;

 private:
  std::map<std::string, bool> is_found_;
};

}  // namespace hivize
