#include "hiveql/syntax/rewrite.h"

#include <span>
#include <utility>
#include <vector>

#include "core/base/string_util.h"
#include "core/base/word_matching.h"
#include "core/duckdb/duckdb.h"
#include "hiveql/syntax/lexer.h"

namespace hivize::hiveql {
namespace {

constexpr size_t kMaxNestingDepth = 200;

// A Hive phrase and its DuckDB replacement. Without a replacement, the phrase is kept.
struct PhraseMapping {
  std::string_view hive;
  std::string_view duckdb = hive;
};

// clang-format off
constexpr PhraseMapping kPhrases[] = {
    {"is distinct from"}, {"is not distinct from"}, {"nulls first"}, {"nulls last"}, {"current row"},
    {"partition by"}, {"all"}, {"distinct"}, {"as"}, {"and"}, {"or"}, {"not"}, {"in"}, {"is"}, {"null"},
    {"true"}, {"false"}, {"like"}, {"between"}, {"case"}, {"when"}, {"then"}, {"else"}, {"end"}, {"exists"},
    {"with"}, {"over"}, {"rows"}, {"range"}, {"unbounded"}, {"preceding"}, {"following"}, {"asc"}, {"desc"},
    {"rollup"}, {"cube"}, {"="}, {"<>"}, {"!="}, {"<"}, {"<="}, {">"}, {">="}, {"+"}, {"-"}, {"*"}, {"/"},
    {"%"}, {"^"}, {"&"}, {"|"}, {"||"}, {","}, {"."}, {"["}, {"]"}, {"rlike", "ilike"}, {"regexp", "ilike"},
    {"div", "//"}, {"<=>", "is not distinct from"}, {"==", "="}, {"!", "not"}, {"~", "+"}};
constexpr PhraseMapping kClauses[] = {
    {"select"}, {"from"}, {"where"}, {"group by"}, {"having"}, {"window"}, {"order by"}, {"values"},
    {"sort by", "order by"}, {"cluster by", "order by"}};
// In Hive a comma has the same precedence as JOIN.
constexpr PhraseMapping kJoins[] = {
    {"join"}, {"inner join"}, {"left join"}, {"left outer join"}, {"right join"}, {"right outer join"},
    {"full join"}, {"full outer join"}, {",", "join"}, {"cross join", "join"},
    {"left semi join", "semi join"}, {"left anti join", "anti join"}};
// clang-format on

bool IsIntegerToken(const Token& token) {
  return token.kind == TokenKind::kNumber && token.text.find_first_not_of("0123456789") == std::string::npos;
}

// Returns the marked and quoted function `name`.
std::string QuoteCallName(const std::string& name) { return QuoteSqlIdentifier(kCallMarker + name); }

// The Rewrite functions that return bool consume tokens only if they return true.
class TokenRewriter {
 public:
  explicit TokenRewriter(std::string_view query) : query_(query), cursor_(query) {}

  RewrittenQuery Rewrite() {
    while (!cursor_.AtEnd()) RewriteNextToken();
    source_offset_ = query_.size();
    EndClause("");
    RewrittenQuery result;
    for (const auto& [text, source_offset] : fragments_) {
      result.source_offsets[result.text.size()] = source_offset;
      result.text += text + " ";
    }
    result.source_offsets[result.text.size()] = query_.size();
    return result;
  }

 private:
  // The parser state inside one pair of parentheses.
  struct NestingLevel {
    enum Kind { kPlain, kCast, kWindow, kInterval } kind = kPlain;
    std::string_view clause;
    bool join_lacks_condition = false;
    bool in_lateral_view = false;
    bool has_select = false;
    size_t group_by_index = 0;  // The index of the GROUP BY fragment.
    std::string set_operator;
  };

  NestingLevel& level() { return levels_.back(); }
  void Emit(std::string_view text) { fragments_.emplace_back(text, source_offset_); }
  bool Follows(std::string_view text) const { return !fragments_.empty() && fragments_.back().first == text; }

