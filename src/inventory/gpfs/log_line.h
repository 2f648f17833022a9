#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"

namespace hivize {

// Thrown for an invalid line that may be skipped. The catcher adds the file and the line number.
class BadLogLine : public Error {
 public:
  using Error::Error;
};

// One line of a policy log, tokenized but not decoded.
struct LogLine {
  enum class Kind {
    kEntry,    // INODE GENERATION SNAPSHOT  SHOW -- PATH
    kComment,  // Starts with #.
    kIgnored,  // Blank, or a status line.
    kRecord,   // In the record format.
    kUnknown,
  };

  Kind kind = Kind::kUnknown;
  int64_t inode = 0;
  std::string_view show;  // For a comment, its text.
  std::string_view path;
};

// Requires: `text` is followed by its line ending, and then by a Buffer's padding.
LogLine TokenizeLogLine(std::string_view text);

// Returns the names in a comment such as "fields: size|mtime", or std::nullopt for another comment.
std::optional<std::vector<std::string>> ParseFieldsComment(std::string_view comment);

// Returns the row count in a comment such as "end rows=25", or std::nullopt for another comment.
std::optional<int64_t> ParseEndComment(std::string_view comment);

}  // namespace hivize
