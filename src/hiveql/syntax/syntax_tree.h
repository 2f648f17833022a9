#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/duckdb/duckdb.h"

namespace hivize::hiveql {

// An object, list or scalar in DuckDB's parse tree. Absent, null, false and empty values are all empty nodes.
struct Node {
  std::string key;  // The node's key in its parent object.
  std::string text;
  std::vector<Node> items;

  const Node& operator[](std::string_view name) const;
  explicit operator bool() const { return !text.empty() || !items.empty(); }
  bool Is(std::string_view value) const { return text == value; }
  // Returns `text` without kCallMarker.
  std::string GetName() const;

  bool operator==(const Node&) const = default;
};

// Parses one HiveQL query. The "function_name" of each call and operator is the Hive name.
Node ParseQuery(DuckDb& duckdb, std::string_view query);

}  // namespace hivize::hiveql
