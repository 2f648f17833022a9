#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/source/source.h"

// The TSV format of HDFS files, on both embedded and remote clusters.
//
// CsvStyle::kTsv follows the convention of spreadsheets, pandas and DuckDB. A value is written verbatim,
// including backslashes, unless it is empty, is `\N`, or contains a tab, a line end or a quote: then it is
// quoted, with its own quotes doubled. NULL is an empty cell. A row of only NULLs starts with `\N`.
//
// The reader also accepts what other programs write: a byte order mark, CRLF, blank rows, Hive's `\N` for
// NULL, quotes that do not enclose a whole cell and so are text, and commas, semicolons or pipes as the
// delimiter if the header has no tab.
namespace hivize {

inline constexpr std::string_view kTsvNull = "\\N";

// Opens the TSV file at `path`, which may be compressed. Every column is utf8, and a blank file has none.
// Names may repeat. `origin` names the file in errors.
std::unique_ptr<Source> OpenTsvFile(const fs::path& path, const std::string& origin);

struct TsvHeader {
  char delimiter = '\t';
  std::vector<std::string> names;  // A column with an empty name must have no value, and is omitted.
  int64_t line_count = 0;          // The number of lines up to the end of the header.
  size_t size_bytes = 0;           // The offset of the line below the header.
};

// Error formats. The first takes the cell counts of the row and the header, the second the column number.
inline constexpr std::string_view kTsvShortRow = "the row has {} of the header's {} cells";
inline constexpr std::string_view kTsvUnnamedCell =
    "column {} has a value but no name; the file's first line must be its header, with no title above it";

inline constexpr int64_t kMaxTsvHeaderBytes = kMiB;

// Parses the header from `start`, the first kMaxTsvHeaderBytes of a file. Returns nullopt for a blank file.
std::optional<TsvHeader> ParseTsvHeader(std::string_view start, const std::string& origin);

}  // namespace hivize
