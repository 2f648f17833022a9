#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/format/csv/sample_rows.h"

namespace hivize {

struct CsvHeader {
  SampleRow row;
  int title_count = 0;  // Non-blank rows above `row`.
  int match_count = 0;  // Expected names in `row`.
  std::vector<SampleRow> below;
  // The index in `below` of a row that is as likely to be the header, in which case `row` would be a title.
  std::optional<size_t> alternative;
};

// Chooses the header among `rows`: the first row, unless there is evidence that it is a title. `expected` are
// names that the header is likely to have. Requires: 1 to kSampleRowCount rows, none of them blank.
CsvHeader ChooseHeader(std::vector<SampleRow> rows, const std::vector<std::string>& expected);

// Like ChooseHeader, for text without a header: `row` of the result is the first data row.
CsvHeader ChooseFirstDataRow(std::vector<SampleRow> rows);

// Returns the index of a cell that shows `header.row` to be data, if there is one.
std::optional<size_t> FindDataCell(const CsvHeader& header);

// Describes the conflict between `header.row` and `header.alternative`, which must be set.
std::string DescribeAmbiguousHeader(const CsvHeader& header);
// Like DescribeAmbiguousHeader, with advice for a stage, which has no CSV options.
std::string DescribeAmbiguousTabHeader(const CsvHeader& header);

// Returns the note that `title_count` rows above the table in `origin` were skipped.
std::string FormatSkippedTitlesNote(int title_count, std::string_view origin, bool has_header = true);

}  // namespace hivize
