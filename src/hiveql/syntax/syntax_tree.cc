#include "hiveql/syntax/syntax_tree.h"

#include <arrow/array.h>
#include <arrow/table.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "hiveql/syntax/lexer.h"
#include "hiveql/syntax/rewrite.h"

namespace hivize::hiveql {
namespace {

using nlohmann::json;

// Returns Hive's precedence for the operators that have equal precedence in DuckDB, and 0 for other nodes.
int GetBitwisePrecedence(const json& node) {
  const std::string name = node.value("function_name", "");
  return name == "|" ? 1 : name == "&" ? 2 : name == "||" ? 3 : 0;
}

class TreeReader {
 public:
  explicit TreeReader(std::string_view query) : query_(query), rewritten_(RewriteTokens(query)) {}

  Node Parse(DuckDb& duckdb) const {
    const auto result =
        duckdb.RunQuery("SELECT CAST(json_serialize_sql(CAST(? AS VARCHAR)) AS VARCHAR)", {rewritten_.text});
    const json tree =
        json::parse(static_cast<const arrow::StringArray&>(*result->column(0)->chunk(0)).GetView(0));
    if (tree.contains("position")) {
      const size_t offset = ToByteOffset(std::stoul(tree["position"].get<std::string>()));
      Reject("invalid or unsupported syntax", ToSourceOffset(offset));
    }
    if (tree.value("error", false)) Fail("{}", tree.value("error_message", ""));
    if (tree["statements"].empty()) Fail("the query is empty");
    return ReadNode(tree["statements"][0]["node"]);
  }

 private:
  [[noreturn]] void Reject(std::string_view reason, size_t source_offset) const {
    Fail("{}: {}", reason, FormatLocation(query_, source_offset));
  }

  // DuckDB reports an error's position in characters.
  size_t ToByteOffset(size_t character_count) const {
    const auto is_past_position = [&](char byte) { return (byte & 0xC0) != 0x80 && character_count-- == 0; };
    return std::ranges::find_if(rewritten_.text, is_past_position) - rewritten_.text.begin();
  }

  size_t ToSourceOffset(size_t offset) const {
    return std::prev(rewritten_.source_offsets.upper_bound(offset))->second;
  }
  size_t GetOffset(const json& node) const { return ToSourceOffset(node["query_location"].get<size_t>()); }

  // DuckDB parses a | b & c as (a | b) & c. Rejects that tree unless the source has the parentheses.
  void CheckPrecedence(const json& node) const {
    const json& left = node["children"][0];
    if (GetBitwisePrecedence(left) == 0 || GetBitwisePrecedence(left) >= GetBitwisePrecedence(node)) return;
    int depth = 0;
    for (const Token& token : Tokenize(query_.substr(GetOffset(left), GetOffset(node) - GetOffset(left)))) {
      depth += token.Is("(") - token.Is(")");
    }
    if (depth == 0) Reject("mixing |, & and || without parentheses is unsupported", GetOffset(left));
  }

  std::string GetFunctionName(const json& node) const {
    std::string name = node["function_name"];
    if (name[0] == kCallMarker && node.value("schema", "").empty()) return name.substr(1);
    if (name == "row") return "#row";
    if (!node.value("is_operator", false)) Reject("invalid or unsupported syntax", GetOffset(node));
    if (GetBitwisePrecedence(node) > 0) CheckPrecedence(node);
    if (name == "+" && query_.substr(GetOffset(node)).starts_with('~')) {
      if (node["children"].size() > 1) Reject("operator '~' takes one operand", GetOffset(node));
      return "~";
    }
    static const std::map<std::string, std::string> hive_names = {
        {"//", "div"}, {"~~", "like"}, {"!~~", "not like"}, {"~~*", "rlike"}, {"!~~*", "not rlike"}};
    return hive_names.contains(name) ? hive_names.at(name) : name;
  }

  Node ReadNode(const json& value) const {
    Node node;
    if (value.is_string()) {
      node.text = value;
    } else if (value.is_structured()) {
      for (const auto& item : value.items()) {
        if (item.key() == "query_location") continue;
        Node child =
            item.key() == "function_name" ? Node{.text = GetFunctionName(value)} : ReadNode(item.value());
        if (value.is_object()) child.key = item.key();
        if (child || value.is_array()) node.items.push_back(std::move(child));
      }
    } else if (!value.is_null() && value != false) {
      node.text = value.dump();
    }
    return node;
  }

  std::string_view query_;
  RewrittenQuery rewritten_;
};

}  // namespace

const Node& Node::operator[](std::string_view name) const {
  static const Node empty_node;
  const auto found = std::ranges::find(items, name, &Node::key);
  return found == items.end() ? empty_node : *found;
}

std::string Node::GetName() const { return text.substr(text.starts_with(kCallMarker) ? 1 : 0); }

Node ParseQuery(DuckDb& duckdb, std::string_view query) try {
  return TreeReader(query).Parse(duckdb);
} catch (const json::exception&) {
  RethrowAsError("the query");
}

}  // namespace hivize::hiveql