  bool ExpectsTable() {
    return level().clause == "from" && (Follows("from") || fragments_.back().first.ends_with("join"));
  }

  [[noreturn]] void Reject(std::string_view reason) const {
    Fail("{}: {}", reason, FormatLocation(query_, source_offset_));
  }

  // Consumes the first phrase that matches and returns its replacement, or else an empty string.
  std::string_view AcceptPhrase(std::span<const PhraseMapping> mappings) {
    for (const auto& [hive, duckdb] : mappings) {
      if (cursor_.Accept(hive)) return duckdb;
    }
    return "";
  }

  void RewriteNextToken() {
    source_offset_ = cursor_.Peek().offset;
    const bool is_qualified = Follows(".") || cursor_.Peek(1).Is(".");
    if (cursor_.Peek().IsName() && is_qualified) return RewriteName();
    if (RewriteParenthesis() || RewriteClause() || RewriteSetOperator() || RewriteJoin() ||
        RewriteGrouping() || RewriteLiteral() || RewriteSpecialForm())
      return;
    if (const std::string_view phrase = AcceptPhrase(kPhrases); !phrase.empty()) return Emit(phrase);
    if (!cursor_.Peek().IsName()) Reject("invalid or unsupported syntax");
    RewriteName();
  }

  void RewriteName() {
    if (StartsWithCurlyQuote(cursor_.Peek().text)) Reject("curly quotes are invalid; use straight quotes");
    const std::string name = cursor_.Next().GetValue();
    if (name.empty() || name.find_first_of(std::string{'\0', kCallMarker, '\n'}) != std::string::npos) {
      Reject("identifier is empty or contains a control character");
    }
    if (cursor_.At("(") && !IsWordByte(name[0])) Reject("invalid function name");
    Emit(cursor_.At("(") ? QuoteCallName(name) : QuoteSqlIdentifier(name));
  }

  void OpenLevel(NestingLevel::Kind kind, std::string_view text) {
    if (levels_.size() > kMaxNestingDepth)
      Reject(fmt::format("parentheses are nested more than {} deep", kMaxNestingDepth));
    Emit(text);
    levels_.push_back({kind});
  }

  bool RewriteParenthesis() {
    if (cursor_.Accept("(")) {
      const bool is_window = Follows("over") || (Follows("as") && level().clause == "window");
      const bool is_join = ExpectsTable() && cursor_.Peek().IsName() &&
                           !cursor_.Peek().IsAnyOf({"select", "with", "values", "from"});
      OpenLevel(is_window ? NestingLevel::kWindow : NestingLevel::kPlain, "(");
      if (is_join) level() = {.clause = "from", .has_select = true};
      return true;
    }
    if (!cursor_.Accept(")")) return false;
    if (levels_.size() == 1) Reject("unmatched closing parenthesis");
    EndClause("");
    if (level().kind == NestingLevel::kInterval) Emit(", " + QuoteSqlString(cursor_.ExpectName()));
    levels_.pop_back();
    Emit(")");
    if (std::exchange(level().in_lateral_view, false)) RewriteLateralViewAliases();
    return true;
  }

  // The join condition is optional in Hive.
  void EndJoin() {
    if (std::exchange(level().join_lacks_condition, false)) Emit("on true");
  }

  void EndClause(std::string_view next) {
    if (Follows(",")) Reject("trailing comma");
    EndJoin();
    if (level().clause == "distribute by") Emit(")");
    if (level().clause == "from" && !level().has_select && next != "select")
      Reject("SELECT is missing, or this use of FROM is unsupported");
    level().has_select |= next == "select";
    level().clause = next;
  }

  void StartClause(std::string_view clause) {
    const bool continues_order = level().clause == "distribute by" && clause == "order by";
    EndClause(clause);
    Emit(continues_order ? "," : clause);
  }

