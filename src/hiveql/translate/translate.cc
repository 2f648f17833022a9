#include "hiveql/translate/translate.h"

#include <algorithm>

#include "hiveql/translate/translator.h"

namespace hivize::hiveql {

Relation TranslateQuery(DuckDb& duckdb, std::string_view query, const TableLookup& lookup,
                        std::string_view current_database) {
  Translator translator(lookup, {std::string(current_database), std::chrono::system_clock::now()});
  RowSet rows = translator.TranslateQueryNode(ParseQuery(duckdb, query), nullptr);
  arrow::FieldVector fields;
  std::set<int> partition_keys;
  for (const ColumnBinding& column : rows.columns) {
    if (column.value.is_partition_key) partition_keys.insert(fields.size());
    fields.push_back(arrow::field(column.name, column.value.type));
  }
  return {std::move(rows.sql), arrow::schema(fields), partition_keys};
}

std::string SimplifyErrorMessage(std::string message) {
  message = message.substr(0, std::min(message.find("\n\nLINE "), message.find("\nEither add it")));
  const auto remove_through = [&](std::string_view text) {
    if (message.contains(text)) message.erase(0, message.find(text) + text.size());
  };
  // The failing cast of MakeError.
  constexpr std::string_view kPrefix = "Could not convert string '";
  constexpr std::string_view kSuffix = "' to BOOL";
  if (message.contains(kPrefix) && message.ends_with(kSuffix)) {
    remove_through(kPrefix);
    return message.substr(0, message.size() - kSuffix.size());
  }
  remove_through(" Error: ");  // As in "DuckDB: Binder Error: ".
  for (size_t begin = message.find('#'); begin != std::string::npos; begin = message.find('#', begin + 1)) {
    const size_t end = message.find_first_not_of("0123456789", begin + 1);
    if (end != std::string::npos && message[end] == '"') message.erase(begin, end - begin);
  }
  return message;
}

}  // namespace hivize::hiveql
