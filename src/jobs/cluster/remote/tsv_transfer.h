#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/format/csv/tsv.h"

// Reads and writes the TSV format of HDFS files on a remote cluster, without transferring the rows.
//
// Hive text tables do not support quoting, so a file is re-encoded on import: one row per line,
// tab-delimited, with \N for NULL, and %XX for a tab, a line break, a backslash or a percent sign.
namespace hivize {

// Returns a shell filter that re-encodes a file, omits its header, and rejects what OpenTsvFile rejects.
std::string BuildTsvEncodeCommand(const TsvHeader& header, const std::string& origin);

// Returns HiveQL that decodes the re-encoded `cell`.
std::string BuildCellDecodeExpression(std::string_view cell);

// Returns HiveQL that formats a row as TSV. `texts` has one string expression for each column.
std::string BuildTsvRowExpression(const std::vector<std::string>& texts);

}  // namespace hivize
