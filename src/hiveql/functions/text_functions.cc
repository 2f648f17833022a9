#include <map>
#include <ranges>

#include "core/base/error.h"
#include "core/base/string_util.h"
#include "hiveql/functions/cast.h"
#include "hiveql/functions/function.h"
#include "hiveql/functions/java_regex.h"

namespace hivize::hiveql {
namespace {

Value MakeText(std::string_view pattern, const Values& values = {}) {
  return MakeValue(arrow::utf8(), pattern, values);
}

Value BuildConcatWs(const Call& call) {
  Values parts;
  for (const Value& part : call.arguments | std::views::drop(1)) {
    parts.push_back(part.IsArray() ? Cast(part, arrow::list(arrow::utf8()))
                                   : Value{"[" + Cast(part, arrow::utf8()).sql + "]"});
  }
  return MakeText("coalesce(list_aggr(list_concat($1), 'string_agg', $0), '')", {call[0], {JoinSql(parts)}});
}

// Position 0 means 1. A negative position counts from the end, and gives '' if it precedes the start.
Value BuildSubstring(const Call& call) {
  const Value length = call.size() > 2 ? call[2] : ParseNumberLiteral("2147483647");
  const auto is_positive = [](const Value& value) { return value.literal && value.literal->front() > '0'; };
  const Values values = {call[0], call[1], length};
  if (is_positive(call[1]) && is_positive(length)) return MakeText("substr($0, $1, $2)", values);
  return MakeText(
      "substr($0, CASE WHEN $1 = 0 THEN 1 WHEN $1 < -length($0) THEN length($0) + 1 ELSE $1 END, "
      "CASE WHEN $2 < 0 THEN 0 ELSE $2 END)",
      values);
}

// Java's uppercase mapping expands some letters to several, while DuckDB's is one-to-one.
Value BuildUpper(const Call& call) {
  constexpr std::pair<std::string_view, std::string_view> kExpansions[] = {
      {"ß", "SS"}, {"ﬀ", "FF"}, {"ﬁ", "FI"}, {"ﬂ", "FL"}, {"ﬃ", "FFI"}, {"ﬄ", "FFL"}};
  std::string expanded = "$0";
  for (const auto& [letter, letters] : kExpansions)
    expanded = fmt::format("replace({}, '{}', '{}')", expanded, letter, letters);
  return MakeText(R"(upper(CASE WHEN strlen($0) = length($0) THEN $0 )"
                  R"(WHEN regexp_matches($0, '[ŉǰΐΰևẖ-ẚὐὒὔὖᾀ-ᾯᾲ-ᾷᾼῂ-ῇῌῒ-ῗῢ-ῧῲ-ῷῼﬅ-ﬗ]') THEN $1 ELSE )" +
                      expanded + " END)",
                  {call[0], MakeError("upper() is unsupported for a rare letter that has no single capital",
                                      arrow::utf8())});
}

Value BuildInitcap(const Call& call) {
  return MakeText(R"(array_to_string(list_transform(regexp_extract_all($0, '[^\s\v]+|[\s\v]+|^$'), )"
                  "lambda word: upper(word[1]) || word[2:]), '')",
                  {ApplyFunction("lower", {call[0]})});
}

Value BuildRegexExtract(const Call& call) {
  const JavaRegex regex(*call[1].literal, JavaRegex::kExtractText);
  const int group = call.size() > 2 ? std::stoi(*call[2].literal) : 1;
  if (group < 0 || group > regex.group_count())
    Fail("regular expression {} has no group {}", QuoteValue(*call[1].literal), group);
  return regex.GuardEndAnchor(
      call[0], MakeText(fmt::format("regexp_extract($0, $1, {})", group), {call[0], regex.ToLiteral()}));
}

// Fails the query if `regex` matches '': Java finds an empty match directly after a match, and RE2 does not.
Value GuardEmptyMatch(const JavaRegex& regex, const Value& result) {
  return RejectRowsIf(FormatSql("regexp_matches('', $0)", {regex.ToLiteral()}),
                      "splitting at or replacing empty matches is unsupported; use + in place of *", result);
}

Value BuildRegexReplace(const Call& call) {
  const JavaRegex regex(*call[1].literal, JavaRegex::kExtractText);
  const Value replacement = MakeStringLiteral(regex.TranslateReplacement(*call[2].literal));
  const Value result = regex.GuardEndAnchor(
      call[0], MakeText("regexp_replace($0, $1, $2, 'g')", {call[0], regex.ToLiteral(), replacement}));
  // An empty match inserts nothing if the replacement consists only of group references.
  const std::string& text = *replacement.literal;
  bool adds_text = false;
  for (size_t i = 0; i < text.size(); i += 2) adds_text |= text[i] != '\\' || text[i + 1] == '\\';
  return adds_text && !regex.IsAnchored() ? GuardEmptyMatch(regex, result) : result;
}

Value BuildSplit(const Call& call) {
  const Type type = arrow::list(arrow::utf8());
  const std::string& pattern = *call[1].literal;
  if (pattern.find_first_of(R"(\^$.|?*+()[]{})") == std::string::npos)
    return MakeValue(type, "string_split($0, $1)", call.arguments);
  const JavaRegex regex(pattern, JavaRegex::kExtractText);
  // DuckDB matches against the remaining text, so ^ and \b would see the wrong context.
  if (regex.LooksBehind()) Fail("split() at ^ or \\b is unsupported: {}", QuoteValue(pattern));
  const Value parts = MakeValue(type, "string_split_regex($0, $1)", {call[0], regex.ToLiteral()});
  return GuardEmptyMatch(regex, regex.GuardEndAnchor(call[0], parts));
}

Value BuildStringToMap(const Call& call) {
  const Value pairs = ApplyFunction("split", {call[0], call.size() > 1 ? call[1] : MakeStringLiteral(",")});
  const JavaRegex separator(call.size() > 2 ? *call[2].literal : ":", JavaRegex::kExtractText);
  const Value entry = MakeStringLiteral(fmt::format("(?s)^(.*?)(?:{})", *separator.ToLiteral().literal));
  return MakeValue(
      arrow::map(arrow::utf8(), arrow::utf8()),
      "map_from_entries(list_transform($0, lambda pair: CASE WHEN regexp_matches(pair, $1) "
      "THEN row(regexp_extract(pair, $1, 1), regexp_replace(pair, $1, '')) ELSE row(pair, NULL) END))",
      {pairs, entry});
}

Value BuildFormatNumber(const Call& call) {
  const int scale = std::stoi(*call[1].literal);
  if (scale < 0 || scale > kMaxPrecision)
    Fail("format_number() scale {} is out of range 0 to {}", scale, kMaxPrecision);
  if (call[0].IsInteger()) {
    return MakeText("format('{:,}', $0) || $1",
                    {call[0], MakeStringLiteral(scale > 0 ? "." + std::string(scale, '0') : "")});
  }
  Value number =
      Cast(call[0].IsDecimal() ? ApplyFunction("bround", call.arguments) : call[0], arrow::float64());
  // Java keeps the sign of a value that rounds to zero.
  number = MakeValue(number.type, "CASE WHEN $1 < 0 THEN -abs($0) ELSE $0 END", {number, call[0]});
  return RejectRowsIf(fmt::format("abs({}) >= 1e{}", number.sql, 15 - scale),
                      "format_number() with more than 15 digits is unsupported; use fewer decimal places",
                      MakeText(fmt::format("format('{{:,.{}f}}', $0)", scale), {number}));
}

Value BuildGetJsonObject(const Call& call) {
  const std::string& path = *call[1].literal;
  if (!path.starts_with('$') || path.find_first_of("*'\"#") != std::string::npos || path.contains("..") ||
      path.contains("[-")) {
    Fail("unsupported JSON path {}; use only keys and indices, as in $.a.b[0]", QuoteValue(path));
  }
  // DuckDB accepts a trailing comma before a closing bracket, and Hive does not.
  return MakeText(
      R"(json_extract_string(CASE WHEN json_valid($0) AND NOT regexp_matches($0, '^("(\\.|[^"\\])*"|[^"])*,\s*[}\]]') THEN $0 END, $1))",
      call.arguments);
}

Value BuildParseUrl(const Call& call) {
  static const std::map<std::string, std::string> part_patterns = {
      {"PROTOCOL", R"(^(\w+)://)"},          {"HOST", R"(^\w+://(?:[^/?#@]*@)?(\[[^/?#]*\]|[^/?#:]+))"},
      {"PATH", R"(^\w+://[^/?#]*([^?#]*))"}, {"QUERY", R"(^\w+://[^?#]*\?([^#]*))"},
      {"REF", R"(^\w+://[^#]*#(.*))"},       {"AUTHORITY", R"(^\w+://([^/?#]+))"},
      {"FILE", R"(^\w+://[^/?#]*([^#]*))"},  {"USERINFO", R"(^\w+://([^/?#@]*)@)"}};
  const auto part = part_patterns.find(*call[1].literal);
  if (part == part_patterns.end()) Fail("unknown parse_url() part {}", call[1].sql);
  constexpr std::string_view kGroup = "CASE WHEN regexp_matches($0, $1) THEN regexp_extract($0, $1, 1) END";
  Value text = MakeText(kGroup, {call[0], MakeStringLiteral(part->second)});
  if (call.size() == 2) return text;
  if (part->first != "QUERY") Fail("parse_url() takes a key only for 'QUERY'");
  const std::string key_pattern = "(?:&|^)(?:" + *call[2].literal + ")=([^&]*)";
  return MakeText(kGroup, {text, JavaRegex(key_pattern, JavaRegex::kExtractText).ToLiteral()});
}

Value BuildSha2(const Call& call) {
  if (call[1].literal != "256" && call[1].literal != "0")
    Fail("unsupported sha2() bit length {}; use 256", *call[1].literal);
  return MakeText("sha256($0)", call.arguments);
}

Value BuildLevenshtein(const Call& call) {
  return RejectRowsIf(FormatSql("strlen($0 || $1) > length($0 || $1)", call.arguments),
                      "levenshtein() is unsupported for non-ASCII text",
                      FormatCall(call, arrow::int32(), "$N($0, $1)"));
}

}  // namespace

constinit const OverloadTable kTextFunctions = {
    {"ascii", "s", 'i', "ascii($0)"},
    {"base64", "x", 's', "to_base64($0)"},
    {"unbase64", "s", 'x', "from_base64($0)"},
    {"chr", "l", 's', "CASE WHEN $0 < 0 THEN '' ELSE chr(CAST($0 % 256 AS INTEGER)) END"},
    {"concat", "ss*", [](const Call& call) { return MakeText(JoinSql(call.arguments, " || ")); }},
    {"concat_ws", "sss*",
     [](const Call& call) { return MakeText("concat_ws(" + JoinSql(call.arguments) + ")"); }},
    {"concat_ws", "k??*", BuildConcatWs},
    {"find_in_set", "ss", 'i',
     "CASE WHEN $0 || $1 IS NOT NULL THEN coalesce(list_position(string_split($1, ','), $0), 0) END"},
    {"format_number", "nc", BuildFormatNumber},
    {"get_json_object", "sk", BuildGetJsonObject},
    {"initcap", "s", BuildInitcap},
    {"instr", "ss", 'i', "instr($0, $1)"},
    {"length,char_length,character_length", "s", 'i', "length($0)"},
    {"length,octet_length", "x", 'i', "octet_length($0)"},
    {"octet_length", "s", 'i', "strlen($0)"},
    {"levenshtein", "ss", BuildLevenshtein},
    {"locate", "ss", 'i', "instr($1, $0)"},
    {"locate", "ssi", 'i',
     "CASE WHEN $2 IS NULL THEN 0 WHEN $0 || $1 IS NULL THEN NULL WHEN $2 < 1 THEN 0 WHEN $0 = '' THEN 1 "
     "ELSE coalesce(nullif(instr(substr($1, $2), $0), 0) + $2 - 1, 0) END"},
    {"lower,lcase", "s", 's',
     R"(lower(CASE WHEN strlen($0) = length($0) THEN $0 )"
     R"(ELSE regexp_replace(replace($0, 'İ', 'i' || chr(775)), '(\pL)Σ(\PL|$)', '\1ς\2', 'g') END))"},
    {"upper,ucase", "s", BuildUpper},
    {"lpad,rpad", "sis", 's', "$N($0, $1, nullif($2, ''))"},
    {"trim,ltrim,rtrim", "s", 's', "$N($0, ' ')"},
    {"md5", "s", 's', "md5($0)"},
    {"sha1,sha", "s", 's', "sha1($0)"},
    {"sha2", "sc", BuildSha2},
    {"parse_url", "sk,skk", BuildParseUrl},
    {"regexp_extract", "sk,skc", BuildRegexExtract},
    {"regexp_replace", "skk", BuildRegexReplace},
    {"repeat", "si", 's', "repeat($0, $1)"},
    {"replace,translate", "sss", 's', "$N($0, $1, $2)"},
    // DuckDB's reverse() works on grapheme clusters, and Hive's on code points.
    {"reverse", "s", 's',
     "CASE WHEN strlen($0) = length($0) THEN reverse($0) ELSE array_to_string(list_reverse(string_split($0, "
     "'')), '') END"},
    {"space", "i", 's', "repeat(' ', $0)"},
    {"split", "sk", BuildSplit},
    {"str_to_map", "s,sk,skk", BuildStringToMap},
    {"substr,substring", "si,sii", BuildSubstring},
    {"substring_index", "ski", 's',
     "CASE WHEN $0 IS NULL OR $2 IS NULL THEN NULL WHEN $1 = '' OR $2 = 0 THEN '' "
     "WHEN $2 > 0 THEN array_to_string(list_slice(string_split($0, $1), 1, $2), $1) "
     "ELSE array_to_string(list_slice(string_split($0, $1), $2, -1), $1) END"},
};

}  // namespace hivize::hiveql
