#include "core/format/csv/csv_splitter.h"

#include "core/base/bytes.h"
#include "core/base/string_util.h"
#include "core/io/block_reader.h"

namespace hivize {
namespace {

bool IsCellSeparator(char c, const CsvDialect& dialect) {
  return c == dialect.delimiter || c == '\n' || c == '\r';
}

bool IsDelimiterPadding(std::string_view text, size_t offset, const CsvDialect& dialect) {
  return dialect.space_after_delimiter && text[offset] == ' ' && offset > 0 &&
         text[offset - 1] == dialect.delimiter;
}

bool IsCellStart(std::string_view text, size_t offset, const CsvDialect& dialect) {
  return offset == 0 || IsCellSeparator(text[offset - 1], dialect) ||
         IsDelimiterPadding(text, offset - 1, dialect);
}

bool IsCellEnd(std::string_view text, size_t offset, const CsvDialect& dialect) {
  if (offset == text.size()) return true;
  if (dialect.is_lenient && text[offset] == '\r')
    return offset + 1 == text.size() || text[offset + 1] == '\n';
  return IsCellSeparator(text[offset], dialect);
}

size_t FindOpeningQuote(std::string_view text, size_t start, const CsvDialect& dialect) {
  if (dialect.quote == 0) return std::string_view::npos;
  size_t offset = text.find(dialect.quote, start);
  while (offset != std::string_view::npos && !IsCellStart(text, offset, dialect))
    offset = text.find(dialect.quote, offset + 1);
  return offset;
}

bool IsBackslashEscaped(std::string_view text, size_t offset) {
  return (offset - text.find_last_not_of('\\', offset - 1)) % 2 == 0;
}

size_t FindClosingQuote(std::string_view text, size_t opening, const CsvDialect& dialect) {
  size_t offset = opening;
  while ((offset = text.find(dialect.quote, offset + 1)) != std::string_view::npos) {
    if (dialect.backslash_escapes && IsBackslashEscaped(text, offset)) continue;
    if (offset + 1 == text.size() || text[offset + 1] != dialect.quote) break;
    ++offset;
  }
  return offset;
}

void ValidateClosingQuote(std::string_view text, size_t opening, size_t closing, const CsvDialect& dialect) {
  const size_t next = text.find_first_not_of(' ', closing + 1);
  if (next == std::string_view::npos || IsCellSeparator(text[next], dialect)) return;
  throw LineError(
      text.substr(0, opening),
      "a quote is not closed at the end of its cell; close it, and double any quotes within the cell");
}

// Returns the size of some complete rows at the start of `text`. Scans 64 bytes at a time, since this step is
// serial. While every quote is at a cell boundary or next to another quote, the parity of the quote count
// tells which bytes are quoted.
size_t SkipRegularRows(std::string_view text, const CsvDialect& dialect) {
  size_t complete_bytes = 0;
  uint64_t quoted = 0;
  uint64_t edges = ~uint64_t{0};
  uint64_t closing = 0;
  for (size_t offset = 0; offset + 64 <= text.size(); offset += 64) {
    const uint8_t* const bytes = AsBytes(text) + offset;
    const uint64_t quotes = ComputeMatchMask(bytes, dialect.quote);
    const uint64_t previous_edge = edges >> 63;
    edges = quotes | ComputeMatchMask(bytes, dialect.delimiter) | ComputeMatchMask(bytes, '\n') |
            ComputeMatchMask(bytes, '\r');
    // From an opening quote up to, but not including, its closing one.
    quoted = quotes ^ quoted >> 63;
    for (int shift = 1; shift < 64; shift *= 2) quoted ^= quoted << shift;
    const uint64_t previous_closing = std::exchange(closing, quotes & ~quoted) >> 63;
    if ((quotes & quoted & ~(edges << 1 | previous_edge)) != 0 ||
        ((closing << 1 | previous_closing) & ~edges) != 0)
      break;
    const uint64_t line_ends = ComputeMatchMask(bytes, dialect.line_end) & ~quoted;
    complete_bytes = line_ends == 0 ? complete_bytes : offset + std::bit_width(line_ends);
  }
  return complete_bytes;
}

// Whether the character at `offset` in a quoted cell is a backslash that escapes the next one.
bool IsEscapingBackslash(std::string_view text, size_t offset, const CsvDialect& dialect) {
  return dialect.backslash_escapes && text[offset] == '\\' && offset + 1 < text.size() &&
         (text[offset + 1] == dialect.quote || text[offset + 1] == '\\');
}

// Returns the value of `text`, which is the part of a cell between its quotes.
std::string UnescapeCsvText(std::string_view text, const CsvDialect& dialect) {
  std::string value;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == dialect.quote || IsEscapingBackslash(text, i, dialect)) ++i;
    value += text[i];
  }
  return value;
}

}  // namespace

