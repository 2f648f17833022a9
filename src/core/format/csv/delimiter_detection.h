#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/format/csv/sample_rows.h"

namespace hivize {

// \x01 is Hive's default delimiter for text tables.
inline constexpr std::string_view kDetectedDelimiters = ",\t;|\x01";

struct DelimiterHints {
  std::vector<std::string> expected_names;  // Names that the header is likely to have.
  bool is_tsv = false;                      // The file's name or origin suggests tabs.
  size_t max_row_count = kSampleRowCount;
  std::string_view candidates = kDetectedDelimiters;
};

struct DetectedDelimiter {
  char delimiter;
  std::optional<char> alternative;  // Another delimiter that the evidence supports as well.
};

// Detects the delimiter from the first rows of `text`, which may start with titles and comments. For
// single-column text, returns a delimiter that does not split the rows, if there is one.
DetectedDelimiter DetectDelimiter(std::string_view text, const DelimiterHints& hints);

}  // namespace hivize
