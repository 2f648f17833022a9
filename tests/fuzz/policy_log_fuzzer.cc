// Reads the input as a log. The reader may reject it, but any rows that it returns must be consistent.

#include <algorithm>

#include "core/base/bytes.h"
#include "core/base/percent_encoding.h"
#include "fuzz/require.h"
#include "inventory/gpfs/log_line.h"
#include "inventory/gpfs/read_policy_log.h"

namespace hivize {
namespace {

void CheckRows(const std::string& log, const LogTable& table) {
  Require(table.schema->HasDistinctFieldNames(), "columns have distinct names");
  const bool is_plain = !log.empty() && (std::isdigit(static_cast<uint8_t>(log[0])) != 0 || log[0] == '#');
  Require(
      !is_plain || std::ssize(table.rows) + std::ssize(table.bad_lines) <= std::ranges::count(log, '\n') + 1,
      "no line counts twice");
  for (const LogRow& row : table.rows) {
    const std::string& path = row.at("path");
    Require(path.starts_with('/') && path.find('\0') == std::string::npos, "paths are absolute, without NUL");
    if (const auto exact = row.find("path_bytes"); exact != row.end()) {
      Require(exact->second != path && EncodeInvalidUtf8(exact->second) == path,
              "path is the encoding of path_bytes");
    }
    if (const auto tld = row.find("tld"); tld != row.end()) {
      Require(path.substr(path.find_first_not_of('/')).starts_with(tld->second),
              "paths start with their tld");
    }
  }
}

void CheckLog(const std::string& log, LogOptions options) {
  options.max_bad_lines = INT64_MAX;
  try {
    CheckRows(log, ReadLog({log}, options, "/"));
  } catch (const InferredSchemaMismatch&) {
    Require(false, "the final schema matches every line");
  } catch (const BadLogLine&) {
    Require(false, "a bad line is reported with its location");
  } catch (const Error& error) {
    Require(std::string_view(error.what()).find("log") != std::string_view::npos, "errors name the log");
  }
}

}  // namespace
}  // namespace hivize

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using hivize::Escape;
  const std::string log(hivize::AsStringView(data, size));
  hivize::CheckLog(log, {});
  hivize::CheckLog(log, {.show_fields = {"size", "mtime", "mode", "path"},
                         .escape = size % 2 == 0 ? Escape::kPercent : Escape::kNone});
  return 0;
}
