#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/format/csv/csv_layout.h"
#include "core/format/csv/csv_source.h"
#include "core/format/csv/header_detection.h"
#include "core/io/block_reader.h"

namespace hivize {

struct CsvSample {
  CsvLayout layout;
  int title_count = 0;  // Non-blank rows above the header.
  std::string rows;     // The first complete data rows. May be empty.
};

// Returns the delimiter of an Excel-style line such as "sep=;" at offset `start`, and moves `start` past it.
std::optional<char> ConsumeSeparatorLine(std::string_view text, int64_t& start);

// Detects the dialect and header of files. Not thread-safe.
class CsvSniffer {
 public:
  explicit CsvSniffer(CsvOptions options);
  // For a tab of a workbook. `expected_names` are names that its header is likely to have.
  explicit CsvSniffer(std::vector<std::string> expected_names)
      : CsvSniffer(CsvOptions{.expected_columns = std::move(expected_names), .is_tab = true}) {}

  // Reads about `sample_bytes` of `file`. Returns nullopt if it is blank, and throws unless it is delimited.
  std::optional<CsvSample> Sniff(const TextFile& file, int64_t sample_bytes);

  struct SniffResult {
    CsvDialect dialect;
    CsvHeader header;
  };
  // Like Sniff, for complete lines in memory, and without validating the header. Throws LineError.
  std::optional<SniffResult> SniffText(std::string_view text, bool is_whole_file, bool is_named_tsv);

 private:
  // Returns nullopt if `text` has no complete, non-blank row.
  std::optional<SniffResult> SniffWithDialect(std::string_view text, int64_t start,
                                              const CsvDialect& dialect) const;
  std::optional<SniffResult> SniffLikePreviousFile(std::string_view text, int64_t start) const;
  char ChooseDelimiter(std::string_view text, int64_t start, bool is_named_tsv) const;

  CsvOptions options_;
  std::vector<std::string> expected_names_;
  std::optional<SniffResult> previous_;
};

}  // namespace hivize
