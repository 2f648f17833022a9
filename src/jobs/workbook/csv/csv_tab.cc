#include "jobs/workbook/csv/csv_tab.h"

#include <arrow/util/utf8.h>

#include <algorithm>
#include <cassert>

#include "core/base/byte_order_mark.h"
#include "core/base/string_util.h"
#include "core/format/csv/csv_sniffer.h"
#include "core/format/csv/csv_splitter.h"
#include "core/format/csv/csv_writer.h"
#include "core/format/csv/delimiter_detection.h"
#include "core/format/csv/formula_escape.h"

namespace hivize {
namespace {

Cell DecodeCsvTabCell(CsvCell cell) {
  std::string& text = cell.value;
  if (IsErrorCell(text)) return {text, Cell::Kind::kError};
  // AppendCsvCell quotes each cell that it escapes. In an unquoted cell, paired apostrophes are data.
  const bool is_escape = cell.is_quoted || std::ranges::count(text, '\'') % 2 == 1;
  if (text.starts_with('\'') && is_escape && NeedsApostrophe(text)) text.erase(0, 1);
  return {.text = std::move(text)};
}

// Returns `text` without byte order marks. Throws LineError if `text` is not UTF-8.
std::string_view GetUtf8Content(std::string_view text) {
  arrow::util::InitializeUTF8();
  if (!arrow::util::ValidateUTF8(text) || text.contains('\0')) {
    throw LineError("", "the file is not UTF-8 text; in Excel, save it as \"CSV UTF-8\"");
  }
  return SkipByteOrderMarks(text);
}

// Calls `callback` with the cells of each row. Throws LineError for malformed quotes.
template <class Callback>
void ForEachCsvTabRow(std::string_view text, const CsvDialect& dialect, Callback callback) {
  FindLastRowEnd(text, dialect, true);
  for (size_t offset = 0; offset < text.size();) callback(SplitCsvRow(text, offset, dialect));
}

// Returns the cells as lines if `text` has a single non-empty column in `dialect`, and otherwise nullopt.
std::optional<std::string> ExtractSingleColumn(std::string_view text, const CsvDialect& dialect) try {
  std::string lines;
  size_t column_count = 0;
  bool is_single_column = true;
  ForEachCsvTabRow(text, dialect, [&](const std::vector<CsvCell>& row) {
    const auto is_empty = [](const CsvCell& cell) { return cell.raw.empty(); };
    const CsvCell& line = *std::find_if_not(row.begin(), row.end() - 1, is_empty);
    // A leading apostrophe that has a closing one starts a string literal, and is not an escape.
    lines += std::ranges::count(line.value, '\'') % 2 == 0 ? line.value : DecodeCsvTabCell(line).text;
    lines += '\n';
    if (row.size() == 1 && is_empty(line)) return;
    // Empty columns on either side are allowed.
    if (column_count == 0) column_count = row.size();
    is_single_column = is_single_column && row.size() == column_count &&
                       std::ranges::count_if(row, is_empty) + 1 >= std::ssize(row);
    // A spreadsheet application would have quoted a line that contains a quote.
    is_single_column = is_single_column && (line.is_quoted || !line.has_stray_quote);
  });
  return is_single_column ? std::optional(std::move(lines)) : std::nullopt;
} catch (const LineError&) {
  return std::nullopt;
}

}  // namespace

CsvTab::CsvTab(std::string text, char delimiter, const std::vector<std::string>& expected_columns)
    : text_(std::move(text)) {
  const std::string_view content = GetUtf8Content(text_);
  const auto sniffed =
      CsvSniffer(expected_columns).SniffText(std::string(content) + '\n', true, delimiter == '\t');
  if (!sniffed) return;
  dialect_ = sniffed->dialect;
  if (sniffed->header.row.cells.size() == 1 && delimiter != ',') dialect_.delimiter = delimiter;
  grid_.delimiter = dialect_.delimiter;
  ForEachCsvTabRow(content, dialect_, [&](std::vector<CsvCell> raw) {
    GridRow& row = grid_.rows.emplace_back();
    row.reserve(raw.size());
    for (CsvCell& cell : raw) row.push_back(DecodeCsvTabCell(std::move(cell)));
  });
  if (int64_t start = 0; ConsumeSeparatorLine(content, start)) grid_.rows[0].clear();
}

std::string CsvTab::ApplyWrites(const std::vector<CellWrite>& cells) const {
  std::string edited;
  const char* copied_end = text_.data();
  auto next = cells.begin();
  size_t row = 0;
  ForEachCsvTabRow(GetUtf8Content(text_), dialect_, [&](const std::vector<CsvCell>& raw) {
    size_t last_column = raw.size() - 1;
    for (; next != cells.end() && next->row == row; ++next) {
      const std::string_view old_cell = raw[std::min(next->column, raw.size() - 1)].raw;
      const char* start = next->column < raw.size() ? old_cell.begin() : old_cell.end();
      edited.append(copied_end, start);
      copied_end = old_cell.end();
      for (; last_column < next->column; ++last_column) edited += dialect_.delimiter;
      if (dialect_.space_after_delimiter && next->column > 0) edited += ' ';
      AppendCsvCell(next->value.text, CsvStyle::kSpreadsheet, dialect_, edited);
    }
    ++row;
  });
  assert(next == cells.end());  // Otherwise `cells` are unsorted, or past the last row.
  return edited.append(copied_end, text_.data() + text_.size());
}

std::string ToCsv(const Grid& grid, char delimiter) {
  const CsvDialect dialect{.delimiter = delimiter};
  std::string text;
  for (const GridRow& row : grid.rows) {
    for (const Cell& cell : row) {
      if (&cell != row.data()) text += delimiter;
      AppendCsvCell(cell.text, CsvStyle::kSpreadsheet, dialect, text);
    }
    text += row.size() == 1 && row[0].text.empty() ? "\"\"\n" : "\n";
  }
  return text;
}

std::string ParseScriptCsv(std::string_view text) {
  text = GetUtf8Content(text);
  if (int64_t start = 0; ConsumeSeparatorLine(text, start)) text.remove_prefix(start);
  // A semicolon at the end of each line belongs to the script. With the delimiter 0, each line is one cell.
  for (const char delimiter : {DetectDelimiter(text, {.candidates = ",\t"}).delimiter, '\0'}) {
    if (std::optional<std::string> lines = ExtractSingleColumn(text, {.delimiter = delimiter})) return *lines;
  }
  return std::string(text);
}

}  // namespace hivize
