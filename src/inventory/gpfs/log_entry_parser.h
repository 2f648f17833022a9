#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/base/buffer.h"
#include "inventory/gpfs/log_escapes.h"
#include "inventory/gpfs/show_parser.h"

namespace hivize {

// The syntax of a log, from the options and from inference.
struct LogDialect {
  ShowFields fields;
  Escape escape = Escape::kAsTheLogShows;
  EscapeEvidence evidence;
};

// One decoded entry of a log, which describes one file.
struct LogEntry {
  int64_t inode = 0;
  std::string_view path;              // Not necessarily UTF-8.
  std::span<const ShowValue> values;  // One for each of the parser's fields.
  bool is_ambiguous = false;          // The entry has an undecoded %XX that may be an escape.
};

// Decodes entries, and collects their field names and escape evidence. Not thread-safe.
class LogEntryParser {
 public:
  // `positions` has the same meaning as in ShowParser.
  LogEntryParser(const LogDialect& dialect, std::vector<int> positions, arrow::MemoryPool& pool);

  // Decodes `line`. The result is valid until the next call, and its strings are followed by a Buffer's
  // padding. Throws BadLogLine.
  LogEntry Parse(const LogLine& line);

  const ShowParser& show_parser() const { return show_parser_; }
  // The evidence from the valid lines.
  const EscapeEvidence& evidence() const { return evidence_; }

 private:
  Escape escape_;
  EscapeEvidence known_evidence_;
  EscapeEvidence evidence_;
  ShowParser show_parser_;
  Buffer<char> decoded_;
};

}  // namespace hivize
