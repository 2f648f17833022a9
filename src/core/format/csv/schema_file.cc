#include "core/format/csv/schema_file.h"

#include <arrow/util/utf8.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "core/base/byte_order_mark.h"
#include "core/base/string_util.h"
#include "core/format/csv/csv_splitter.h"
#include "core/format/csv/delimiter_detection.h"
#include "core/io/block_reader.h"
#include "core/io/file.h"
#include "core/types/hive_type.h"
#include "core/types/text_parser.h"

namespace hivize {
namespace {

// The unvalidated fields of one column declaration.
struct SchemaEntry {
  int64_t line = 0;
  std::map<std::string, std::string> fields;

  void SetField(std::string_view key, std::string_view value) {
    const std::string lower = ToLowercase(TrimWhitespace(key));
    fields[lower == "type" || lower == "data type" || lower == "data_type" ? "datatype" : lower] =
        TrimWhitespace(value);
  }
};

// Returns the values of `row`. The comma of an unquoted decimal(10,2) belongs to the type.
std::vector<std::string> JoinDecimalTypes(const std::vector<CsvCell>& row, char delimiter) {
  std::vector<std::string> cells;
  for (const CsvCell& cell : row) {
    const bool continues_type = !cells.empty() &&
                                ToLowercase(TrimWhitespace(cells.back())).starts_with("decimal(") &&
                                !cells.back().contains(')');
    (continues_type ? cells.back() += delimiter : cells.emplace_back()) += cell.value;
  }
  return cells;
}

SchemaEntry MakeSchemaEntry(int64_t line, const std::vector<std::string>& header,
                            const std::vector<std::string>& cells) {
  SchemaEntry entry{line};
  for (size_t i = 0; i < cells.size(); ++i) {
    if (i < header.size()) {
      entry.SetField(header[i], cells[i]);
    } else if (!TrimWhitespace(cells[i]).empty()) {
      Fail("line {} has more cells than the header; put quotes around a format that contains the delimiter",
           line);
    }
  }
  return entry;
}

// Locates the header and its delimiter by the known field names. Returns nullopt if there is no such header.
std::optional<std::vector<SchemaEntry>> ParseCsvSchema(std::string_view text) {
  std::vector<SchemaEntry> entries;
  std::vector<std::string> header;
  const char delimiter =
      DetectDelimiter(text, {.expected_names = {"name", "datatype", "type", "data type", "data_type"}})
          .delimiter;
  int64_t line_number = 1;
  for (size_t start = 0, end = 0; start < text.size(); start = end) {
    const std::vector<CsvCell> row =
        SplitCsvRow(text, end, {.delimiter = delimiter, .space_after_delimiter = true});
    const std::vector<std::string> cells = JoinDecimalTypes(row, delimiter);
    if (!header.empty() && row.back().has_open_quote) Fail("line {}: a quote is never closed", line_number);
    SchemaEntry entry = MakeSchemaEntry(line_number, header.empty() ? cells : header, cells);
    if (header.empty()) {
      if (entry.fields.contains("name") && entry.fields.contains("datatype")) header = cells;
    } else if (!std::ranges::all_of(entry.fields | std::views::values, &std::string::empty)) {
      entries.push_back(std::move(entry));
    }
    line_number += CountLineEnds(text.substr(start, end - start));
  }
  if (header.empty()) return std::nullopt;
  return entries;
}

SchemaEntry MakeSchemaEntry(const YAML::Node& column) {
  SchemaEntry entry{column.Mark().line + 1};
  if (!column.IsMap()) return entry;
  for (const auto& field : column) entry.SetField(field.first.Scalar(), field.second.Scalar());
  return entry;
}

// Accepts a list of columns, at the top level or under `columns`, or a map keyed by name. JSON is valid YAML.
std::vector<SchemaEntry> ParseYamlSchema(std::string text) {
  // yaml-cpp does not accept CR alone as a line end.
  if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');
  const YAML::Node root = YAML::Load(text);
  const bool is_wrapped = root.IsMap() && root["columns"] && root["columns"].IsSequence();
  const YAML::Node columns = is_wrapped ? root["columns"] : root;
  std::vector<SchemaEntry> entries;
  for (const auto& column : columns) {
    if (columns.IsSequence()) {
      entries.push_back(MakeSchemaEntry(column));
      continue;
    }
    SchemaEntry& entry = entries.emplace_back(MakeSchemaEntry(column.second));
    entry.SetField("name", column.first.Scalar());
    if (column.second.IsScalar()) entry.SetField("datatype", column.second.Scalar());
  }
  return entries;
}

ColumnSpec MakeColumnSpec(SchemaEntry entry) {
  try {
    for (const char* required : {"name", "datatype"}) {
      if (entry.fields[required].empty()) Fail("a column has no {}", required);
    }
    const HiveType type = ParseHiveType(entry.fields["datatype"]);
    ColumnSpec spec{entry.fields["name"], type.type, entry.fields["format"], type.max_length};
    const TextParser format_validator(spec, TextParser::Strictness::kLenient);
    return spec;
  } catch (const Error& error) {
    Fail("line {}: {}", entry.line, error.what());
  }
}

}  // namespace

std::vector<ColumnSpec> ReadSchemaFile(const fs::path& path) {
  return ParseSchemaText(ReadWholeFile(path), path);
}

std::vector<ColumnSpec> ParseSchemaText(std::string_view text, const std::string& origin) try {
  arrow::util::InitializeUTF8();
  if (!arrow::util::ValidateUTF8(text)) Fail("a schema file must be saved as UTF-8");
  text = SkipByteOrderMarks(text);
  std::optional<std::vector<SchemaEntry>> entries = ParseCsvSchema(text);
  if (!entries) entries = ParseYamlSchema(std::string(text));
  if (entries->empty()) {
    Fail(
        "no columns found; a schema file is a table with the header name,datatype, or such a list in YAML or "
        "JSON");
  }
  std::vector<ColumnSpec> specs;
  std::set<std::string> names;
  for (const SchemaEntry& entry : *entries) {
    const ColumnSpec& spec = specs.emplace_back(MakeColumnSpec(entry));
    if (!names.insert(ToLowercase(spec.name)).second) {
      Fail("line {}: column {} is declared twice", entry.line, QuoteValue(spec.name));
    }
  }
  return specs;
} catch (const YAML::ParserException& error) {
  Fail("{}: line {}: invalid YAML or JSON ({}), and no CSV header with name and datatype", origin,
       error.mark.line + 1, error.msg);
} catch (const std::exception& error) {
  Fail("{}: {}", origin, error.what());
}

}  // namespace hivize
