#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace hivize::hiveql {

// Returns the non-empty statements of `script`, without semicolons and surrounding comments.
std::vector<std::string> SplitScript(std::string_view script);

enum class StatementKind {
  kQuery,    // SELECT, also after WITH or FROM. Valid in CREATE TABLE AS.
  kListing,  // SHOW, DESCRIBE and EXPLAIN, which return rows but are not queries.
  kOther,    // Returns no rows.
};

StatementKind ClassifyStatement(std::string_view statement);
inline bool ReturnsRows(std::string_view statement) {
  return ClassifyStatement(statement) != StatementKind::kOther;
}

// Returns whether any statement of `script` can change a table or a database.
bool HasWriteStatement(std::string_view script);

// Holds the values that SET statements define for ${name}, ${hivevar:name} and ${hiveconf:name}.
class Variables {
 public:
  // Does nothing unless `statement` is "SET name=value".
  void RecordAssignment(std::string_view statement);
  // Substitutes variables textually, as Hive does. Undefined variables are left unchanged.
  std::string Expand(std::string_view statement) const;

 private:
  std::map<std::string, std::string, std::less<>> values_;
};

}  // namespace hivize::hiveql
