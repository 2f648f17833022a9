#include "jobs/workbook/workbook.h"

#include <arrow/array/builder_binary.h>
#include <arrow/table.h>

#include <algorithm>
#include <ranges>

#include "core/base/string_util.h"
#include "core/format/csv/csv_writer.h"
#include "core/format/csv/decimal_mark.h"
#include "core/format/csv/schema_file.h"

namespace hivize {
namespace {

void CheckGridRow(const GridRow& cells, size_t row, size_t column_count) {
  RejectErrorCells(cells, row);
  for (size_t column = column_count; column < cells.size(); ++column) {
    if (TrimWhitespace(cells[column].text).empty()) continue;
    Fail("row {} has more cells than the header, starting at {}; quote each cell that contains the delimiter",
         row + 1, QuoteValue(cells[column].text));
  }
}

// Converts the rows below `header` to string columns, as Workbook::ReadTable describes.
std::shared_ptr<arrow::Table> ConvertGridToTable(const Grid& grid, const TabHeader& header) {
  std::vector<const GridRow*> body;
  for (size_t row = header.row_index; row < grid.rows.size(); ++row) {
    CheckGridRow(grid.rows[row], row, header.names.size());
    if (row > header.row_index && !IsBlankRow(grid.rows[row])) body.push_back(&grid.rows[row]);
  }
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (size_t column = 0; column < header.names.size(); ++column) {
    arrow::StringBuilder builder;
    bool is_blank = true;
    for (const GridRow* row : body) {
      const std::string& text = GetCell(*row, column).text;
      CheckStatus(text.empty() ? builder.AppendNull() : builder.Append(text));
      is_blank = is_blank && TrimWhitespace(text).empty();
    }
    std::string name = header.names[column];
    if (name.empty()) {
      if (is_blank) continue;
      name = fmt::format("column_{}", column + 1);
      while (header.FindColumnIndex(name)) name += '_';
    }
    arrays.push_back(UnwrapResult(builder.Finish()));
    fields.push_back(AnnotateDelimiter(arrow::field(name, arrow::utf8()), grid.delimiter));
  }
  return arrow::Table::Make(arrow::schema(std::move(fields)), arrays, std::ssize(body));
}

}  // namespace

std::string_view StripTabExtension(std::string_view tab) {
  const std::string name = ToLowercase(tab);
  return name.ends_with(".csv") || name.ends_with(".tsv") ? tab.substr(0, tab.rfind('.')) : tab;
}

bool Workbook::HasTab(const std::string& tab) {
  return std::ranges::any_of(ListTabs(), [&](const auto& name) { return EqualsIgnoringCase(name, tab); });
}

TabTable Workbook::ReadTable(const std::string& tab, const std::vector<ColumnSpec>& declared_columns) {
  const std::vector expected_columns(std::from_range,
                                     declared_columns | std::views::transform(&ColumnSpec::name));
  const Grid grid = ReadGrid(tab, expected_columns);
  TabTable table;
  RunWithErrorContext("tab " + QuoteValue(tab), [&] {
    const TabHeader header = FindTabHeader(grid, expected_columns);
    table = {ConvertGridToTable(grid, header), header.title_row_count};
  });
  return table;
}

std::vector<ColumnSpec> Workbook::ReadSchema(const std::string& tab, const std::string& origin) {
  const Grid grid = ReadGrid(tab, {"name", "datatype"});
  // Write one line for each row, so that line numbers in messages are row numbers.
  std::string text;
  for (size_t row = 0; row < grid.rows.size(); ++row) {
    RunWithErrorContext(origin, [&] { RejectErrorCells(grid.rows[row], row); });
    for (const Cell& cell : grid.rows[row]) {
      std::string value = cell.text;
      std::ranges::replace_if(value, [](char c) { return c == '\n' || c == '\r'; }, ' ');
      if (&cell != grid.rows[row].data()) text += ',';
      if (!value.empty()) AppendCsvCell(value, CsvStyle::kExact, {}, text);
    }
    text += '\n';
  }
  return ParseSchemaText(text, origin);
}

void Workbook::FailForMissingTab(const std::string& tab) {
  const std::vector<std::string> tabs = ListTabs();
  Fail("the workbook {} has no tab {}; {}", id(), QuoteValue(tab),
       tabs.empty() ? "it is empty" : "its tabs are " + FormatNameList(tabs));
}

}  // namespace hivize
