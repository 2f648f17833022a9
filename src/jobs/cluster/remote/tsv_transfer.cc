#include "jobs/cluster/remote/tsv_transfer.h"

#include <fmt/ranges.h>

#include "core/io/block_reader.h"
#include "core/io/process.h"
#include "hiveql/syntax/quote.h"

namespace hivize {
namespace {

// A second TSV parser, because the file must not pass through this process, and awk is the only language that
// every gateway has. A test compares it with TsvRowReader. `line` buffers the lines from `current` on.
constexpr std::string_view kTsvToHiveTextProgram = R"awk(
function has_line(n,   text) {
  while (read_count < n && (getline text) > 0) line[++read_count] = text
  return read_count >= n
}
function reject_row(reason) {
  print ENVIRON["origin"] ", line " row_start ": " reason | "cat >&2"
  exit 1
}
function read_quoted(   n, tail, quote, after) {
  cell = ""
  tail = substr(rest, 2)
  for (n = current; length(cell) < max_bytes;) {
    if (!(quote = index(tail, "\""))) {
      if (!has_line(++n)) return 0
      cell = cell tail "\n"
      tail = line[n]
      continue
    }
    cell = cell substr(tail, 1, quote - 1)
    tail = substr(tail, quote + 1)
    after = substr(tail, 1, 1)
    if (after == "\"") {
      cell = cell after
      tail = substr(tail, 2)
      continue
    }
    if (tail != "" && tail != "\r" && after != delimiter) return 0
    while (current < n) delete line[current++]
    rest = tail
    return 1
  }
  return 0
}
function escape_cell(text,   remainder) {
  if (text ~ /[\200-\377]/) {
    remainder = text
    gsub(character, " ", remainder)
    if (remainder ~ /[\200-\377]/) reject_row("the text is not UTF-8; convert it to UTF-8")
  }
  if (text !~ /[%\\\t\n\r]/) return text
  gsub(/%/, "%25", text); gsub(/\\/, "%5C", text)
  gsub(/\t/, "%09", text); gsub(/\n/, "%0A", text); gsub(/\r/, "%0D", text)
  return text
}
BEGIN {
  tail_byte = "[\200-\277]"
  character = "[\302-\337]" tail_byte "|(\340[\240-\277]|[\341-\354\356\357]" tail_byte "|\355[\200-\237])" tail_byte \
      "|(\360[\220-\277]|[\361-\363]" tail_byte "|\364[\200-\217])" tail_byte tail_byte
  for (current = 1; has_line(current); current++) {
    delete line[current - 1]
    if (current <= header_lines) continue
    row_start = current; rest = line[current]; row = ""; cell_count = 0; unnamed = 0; is_blank = 1
    do {
      is_quoted = substr(rest, 1, 1) == "\"" && read_quoted()
      end = index(rest, delimiter)
      if (!is_quoted) cell = end ? substr(rest, 1, end - 1) : rest
      if (!is_quoted && !end) sub(/\r$/, "", cell)
      rest = substr(rest, end + 1)
      is_null = !is_quoted && (cell == "" || cell == "\\N")
      if (is_quoted || cell != "") is_blank = 0
      if (substr(named, ++cell_count, 1) == "y") row = row "\t" (is_null ? "\\N" : escape_cell(cell))
      else if (!is_null && !unnamed) unnamed = cell_count
    } while (end)
    if (is_blank || (cell_count == 1 && cell ~ /^ *$/ && length(named) > 1)) continue
    if (cell_count < length(named)) reject_row(sprintf(short_row, cell_count, length(named)))
    if (unnamed) reject_row(sprintf(unnamed_cell, unnamed))
    print substr(row, 2)
  }
})awk";

}  // namespace

std::string BuildTsvEncodeCommand(const TsvHeader& header, const std::string& origin) {
  std::string named_flags;
  for (const std::string& name : header.names) named_flags += name.empty() ? 'n' : 'y';
  std::vector<std::string> arguments = {"env", "LC_ALL=C", "origin=" + origin, "awk"};
  for (const std::string& variable :
       {fmt::format("delimiter={}", header.delimiter), fmt::format("header_lines={}", header.line_count),
        "named=" + named_flags, fmt::format("max_bytes={}", kMaxLineBytes),
        "short_row=" + fmt::format(kTsvShortRow, "%d", "%d"),
        "unnamed_cell=" + fmt::format(kTsvUnnamedCell, "%d")}) {
    arguments.insert(arguments.end(), {"-v", variable});
  }
  arguments.emplace_back(kTsvToHiveTextProgram);
  return QuoteShellWords(arguments);
}

std::string BuildCellDecodeExpression(std::string_view cell) {
  std::string value(cell);
  for (const char c : {'\t', '\n', '\r', '\\', '%'}) {
    value = fmt::format("replace({}, '%{:02X}', {})", value, c, hiveql::QuoteHiveString({&c, 1}));
  }
  return value;
}

std::string BuildTsvRowExpression(const std::vector<std::string>& texts) {
  using hiveql::QuoteHiveString;
  std::vector<std::string> cells;
  for (const std::string& text : texts) {
    cells.push_back(fmt::format(
        "CASE WHEN {0} RLIKE {1} THEN concat({2}, replace({0}, {2}, {3}), {2}) ELSE coalesce({0}, '') END",
        text, QuoteHiveString(R"([\t\n\r"]|\A(\\N)?\z)"), QuoteHiveString("\""), QuoteHiveString("\"\"")));
  }
  return fmt::format("regexp_replace(concat_ws({}, {}), {}, {})", QuoteHiveString("\t"),
                     fmt::join(cells, ", "), QuoteHiveString(R"(\A\t*\z)"), QuoteHiveString(R"(\\N$0)"));
}

}  // namespace hivize
