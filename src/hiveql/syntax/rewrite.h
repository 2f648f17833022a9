#pragma once

#include <map>
#include <string>
#include <string_view>

namespace hivize::hiveql {

// Prefixes each identifier that precedes "(", so that DuckDB's parser treats no function specially.
constexpr char kCallMarker = '\x01';

// Text from which DuckDB's parser builds the tree that Hive's parser would. It is never executed. Syntax that
// DuckDB lacks is encoded as a call, such as #cast(x, 'int'), or as an operator of equal precedence.
struct RewrittenQuery {
  std::string text;
  std::map<size_t, size_t> source_offsets;  // Maps offsets in `text` to offsets in the query.
};

// Quotes every word that is not a Hive keyword and rejects non-Hive symbols, which excludes DuckDB's syntax.
RewrittenQuery RewriteTokens(std::string_view query);

}  // namespace hivize::hiveql
