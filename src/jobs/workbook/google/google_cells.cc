#include "jobs/workbook/google/google_cells.h"

#include <fmt/chrono.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "core/base/string_util.h"
#include "core/types/number_parser.h"

namespace hivize {
namespace {

using nlohmann::json;

constexpr int64_t kSerialMillisecondsPerDay = 24 * 3600 * 1000;
// The days from 1899-12-30, where serial numbers start, to 0001-01-01 and to 10000-01-01.
constexpr double kFirstSerial = -693'593;
constexpr double kEndSerial = 2'958'466;

// Returns the shortest text that round-trips, in fixed notation unless the magnitude is extreme.
std::string FormatCellNumber(double number) {
  if (number != 0 && (std::abs(number) < 1e-20 || std::abs(number) >= 1e20)) return fmt::format("{}", number);
  std::array<char, 64> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number, std::chars_format::fixed).ptr};
}

std::string FormatClockTime(int64_t milliseconds) {
  const int64_t seconds = milliseconds / 1000;
  std::string text = fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
  if (milliseconds % 1000 == 0) return text;
  text += fmt::format(".{:03}", milliseconds % 1000);
  return text.substr(0, text.find_last_not_of('0') + 1);
}

// Detects an elapsed-time token such as [h] or [mm]. Brackets also enclose colours, conditions and locales.
bool IsDurationPattern(const std::string& pattern) {
  for (size_t offset = 0; (offset = pattern.find('[', offset)) != std::string::npos; ++offset) {
    const size_t end = pattern.find_first_not_of("hmsHMS", offset + 1);
    if (end != std::string::npos && end > offset + 1 && pattern[end] == ']') return true;
  }
  return false;
}

// Formats `serial` without loss: a DATE cell keeps its time of day, and a TIME cell keeps its date.
std::string FormatSerialNumber(double serial, const std::string& type, const std::string& pattern) {
  using namespace std::chrono;
  const milliseconds since_epoch(std::llround(serial * kSerialMillisecondsPerDay));
  if (IsDurationPattern(pattern) || (type == "TIME" && serial >= 0 && serial < 1)) {
    return (serial < 0 ? "-" : "") + FormatClockTime(std::abs(since_epoch.count()));
  }
  const days whole_days = floor<days>(since_epoch);
  std::string date = fmt::format("{:%F}", sys_days(1899y / 12 / 30) + whole_days);
  if (type == "DATE" && since_epoch == whole_days) return date;
  return date + " " + FormatClockTime((since_epoch - whole_days).count());
}

Cell MakeNumberCell(double number, const json& format) {
  const std::string type = format.value("type", "");
  const std::string pattern = format.value("pattern", "");
  const bool is_temporal = type == "DATE" || type == "TIME" || type == "DATE_TIME";
  if (is_temporal && number >= kFirstSerial && number < kEndSerial)
    return {FormatSerialNumber(number, type, pattern)};
  std::string text = FormatCellNumber(number);
  // Spreadsheets use a pattern such as 00000 to preserve the leading zeros of an identifier.
  if (pattern.find_first_not_of('0') == std::string::npos && text.size() < pattern.size() &&
      text.find_first_not_of("0123456789") == std::string::npos) {
    text.insert(0, pattern.size() - text.size(), '0');
  }
  return {std::move(text), Cell::Kind::kNumber};
}

std::string FormatCellError(const std::string& type) {
  static const std::map<std::string, std::string> display_texts = {
      {"NULL_VALUE", "#NULL!"}, {"DIVIDE_BY_ZERO", "#DIV/0!"},
      {"VALUE", "#VALUE!"},     {"REF", "#REF!"},
      {"NAME", "#NAME?"},       {"NUM", "#NUM!"},
      {"N_A", "#N/A"},          {"LOADING", "Loading..."}};
  const auto found = display_texts.find(type);
  return found == display_texts.end() ? "#ERROR!" : found->second;
}

Cell ParseCellData(json& data) {
  const json& value = data["effectiveValue"];
  if (value.contains("stringValue")) return {value["stringValue"]};
  if (value.contains("boolValue")) return {value["boolValue"].dump(), Cell::Kind::kBoolean};
  if (value.contains("errorValue"))
    return {FormatCellError(value["errorValue"].value("type", "")), Cell::Kind::kError};
  if (!value.contains("numberValue")) return {};
  const json& format = data["effectiveFormat"]["numberFormat"];
  return MakeNumberCell(value["numberValue"], format.is_object() ? format : json::object());
}

}  // namespace

TabContent ParseTab(const std::string& spreadsheet) {
  constexpr int kRowDepth = 6;
  Grid grid;
  size_t column_count = 0;
  // Discard each parsed row from the JSON tree, which takes ten times the memory of the grid.
  const json remainder = json::parse(spreadsheet, [&](int depth, json::parse_event_t event, json& parsed) {
    if (event != json::parse_event_t::object_end || depth != kRowDepth) return true;
    GridRow& row = grid.rows.emplace_back();
    for (json& data : parsed["values"]) row.push_back(ParseCellData(data));
    while (!row.empty() && row.back().text.empty()) row.pop_back();
    column_count = std::max(column_count, row.size());
    return false;
  });
  for (GridRow& row : grid.rows) {
    if (!row.empty()) row.resize(column_count);
  }
  return {remainder.value("/sheets/0/properties/sheetId"_json_pointer, 0), std::move(grid)};
}

json ToRawValue(const Cell& cell) {
  if (cell.text.empty()) return nullptr;
  if (cell.kind == Cell::Kind::kBoolean) return EqualsIgnoringCase(cell.text, "true");
  if (cell.kind == Cell::Kind::kNumber) {
    const std::optional<double> number = ParseFloat<double>(cell.text, {});
    const bool has_exponent = cell.text.find_first_of("eE") != std::string::npos;
    if (number && std::isfinite(*number) && (has_exponent || std::abs(*number) <= 0x1p53)) return *number;
  }
  return cell.text;
}

json ToCellData(const Cell& cell) {
  json value = ToRawValue(cell);
  json data = json::object();
  if (value.is_null()) return data;
  const char* kind = value.is_string() ? "stringValue" : value.is_boolean() ? "boolValue" : "numberValue";
  data["userEnteredValue"][kind] = std::move(value);
  return data;
}

}  // namespace hivize
