#include "core/format/csv/column_names.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "core/base/string_util.h"
#include "core/io/process.h"

namespace hivize {
namespace {

// Counts the cells of `row` without the trailing empty ones.
size_t CountUsedCells(const SampleRow& row) {
  const auto is_non_blank = [](const std::string& cell) { return !TrimColumnName(cell).empty(); };
  return row.cells.rend() - std::find_if(row.cells.rbegin(), row.cells.rend(), is_non_blank);
}

void ValidateColumnNameCount(const SampleRow& row, const std::vector<std::string>& columns) {
  if (columns.empty() || (columns.size() >= CountUsedCells(row) && columns.size() <= row.cells.size()))
    return;
  Fail(
      "[[columns]] has {}, but the row has {}; give one name for each cell, or set the delimiter with "
      "[[delimiter]]",
      FormatCount(std::ssize(columns), "name", "names"), FormatCount(std::ssize(row.cells), "cell", "cells"));
}

void ValidateHeaderRow(const CsvHeader& header, const CsvOptions& options) {
  if (header.alternative && options.is_tab) throw Error(DescribeAmbiguousTabHeader(header));
  if (header.alternative) {
    Fail("{}; add {} for the first, or {} for the second", DescribeAmbiguousHeader(header),
         FormatColumnsOption(header.row), FormatColumnsOption(header.below[*header.alternative]));
  }
  if (header.match_count > 0 || options.is_tab) return;
  if (const std::optional<size_t> column = FindDataCell(header)) {
    Fail(
        "{} looks like data, not a column name; add a header row or [[no_header]], or if this row is the "
        "header, add {}",
        QuoteValue(TrimColumnName(header.row.cells[*column])), FormatColumnsOption(header.row));
  }
  if (!options.columns.empty() && std::ranges::none_of(header.below, LooksLikeData)) {
    Fail(
        "[[columns]] would replace the row that starts with {}, which may be data; add [[no_header]], or if "
        "it is the header, keep one of its names in [[columns]]",
        QuoteValue(header.row.cells[0]));
  }
}

}  // namespace

std::vector<std::string> GetHeaderNames(const CsvHeader& header, const CsvOptions& options) {
  if (const int64_t count = std::ssize(header.row.cells) + header.row.omitted_cell_count;
      count > kMaxColumnCount) {
    Fail("there are {} columns, and the limit is {}", FormatCount(count), FormatCount(kMaxColumnCount));
  }
  ValidateColumnNameCount(header.row, options.columns);
  if (options.no_header) return std::vector<std::string>(header.row.cells.size());
  ValidateHeaderRow(header, options);
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const std::string& cell : header.row.cells) {
    const std::string& name = names.emplace_back(TrimColumnName(cell));
    if (options.columns.empty() && !name.empty() && !seen.insert(ToLowercase(name)).second) {
      Fail("the header names the column {} twice; rename one{}", QuoteValue(name),
           options.is_tab ? "" : ", or add " + FormatColumnsOption(header.row));
    }
  }
  return names;
}

std::string FormatColumnsOption(const SampleRow& header) {
  constexpr size_t kMaxListBytes = 1000;
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (size_t index = 0; index < CountUsedCells(header); ++index) {
    std::string stem(TrimColumnName(header.cells[index]));
    std::erase_if(stem, [](unsigned char c) { return c == ',' || c < ' ' || c == 0x7F; });
    if (stem.empty()) stem = fmt::format("column_{}", index + 1);
    std::string& name = names.emplace_back(stem);
    for (int suffix = 2; !seen.insert(ToLowercase(name)).second; ++suffix)
      name = fmt::format("{}_{}", stem, suffix);
  }
  const std::string list = fmt::to_string(fmt::join(names, ","));
  if (list.size() > kMaxListBytes)
    return FormatMessage("[[columns]] with its {} names", FormatCount(std::ssize(names)));
  return FormatMessage("[[columns]] {}", QuoteShellWords({list}));
}

}  // namespace hivize
