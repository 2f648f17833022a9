#include "core/format/csv/csv_sniffer.h"

#include <array>

#include "core/base/byte_order_mark.h"
#include "core/base/string_util.h"
#include "core/format/csv/column_names.h"
#include "core/format/csv/csv_splitter.h"
#include "core/format/csv/delimiter_detection.h"
#include "core/types/value_pattern.h"

namespace hivize {
namespace {

constexpr int64_t kMaxHeadBytes = 4 * kMiB;

void RejectOtherFormats(std::string_view text, const std::string& name) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    Fail("{}: the text is UTF-16; add [[encoding]] utf-16, or for a stage save it as UTF-8", name);
  }
  constexpr std::string_view kJson = "this is JSON, not delimited text; convert it to CSV or Parquet first";
  constexpr auto kMagicNumbers = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"PK\3\4", "this is a zip archive or a workbook; unpack it, or save the sheet as CSV"},
      {"\xD0\xCF\x11\xE0", "this is an Excel workbook; save the sheet as CSV"},
      {"\3757zXZ", "xz is not supported; pipe the file through `xz -dc`"},
      {"7z\xBC\xAF", "this is a 7z archive; unpack it first"},
      {"PAR1\x15", "this is a Parquet file inside a compressed one; unpack it first"},
      {"<?xml", "this is XML, not delimited text; convert it to CSV or Parquet first"},
      {"{\"", kJson},
      {"[{\"", kJson},
  });
  for (const auto& [magic, problem] : kMagicNumbers) {
    if (text.starts_with(magic)) Fail("{}: {}", name, problem);
  }
  if (text.size() > 257 && text.substr(257).starts_with("ustar") && text[99] == 0) {
    Fail("{}: this is a tar archive; unpack it first", name);
  }
  if (text.substr(0, text.find_first_of("\r\n")).contains('\0')) {
    Fail(
        "{}: the first line contains NUL bytes, so this is not UTF-8 text; if it is UTF-16, add [[encoding]] "
        "utf-16le, or for a stage save it as UTF-8",
        name);
  }
}

// Reads `bytes` of `file` into `head`, or more if the lines are long. Returns whether that is the whole file.
bool ReadFileHead(const TextFile& file, int64_t bytes, std::string& head) {
  const std::unique_ptr<ByteStream> stream = file.Open();
  for (; true; bytes = std::min(4 * bytes, kMaxHeadBytes)) {
    const int64_t size = std::ssize(head);
    head.resize(bytes);
    head.resize(size + stream->Read(std::span(head).subspan(size)));
    if (std::ssize(head) < bytes) return true;
    if (bytes >= kMaxHeadBytes || CountLineEnds(head) >= 16) return false;
  }
}

std::string FormatDelimiterOption(char delimiter) {
  if (delimiter == '\t') return FormatMessage("[[delimiter]] tab");
  if (delimiter < ' ') return FormatMessage("[[delimiter]] '\\x{:02x}'", int{delimiter});
  return FormatMessage("[[delimiter]] '{}'", delimiter);
}

// Apostrophes around a value are more often part of it, unless the names have them too.
bool HasNamesInApostrophes(std::string_view text, const SampleRow& header, char delimiter) {
  const std::string_view line = text.substr(header.begin, header.end - header.begin);
  return line.starts_with('\'') && line.contains(std::string{'\'', delimiter});
}

bool HasSpaceAfterDelimiter(const CsvHeader& header, std::string_view text, char delimiter) {
  if (header.row.cells.size() < 2 || header.below.empty()) return false;
  const auto is_spaced = [&](const SampleRow& row) {
    const std::string_view line = TrimWhitespace(text.substr(row.begin, row.end - row.begin));
    const size_t first = line.find(delimiter);
    return first != std::string_view::npos &&
           (first + 1 == line.size() || line[first + 1] == ' ' || line[first + 1] == '"');
  };
  const auto starts_with_space = [](const std::string& cell) { return cell.starts_with(' '); };
  return std::all_of(header.row.cells.begin() + 1, header.row.cells.end(), starts_with_space) &&
         std::ranges::all_of(header.below, is_spaced);
}

