#include "core/format/csv/csv_writer.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <arrow/type.h>

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>

#include "core/base/string_util.h"
#include "core/format/csv/csv_splitter.h"
#include "core/format/csv/delimiter_detection.h"
#include "core/format/csv/formula_escape.h"
#include "core/format/csv/tsv.h"
#include "core/types/to_text.h"
#include "core/types/value_pattern.h"

namespace hivize {
namespace {

using CsvValues = std::vector<std::optional<std::string_view>>;

bool ContainsAnyDelimiter(std::string_view text) {
  return text.find_first_of(kDetectedDelimiters) != text.npos;
}

bool NeedsCsvQuotes(std::string_view text, CsvStyle style, char delimiter) {
  const auto is_special = [&](char c) { return c == delimiter || c == '"' || c == '\n' || c == '\r'; };
  if (style != CsvStyle::kSpreadsheet) {
    return text.empty() || (style == CsvStyle::kTsv && text == kTsvNull) ||
           std::ranges::any_of(text, is_special);
  }
  // Importers split at any of the usual delimiters, which would start a new cell inside the text.
  const auto splits_cell = [&](char c) {
    return is_special(c) || c == ',' || c == ';' || c == '|' || c == '\t';
  };
  return text.starts_with('\'') || TrimWhitespace(text).size() != text.size() ||
         std::ranges::any_of(text, splits_cell);
}

bool NeedsQuotesInHeader(std::string_view name) {
  return ContainsAnyDelimiter(name) || LooksLikeValue(name) || name.starts_with('#');
}

// In a dialect without quotes, replaces delimiters and line ends with spaces instead.
void AppendQuotedCell(std::string_view text, const CsvDialect& dialect, std::string& out) {
  if (dialect.quote == 0) {
    for (const char c : text) out += c == dialect.delimiter || c == '\r' || c == '\n' ? ' ' : c;
    return;
  }
  const char escape = dialect.backslash_escapes ? '\\' : dialect.quote;
  out += dialect.quote;
  for (const char c : text) {
    if (c == dialect.quote || c == escape) out += escape;
    out += c;
  }
  out += dialect.quote;
}

// Quotes each non-NULL value that needs it, or for which `must_quote(value)` is true.
template <class Predicate>
void AppendCsvLine(const CsvValues& values, CsvStyle style, Predicate must_quote, std::string& out) {
  const CsvDialect dialect{.delimiter = style == CsvStyle::kTsv ? '\t' : ','};
  for (const std::optional<std::string_view>& value : values) {
    if (&value != values.data()) out += dialect.delimiter;
    if (value)
      must_quote(*value) ? AppendQuotedCell(*value, dialect, out)
                         : AppendCsvCell(*value, style, dialect, out);
  }
  out += '\n';
}

// Whether our reader would take the unquoted `values` for a blank row, for a repeated header of `names`, or
// for several columns instead of one.
bool IsMisreadWithoutQuotes(const CsvValues& values, const std::vector<std::string>& names) {
  const auto get_text = [](const std::optional<std::string_view>& value) { return value.value_or(""); };
  if (values.size() == 1) return ContainsAnyDelimiter(get_text(values[0]));
  const auto is_blank = [](std::string_view text) { return TrimWhitespace(text).empty(); };
  return std::ranges::all_of(values, is_blank, get_text) || std::ranges::equal(values, names, {}, get_text);
}

// Quotes one cell more than a header of the same values, so that it differs from a fully quoted header too.
void AppendEscapedRow(const CsvValues& values, std::string& out) {
  const auto must_quote = [has_extra_quotes = false](std::string_view text) mutable {
    return NeedsQuotesInHeader(text) || !std::exchange(has_extra_quotes, true);
  };
  AppendCsvLine(values, CsvStyle::kExact, must_quote, out);
}

}  // namespace

void AppendCsvCell(std::string_view text, CsvStyle style, const CsvDialect& dialect, std::string& out) {
  if (style == CsvStyle::kSpreadsheet && NeedsApostrophe(text)) {
    AppendQuotedCell(std::string("'").append(text), dialect, out);
  } else if (NeedsCsvQuotes(text, style, dialect.delimiter)) {
    AppendQuotedCell(text, dialect, out);
  } else {
    out += text;
  }
}

std::string FormatCsvHeader(const std::vector<std::string>& names, CsvStyle style, bool has_null_rows) {
  const auto must_quote = [&](std::string_view name) {
    if (style == CsvStyle::kExact) return has_null_rows || NeedsQuotesInHeader(name);
    return style == CsvStyle::kTsv &&
           ((names.size() == 1 && ContainsAnyDelimiter(name)) || TrimWhitespace(name) != name);
  };
  const std::vector<std::string> cells = style == CsvStyle::kExact ? DeduplicateNames(names) : names;
  std::string line;
  AppendCsvLine({cells.begin(), cells.end()}, style, must_quote, line);
  return line;
}

void AppendCsvRows(const arrow::RecordBatch& batch, CsvStyle style, std::string& out) {
  const std::vector<std::string> names = DeduplicateNames(batch.schema()->field_names());
  const auto columns = batch.columns() | std::views::transform(ToText) | std::ranges::to<std::vector>();
  CsvValues values(columns.size());
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    for (size_t index = 0; index < columns.size(); ++index) values[index] = (*columns[index])[row];
    if (style == CsvStyle::kExact && IsMisreadWithoutQuotes(values, names)) {
      AppendEscapedRow(values, out);
      continue;
    }
    if (style == CsvStyle::kTsv && std::ranges::none_of(values, &CsvValues::value_type::has_value))
      out += kTsvNull;
    AppendCsvLine(values, style, [](std::string_view) { return false; }, out);
  }
}

bool HasNullRow(const arrow::RecordBatch& batch) {
  const arrow::ArrayVector& columns = batch.columns();
  for (int64_t row = 0; row < batch.num_rows() && columns.size() > 1; ++row) {
    if (std::ranges::all_of(columns, [&](const auto& column) { return column->IsNull(row); })) return true;
  }
  return false;
}

bool IsEscapedHeaderRow(const std::vector<std::string>& names, const std::vector<bool>& header_quotes,
                        const std::vector<bool>& row_quotes) {
  const auto has_quotes = [](const std::string& line, const std::vector<bool>& quotes) {
    size_t offset = 0;
    return std::ranges::equal(SplitCsvRow(line, offset, {}), quotes, {}, &CsvCell::is_quoted);
  };
  const bool has_null_rows = !std::ranges::contains(header_quotes, false);
  std::string row;
  AppendEscapedRow({names.begin(), names.end()}, row);
  return row_quotes != header_quotes && has_quotes(row, row_quotes) &&
         has_quotes(FormatCsvHeader(names, CsvStyle::kExact, has_null_rows), header_quotes);
}

}  // namespace hivize
