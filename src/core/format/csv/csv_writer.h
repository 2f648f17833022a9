#pragma once

#include <arrow/type_fwd.h>

#include <string>
#include <string_view>
#include <vector>

#include "core/format/csv/csv_dialect.h"

// Writes delimited text with the quoting of RFC 4180 and \n line ends. NULL is an empty cell.
namespace hivize {

enum class CsvStyle {
  kExact,        // Comma-separated, with the quotes that OpenCsvSource needs to read back the same values.
  kSpreadsheet,  // Comma-separated. A cell that a spreadsheet would evaluate gets a leading apostrophe.
  kTsv,          // The format of HDFS files, which tsv.h describes.
};

// Appends `text` to `out`, with the quotes and escapes that `style` and `dialect` need.
void AppendCsvCell(std::string_view text, CsvStyle style, const CsvDialect& dialect, std::string& out);

// Returns the header line for `names`. In kExact, a repeated name gets a suffix, and `has_null_rows` quotes
// every name, which tells our reader that a row of only delimiters is data.
std::string FormatCsvHeader(const std::vector<std::string>& names, CsvStyle style,
                            bool has_null_rows = false);

// Appends a line for each row of `batch` to `out`, with the values as ToText formats them.
void AppendCsvRows(const arrow::RecordBatch& batch, CsvStyle style, std::string& out);

// Whether `batch` has several columns and a row in which all of them are NULL.
bool HasNullRow(const arrow::RecordBatch& batch);

// Whether kExact quotes the cells of a header of `names` as in `header_quotes`, and those of a data row with
// the same values as in `row_quotes`. The reader rejects any other such row as a repeated header.
bool IsEscapedHeaderRow(const std::vector<std::string>& names, const std::vector<bool>& header_quotes,
                        const std::vector<bool>& row_quotes);

}  // namespace hivize
