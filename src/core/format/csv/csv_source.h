#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/io/input_file.h"
#include "core/source/source.h"
#include "core/types/column_spec.h"

namespace hivize {

struct CsvOptions {
  std::string encoding;  // Empty means UTF-8.
  // The columns of the schema file, matched case-insensitively. A value that does not fit is an error.
  std::vector<ColumnSpec> declared;
  // The schema of the existing dataset, or null. A column that matches one of its names case-insensitively
  // gets that type if its values fit, so that `123` stays text where the dataset has text.
  std::shared_ptr<arrow::Schema> preferred;
  // Columns that the request names. They help to distinguish the header from a title.
  std::vector<std::string> expected_columns;
  // Reads the file as a workbook's tab: it has a header, every column is text, and an error cell is rejected.
  bool is_tab = false;

  // As in ConvertRequest.
  bool no_header = false;
  std::vector<std::string> columns;
  char delimiter = 0;
  std::vector<std::string> null_values;
};

// Throws UsageError if `options.columns` or `options.delimiter` is invalid for any file.
void ValidateCsvOptions(const CsvOptions& options);

// Opens delimited text `files`, plain or compressed, as one table. Matches column names case-insensitively.
std::unique_ptr<Source> OpenCsvSource(std::vector<InputFile> files, const CsvOptions& options);

}  // namespace hivize