  bool RewriteClause() {
    if (const std::string_view clause = AcceptPhrase(kClauses); !clause.empty()) {
      StartClause(clause);
      if (clause == "group by") level().group_by_index = fragments_.size() - 1;
    } else if (cursor_.Accept("distribute by")) {
      const bool in_window = level().kind == NestingLevel::kWindow;
      EndClause(in_window ? "" : "distribute by");
      Emit(in_window ? "partition by" : "order by " + QuoteCallName("#distribute") + "(");
    } else if (cursor_.At("limit") && cursor_.Peek(1).kind == TokenKind::kNumber) {
      cursor_.Next();
      StartClause("limit");
      const std::string first = ExpectInteger();
      Emit(cursor_.Accept(",")        ? ExpectInteger() + " offset " + first
           : cursor_.Accept("offset") ? first + " offset " + ExpectInteger()
                                      : first);
      if (cursor_.Peek().kind == TokenKind::kSymbol && !cursor_.At(")"))
        Reject("LIMIT takes integer literals");
    } else {
      return false;
    }
    return true;
  }

  bool RewriteSetOperator() {
    const bool is_minus = cursor_.At("minus select") || cursor_.At("minus (") || cursor_.At("minus all");
    if (!cursor_.Peek().IsAnyOf({"union", "intersect", "except"}) && !is_minus) return false;
    const std::string word = cursor_.Next().GetValue();
    // Hive evaluates set operators from left to right, while other engines give INTERSECT precedence.
    if (word == "intersect" && !level().set_operator.empty() && level().set_operator != word) {
      Reject("INTERSECT after another set operator is unsupported without parentheses");
    }
    level().set_operator = word;
    EndClause("");
    level().has_select = false;
    Emit(is_minus ? "except" : word);
    return true;
  }

  void StartJoin(std::string_view join) {
    EndJoin();
    Emit(join);
    level().join_lacks_condition = true;
  }

  bool RewriteJoin() {
    if (level().clause != "from") return false;
    // These words would be parsed as a table alias, which would silently change the join type.
    if (cursor_.Peek().IsAnyOf({"natural", "asof", "positional", "semi", "anti"}) &&
        cursor_.Peek(1).IsAnyOf({"join", "inner", "left", "right", "full"})) {
      Reject("unsupported join type");
    }
    if (const std::string_view join = AcceptPhrase(kJoins); !join.empty()) {
      StartJoin(join);
    } else if (cursor_.At("on") || cursor_.At("using")) {
      level().join_lacks_condition = false;
      Emit(cursor_.Next().GetValue());
    } else if (cursor_.Accept("lateral view")) {
      StartJoin(cursor_.Accept("outer") ? "left join" : "join");
      Emit(QuoteCallName("#lateral_view") + "(");
      level().in_lateral_view = true;
    } else {
      return false;
    }
    return true;
  }

  // Reads the "t AS a, b" after a lateral view's function.
  void RewriteLateralViewAliases() {
    std::string names = ") as " + QuoteSqlIdentifier(cursor_.At("as") ? "#" : cursor_.ExpectName());
    if (cursor_.Accept("as")) {
      names += "(" + QuoteSqlIdentifier(cursor_.ExpectName());
      while (cursor_.Accept(",")) names += ", " + QuoteSqlIdentifier(cursor_.ExpectName());
      names += ")";
    }
    Emit(names);
  }

  bool RewriteGrouping() {
    if (level().clause != "group by") return false;
    std::string& head = fragments_[level().group_by_index].first;
    if (cursor_.At("with rollup") || cursor_.At("with cube")) {
      cursor_.Next();
      head += " " + cursor_.Next().GetValue() + "(";
      Emit(")");
    } else if (cursor_.Accept("grouping sets")) {
      if (!Follows("group by") && !Follows(",")) {
        head += " " + QuoteCallName("#keys") + "(";
        Emit("),");
      }
      Emit("grouping sets");
    } else {
      return false;
    }
    return true;
  }