bool HasValidQuotes(std::string_view rows, const CsvDialect& dialect, bool is_last) {
  try {
    FindLastRowEnd(rows, dialect, is_last);
    return true;
  } catch (const LineError&) {
    return false;
  }
}

// Keeps standard quoting unless `rows` contradict it and fit another style: the first quote may come later.
CsvDialect ChooseQuoting(std::string_view rows, CsvDialect dialect, bool is_last) {
  if (HasValidQuotes(rows, dialect, is_last)) return dialect;
  CsvDialect escaped = dialect;
  escaped.backslash_escapes = true;
  if (HasValidQuotes(rows, escaped, is_last)) return escaped;
  // Many TSV files have no quoting. An unclosed quote alone is no evidence of that.
  if (dialect.delimiter == '\t' && !HasValidQuotes(rows, dialect, false)) dialect.quote = 0;
  return dialect;
}

// Sets what quotes mean in the file, from how its first rows use them. `has_unquoted_null` covers the blank
// rows, which `header` omits.
void InferQuotingStyle(const CsvHeader& header, bool has_unquoted_null, CsvLayout& layout) {
  layout.has_empty_text = true;
  const auto has_quoted_cell = [](const SampleRow& row) { return std::ranges::contains(row.quoted, true); };
  if (!has_quoted_cell(header.row) && std::ranges::none_of(header.below, has_quoted_cell)) return;
  int64_t redundant_quote_count = 0;
  int64_t unquoted_text_count = 0;
  bool has_unquoted_value = false;
  const auto count_cells = [&](const SampleRow& row) {
    for (size_t index = 0; index < std::min<size_t>(row.cells.size(), layout.min_cell_count); ++index) {
      const std::string& cell = row.cells[index];
      if (row.IsQuoted(index)) {
        redundant_quote_count += !cell.empty() && cell.find_first_of(",;|\t\x01\"\r\n ") == std::string::npos;
      } else if (cell.empty()) {
        has_unquoted_null = true;
      } else {
        has_unquoted_value = true;
        unquoted_text_count += !LooksLikeValue(cell);
      }
    }
  };
  std::ranges::for_each(header.below, count_cells);
  const bool has_only_quoted_cells = !has_unquoted_value && !has_unquoted_null;
  if (redundant_quote_count + unquoted_text_count == 0) count_cells(header.row);
  const bool quotes_all_text = redundant_quote_count > unquoted_text_count;
  layout.quotes_every_cell = has_only_quoted_cells && quotes_all_text;
  layout.has_empty_text = has_unquoted_null || !quotes_all_text;
}

void SetRaggedRowRules(const CsvHeader& header, const CsvOptions& options, CsvLayout& layout) {
  const auto last_name =
      std::ranges::find_if_not(layout.names.rbegin(), layout.names.rend(), &std::string::empty);
  layout.min_cell_count = options.no_header ? std::ssize(layout.names) : layout.names.rend() - last_name;
  const bool has_options = !options.is_tab;
  layout.pads_short_rows = !options.columns.empty() && !options.no_header;
  layout.short_row_advice = "add the missing cells or remove the row";
  if (has_options && !options.no_header) {
    layout.short_row_advice += ", or read them as NULL with " + FormatColumnsOption(header.row);
  }
  layout.long_row_advice = "put quotes around a cell that contains the delimiter";
  if (layout.names.size() > 1) return;
  layout.long_row_advice = "if that is a title, remove it";
  const auto wider =
      std::ranges::find_if(header.below, [](const SampleRow& row) { return row.cells.size() > 1; });
  if (has_options && !options.no_header && wider != header.below.end() && wider - header.below.begin() < 8) {
    layout.long_row_advice += " or add " + FormatColumnsOption(*wider);
  }
  if (has_options) {
    layout.long_row_advice += "; if the file has one column, add " +
                              FormatDelimiterOption(layout.dialect.delimiter == '\t' ? '\x01' : '\t');
  }
}

