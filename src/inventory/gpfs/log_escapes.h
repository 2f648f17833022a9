#pragma once

#include <optional>
#include <string_view>

#include "hivize/inventory.h"
#include "inventory/gpfs/log_line.h"

// A log does not record whether its policy had ESCAPE '%', and a%20b is a valid file name. So %XX is treated
// as an escape, or as literal text, only if the log contains evidence.
namespace hivize {

// What the lines read so far prove about escaping.
struct EscapeEvidence {
  bool has_escaped_line = false;  // A separator, a timestamp or a path's leading slash is escaped.
  bool has_plain_show = false;    // Some SHOW has no such escape: ESCAPE is absent or exempts those bytes.
  bool has_raw_bytes = false;     // Such a line has a lone %, a backslash or a non-ASCII byte.

  void Merge(const EscapeEvidence& other);
};

// Returns kPercent or kNone for `entry`, or std::nullopt if the choice changes the result and neither `entry`
// nor `known` determines it. Adds the evidence in `entry` to `observed`.
std::optional<Escape> DetectEscape(const LogLine& entry, const EscapeEvidence& known,
                                   EscapeEvidence& observed);

// Decodes `text` into `out`, and returns the end of the output. Throws BadLogLine.
// Requires: `text`, and `text.size()` bytes at `out`, are followed by a Buffer's padding.
char* UnescapeLogText(std::string_view text, Escape escape, char* out);

}  // namespace hivize