CsvCell ScanCsvCell(std::string_view text, size_t& offset, const CsvDialect& dialect) {
  assert(offset <= text.size());
  CsvCell cell;
  const bool is_padded = offset < text.size() && IsDelimiterPadding(text, offset, dialect);
  size_t tail_begin = offset + (is_padded ? 1 : 0);  // Of the text that is not between quotes.
  if (dialect.quote != 0 && text.substr(tail_begin).starts_with(dialect.quote)) {
    const size_t closing = FindClosingQuote(text, tail_begin, dialect);
    cell.has_open_quote = closing == std::string_view::npos;
    cell.is_quoted = !dialect.is_lenient || (!cell.has_open_quote && IsCellEnd(text, closing + 1, dialect));
    if (cell.is_quoted) {
      cell.value = UnescapeCsvText(text.substr(tail_begin + 1, closing - tail_begin - 1), dialect);
      tail_begin = cell.has_open_quote ? text.size() : closing + 1;
    }
  }
  size_t end = tail_begin;
  while (!IsCellEnd(text, end, dialect)) ++end;
  const std::string_view tail = text.substr(tail_begin, end - tail_begin);
  cell.has_stray_quote = cell.is_quoted ? !TrimWhitespace(tail).empty() : tail.contains(dialect.quote);
  if (!cell.is_quoted || cell.has_stray_quote) cell.value += tail;
  cell.raw = text.substr(offset, end - offset);
  cell.ends_row = !text.substr(end).starts_with(dialect.delimiter);
  offset = std::min(text.size(), end + (text.substr(end).starts_with("\r\n") ? 2 : 1));
  return cell;
}

std::vector<CsvCell> SplitCsvRow(std::string_view text, size_t& offset, const CsvDialect& dialect) {
  std::vector<CsvCell> cells;
  while (cells.empty() || !cells.back().ends_row) cells.push_back(ScanCsvCell(text, offset, dialect));
  return cells;
}

int64_t FindLastRowEnd(std::string_view text, const CsvDialect& dialect, bool is_last) {
  assert(!dialect.is_lenient);
  if (text.empty()) return 0;
  const bool may_skip =
      dialect.is_standard() && dialect.quote != 0 && text.find(dialect.quote) != std::string_view::npos;
  int64_t complete_bytes = may_skip ? static_cast<int64_t>(SkipRegularRows(text, dialect)) : 0;
  for (size_t start = complete_bytes;;) {
    const size_t opening = FindOpeningQuote(text, start, dialect);
    const size_t unquoted = std::min(opening, text.size()) - start;
    if (const void* line_end = memrchr(text.data() + start, dialect.line_end, unquoted)) {
      complete_bytes = static_cast<const char*>(line_end) + 1 - text.data();
    }
    if (opening == std::string_view::npos) return is_last ? std::ssize(text) : complete_bytes;
    const size_t closing = FindClosingQuote(text, opening, dialect);
    if (closing == std::string_view::npos && is_last)
      throw LineError(text.substr(0, opening), "a quote is never closed");
    if (closing == std::string_view::npos) return complete_bytes;
    ValidateClosingQuote(text, opening, closing, dialect);
    start = closing + 1;
  }
}

void AppendStandardRows(std::string_view rows, const CsvDialect& dialect, Buffer<char>& out) {
  out.Reserve(out.size() + std::ssize(rows));
  for (size_t offset = 0; offset < rows.size();) {
    const size_t opening = FindOpeningQuote(rows, offset, dialect);
    for (; offset < std::min(opening, rows.size()); ++offset) {
      if (!IsDelimiterPadding(rows, offset, dialect)) out.PushBack(rows[offset]);
    }
    if (opening == std::string_view::npos) return;
    const size_t closing = FindClosingQuote(rows, opening, dialect);
    assert(closing != std::string_view::npos);
    for (; offset <= closing; ++offset) {
      const bool is_escape = IsEscapingBackslash(rows, offset, dialect);
      if (is_escape) ++offset;
      if (is_escape && rows[offset] == dialect.quote) out.PushBack(dialect.quote);
      out.PushBack(rows[offset]);
    }
  }
}

}  // namespace hivize