CsvLayout MakeCsvLayout(std::string_view text, const CsvDialect& dialect, const CsvHeader& header,
                        const CsvOptions& options) {
  CsvLayout layout{.dialect = dialect,
                   .header_quotes = header.row.quoted,
                   .rows_offset = options.no_header ? header.row.begin : header.row.end,
                   .null_values = options.null_values};
  try {
    layout.names = GetHeaderNames(header, options);
  } catch (const Error& problem) {
    throw LineError(text.substr(0, header.row.begin), problem.what());
  }
  SetRaggedRowRules(header, options, layout);
  // Databases write a NULL in the only column as an empty line. Spreadsheets, which leave blank rows, start
  // with a byte order mark or a title, or end lines with CR; there, only "" can stand for NULL.
  const bool starts_file =
      header.row.begin == 0 ||
      (options.no_header && text.find_first_not_of('\n') == static_cast<size_t>(header.row.begin));
  const bool is_database_export =
      starts_file && !options.is_tab && !text.substr(0, header.row.end).contains('\r');
  const bool is_single_column = layout.names.size() == 1;
  const bool has_null_rows =
      is_database_export && (is_single_column || !std::ranges::contains(header.row.quoted, false));
  const std::string null_row = '\n' + std::string(layout.names.size() - 1, dialect.delimiter) + '\n';
  InferQuotingStyle(header, has_null_rows && !is_single_column && text.contains(null_row), layout);
  if (layout.has_empty_text || is_single_column) {
    layout.blank_rows = has_null_rows ? BlankRowPolicy::kKeepAll : BlankRowPolicy::kKeepQuoted;
  } else {
    layout.blank_rows = has_null_rows ? BlankRowPolicy::kKeepUnquoted : BlankRowPolicy::kDropAll;
  }
  if (is_single_column) layout.has_empty_text &= has_null_rows;
  if (is_single_column && has_null_rows && options.no_header) layout.rows_offset = 0;
  return layout;
}

CsvSample MakeCsvSample(std::string_view text, CsvSniffer::SniffResult result, bool is_whole_file,
                        const CsvOptions& options) {
  auto& [dialect, header] = result;
  int64_t end = 0;
  try {
    end = header.row.begin + FindLastRowEnd(text.substr(header.row.begin), dialect, is_whole_file);
  } catch (const LineError& problem) {
    throw problem.WithPrefix(text.substr(0, header.row.begin));
  }
  if (!dialect.is_standard()) {
    // The header was located before the dialect was fully known.
    std::vector<SampleRow> rows = SplitSampleRows(text, header.row.begin, dialect, 1);
    if (!rows.empty() && !rows[0].has_open_quote) header.row = std::move(rows[0]);
  }
  CsvSample sample{.layout = MakeCsvLayout(text, dialect, header, options),
                   .title_count = header.title_count};
  sample.rows = text.substr(sample.layout.rows_offset, std::max<int64_t>(end - sample.layout.rows_offset, 0));
  return sample;
}

}  // namespace

std::optional<char> ConsumeSeparatorLine(std::string_view text, int64_t& start) {
  std::string_view line = text.substr(start, text.find_first_of("\r\n", start) - start);
  const int64_t size = std::ssize(line);
  if (line.starts_with('"')) line.remove_prefix(1);
  if (line.size() < 5 || !EqualsIgnoringCase(line.substr(0, 4), "sep=")) return std::nullopt;
  if (line.find_first_not_of(std::string{line[4], '"', ' '}, 4) != line.npos) return std::nullopt;
  start += size;
  return line[4];
}

CsvSniffer::CsvSniffer(CsvOptions options) : options_(std::move(options)) {
  if (options_.no_header) return;
  expected_names_ = options_.expected_columns;
  expected_names_.append_range(options_.columns);
  for (const ColumnSpec& spec : options_.declared) expected_names_.push_back(spec.name);
}