  std::string ExpectInteger() {
    if (!IsIntegerToken(cursor_.Peek())) cursor_.FailExpecting("an integer");
    return cursor_.Next().GetValue();
  }

  bool RewriteLiteral() {
    const Token& token = cursor_.Peek();
    if (token.kind == TokenKind::kString) {
      if (Follows("as") || ExpectsTable()) {
        Reject(
            "expected a name, not a string; quote names with backticks, and create a table to read a file");
      }
      const std::string value = cursor_.ExpectString();
      if (value.contains('\0')) Reject("a NUL in a string literal is unsupported; use chr(0)");
      Emit(QuoteSqlString(value));
    } else if (token.kind == TokenKind::kNumber) {
      // Small integers stay bare, for ordinals and window bounds. DuckDB would mistype other numbers.
      const bool is_small = IsIntegerToken(token) && token.text.size() < 10;
      Emit(is_small ? token.GetValue()
                    : fmt::format("{}('{}')", QuoteCallName("#number"), ToLowercase(token.text)));
      cursor_.Next();
    } else if ((token.Is("date") || token.Is("timestamp")) && cursor_.Peek(1).kind == TokenKind::kString) {
      const std::string call = QuoteCallName("#" + cursor_.Next().GetValue());
      Emit(fmt::format("{}({})", call, QuoteSqlString(cursor_.ExpectString())));
    } else if (cursor_.Accept("interval (")) {
      OpenLevel(NestingLevel::kInterval, QuoteCallName("#interval") + "(");
    } else if (token.Is("interval") && !cursor_.Peek(1).IsName()) {
      cursor_.Next();
      const std::string sign = cursor_.Accept("-") ? "-" : "";
      const std::string count =
          cursor_.Peek().kind == TokenKind::kString ? cursor_.ExpectString() : ExpectInteger();
      const std::string unit = cursor_.ExpectName();
      Emit(fmt::format("{}({}, {})", QuoteCallName("#interval"), QuoteSqlString(sign + count),
                       QuoteSqlString(unit)));
    } else {
      return false;
    }
    return true;
  }

  bool RewriteSpecialForm() {
    if (cursor_.Accept("cast (")) {
      OpenLevel(NestingLevel::kCast, QuoteCallName("#cast") + "(");
    } else if (level().kind == NestingLevel::kCast && cursor_.Accept("as")) {
      Emit(", " + QuoteSqlString(cursor_.ExpectType()));
    } else if (cursor_.At("extract (") && cursor_.Peek(3).Is("from")) {
      cursor_.Expect("extract (");
      const std::string field = cursor_.ExpectName();
      cursor_.Next();
      OpenLevel(NestingLevel::kPlain, QuoteCallName(field == "week" ? "weekofyear" : field) + "(");
    } else if (cursor_.Peek().IsAnyOf({"current_date", "current_timestamp"}) && !cursor_.Peek(1).Is("(")) {
      Emit(QuoteCallName(cursor_.Next().GetValue()) + "()");
    } else if (level().clause == "select" && cursor_.Accept("as (")) {
      std::string names = cursor_.ExpectName();  // explode(m) AS (k, v)
      while (cursor_.Accept(",")) names += "\n" + cursor_.ExpectName();
      cursor_.Expect(")");
      Emit("as " + QuoteSqlIdentifier(names));
    } else if (Follows("as") && level().clause == "select" && cursor_.Peek().IsName()) {
      RewriteName();
    } else {
      return false;
    }
    return true;
  }

  std::string_view query_;
  TokenCursor cursor_;
  size_t source_offset_ = 0;
  std::vector<std::pair<std::string, size_t>> fragments_;  // Each with its offset in the query.
  std::vector<NestingLevel> levels_ = {NestingLevel{.kind = NestingLevel::kPlain}};
};

}  // namespace

RewrittenQuery RewriteTokens(std::string_view query) { return TokenRewriter(query).Rewrite(); }

}  // namespace hivize::hiveql