std::optional<CsvSample> CsvSniffer::Sniff(const TextFile& file, int64_t sample_bytes) {
  std::string head;
  const bool is_whole_file = ReadFileHead(file, sample_bytes, head);
  RejectOtherFormats(head, file.input.name);
  if (is_whole_file) {
    head += head.ends_with('\r') ? "" : "\n";
  } else {
    // The last byte could be half of a CRLF.
    head.resize(head.find_last_of("\r\n", head.size() - 2) + 1);
  }
  try {
    std::optional<SniffResult> result =
        SniffText(head, is_whole_file, ToLowercase(file.input.name).ends_with(".tsv"));
    if (!result) return std::nullopt;
    return MakeCsvSample(head, std::move(*result), is_whole_file, options_);
  } catch (const LineError& problem) {
    throw Error(file.DescribeError(problem, 0));
  }
}

std::optional<CsvSniffer::SniffResult> CsvSniffer::SniffText(std::string_view text, bool is_whole_file,
                                                             bool is_named_tsv) {
  ValidateUtf8Lines(text);
  int64_t start = std::ssize(text) - std::ssize(SkipByteOrderMarks(text));
  std::optional<char> explicit_delimiter = ConsumeSeparatorLine(text, start);
  if (options_.delimiter != 0) explicit_delimiter = options_.delimiter;
  const size_t first_non_blank = text.find_first_not_of(" \r\n\t,;|", start);
  if (first_non_blank == std::string_view::npos && is_whole_file) return std::nullopt;
  std::optional<SniffResult> result = explicit_delimiter ? std::nullopt : SniffLikePreviousFile(text, start);
  if (!result) {
    const char delimiter =
        explicit_delimiter ? *explicit_delimiter : ChooseDelimiter(text, start, is_named_tsv);
    result = SniffWithDialect(text, start, {.delimiter = delimiter});
    if (result && !options_.no_header && HasNamesInApostrophes(text, result->header.row, delimiter)) {
      result = SniffWithDialect(text, start, {.delimiter = delimiter, .quote = '\''});
    }
  }
  if (!result) {
    throw LineError(text.substr(0, first_non_blank),
                    fmt::format("a quote is never closed, or no header ends within the first {}",
                                FormatBytes(kMaxHeadBytes)));
  }
  previous_ = result;

  auto& [dialect, header] = *result;
  dialect.line_end = text[header.row.end - 1];
  dialect.space_after_delimiter = HasSpaceAfterDelimiter(header, text, dialect.delimiter);
  dialect = ChooseQuoting(text.substr(header.row.begin), dialect, is_whole_file);
  return result;
}

std::optional<CsvSniffer::SniffResult> CsvSniffer::SniffWithDialect(std::string_view text, int64_t start,
                                                                    const CsvDialect& dialect) const {
  std::vector<SampleRow> rows = SplitSampleRows(text, start, dialect);
  if (!rows.empty() && rows.back().has_open_quote) rows.pop_back();
  if (rows.empty()) return std::nullopt;
  return SniffResult{dialect, options_.no_header ? ChooseFirstDataRow(std::move(rows))
                                                 : ChooseHeader(std::move(rows), expected_names_)};
}

std::optional<CsvSniffer::SniffResult> CsvSniffer::SniffLikePreviousFile(std::string_view text,
                                                                         int64_t start) const {
  if (!previous_ || previous_->header.row.cells.size() < 2) return std::nullopt;
  std::optional<SniffResult> result = SniffWithDialect(text, start, previous_->dialect);
  return result && result->header.row.cells == previous_->header.row.cells ? result : std::nullopt;
}

char CsvSniffer::ChooseDelimiter(std::string_view text, int64_t start, bool is_named_tsv) const {
  const auto [delimiter, alternative] =
      DetectDelimiter(text.substr(start), {.expected_names = expected_names_, .is_tsv = is_named_tsv});
  if (!alternative) return delimiter;
  const auto format_advice = [&](char choice) {
    return options_.is_tab ? QuoteValue(fmt::format("sep={}", choice)) : FormatDelimiterOption(choice);
  };
  throw LineError("",
                  fmt::format("the delimiter may be {} or {}; add {}{} or {}", QuoteValue({&delimiter, 1}),
                              QuoteValue({&*alternative, 1}), options_.is_tab ? "a first line " : "",
                              format_advice(delimiter), format_advice(*alternative)));
}

}  // namespace hivize
