#include <cmath>

#include "core/types/to_text.h"
#include "hiveql/syntax/lexer.h"
#include "hiveql/syntax/parameters.h"
#include "hiveql/syntax/quote.h"
#include "hiveql/syntax/script.h"
#include "hiveql/syntax/shell_escape.h"
#include "hiveql/translate/translate.h"
#include "support.h"

namespace hivize::hiveql {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::vector<std::string> GetTokenValues(std::string_view text) {
  std::vector<std::string> values;
  for (TokenCursor cursor(text); !cursor.AtEnd();) values.push_back(cursor.Next().GetValue());
  return values;
}

auto ThrowsErrorContaining(const std::string& substring) {
  return ThrowsMessage<Error>(HasSubstr(substring));
}

TEST(HiveqlLexer, DistinguishesNumbersFromNamesThatStartWithDigits) {
  EXPECT_THAT(GetTokenValues("1.5e-3BD 10L .5 2020_Sales db.2x t.1a<=>1-2"),
              ElementsAre("1.5e-3BD", "10L", ".5", "2020_sales", "db", ".", "2x", "t", ".", "1a", "<=>", "1",
                          "-", "2"));
}

TEST(HiveqlLexer, SkipsCommentsAndInvisibleWhitespace) {
  EXPECT_THAT(GetTokenValues("\xEF\xBB\xBFSELECT\xC2\xA0x -- it's\r\n/* ' */ `A``b`"),
              ElementsAre("select", "x", "a`b"));
}

TEST(HiveqlLexer, ReportsLineOfUnterminatedQuote) {
  EXPECT_THAT([] { Tokenize("select\n'it\\'s"); }, ThrowsErrorContaining("unterminated quote: line 2"));
}

TEST(HiveqlCursor, ConsumesWholePhraseOrNothing) {
  TokenCursor cursor("IF NOT x (a (b) ')') MAP<string, Array<decimal(10, 2)>> rest");
  EXPECT_FALSE(cursor.Accept("if not exists"));
  EXPECT_TRUE(cursor.Accept("if not x"));
  EXPECT_EQ(cursor.ExpectParenthesized(), "a (b) ')'");
  EXPECT_EQ(cursor.ExpectType(), "map<string,array<decimal(10,2)>>");
  EXPECT_THAT([&] { cursor.ExpectEnd(); }, ThrowsErrorContaining("at 'rest'"));
}

RC_GTEST_PROP(HiveqlQuote, AnyTextStaysOneLiteralOfOneStatement, (const std::string& text)) {
  const std::string script = "select " + QuoteHiveString(text) + ";";
  RC_ASSERT(GetTokenValues(script) == (std::vector<std::string>{"select", text, ";"}));
  RC_ASSERT(script.find_first_of(";\n{") == script.size() - 1);
}

TEST(HiveqlScript, SplitsOnlyAtUnquotedSemicolons) {
  EXPECT_THAT(SplitScript("-- a;\nuse a ;; select ';', `;` /* ; */ from t -- ;\n;-- end"),
              ElementsAre("use a", "select ';', `;` /* ; */ from t"));
}

TEST(HiveqlScript, ClassifiesStatements) {
  for (const auto* query :
       {"SELECT 1", "(select 1)", "with a as (select 1) select * from a", "from t select a"}) {
    EXPECT_EQ(ClassifyStatement(query), StatementKind::kQuery) << query;
  }
  EXPECT_EQ(ClassifyStatement("/* c */ Desc t"), StatementKind::kListing);
  for (const auto* other :
       {"with a as (select 1) insert into t select * from a", "from t insert overwrite table u select a",
        "create table t as select 1", "set a=select"}) {
    EXPECT_FALSE(ReturnsRows(other)) << other;
  }
}

TEST(HiveqlScript, DetectsShellEscapes) {
  for (const auto* script : {"!date",
                             "select 1;\n  ! date",
                             "select 1; /* c */ !date",
                             "select 1 -- ;!date",
                             "source a.hql",
                             "select transform(a) using 'cat' from t",
                             "select `Reflect` ('a', 'b')",
                             "set f=java_method; select ${hiveconf:f}('a', 'b')",
                             "execute immediate 'select 1'",
                             "ADD JAR a.jar",
                             "add /* c */ files a",
                             "select 1 -- ; add\tjar a.jar",
                             "dfs -ls /",
                             "set a=dfs; ${a} -ls",
                             "create temporary function f as 'F'",
                             "CREATE OR REPLACE FUNCTION f AS 'F'",
                             "set hive.exec.pre.hooks=H",
                             "set hive.aux.jars.path=a.jar",
                             "load data local inpath 'a' into table t",
                             "from t insert overwrite local directory 'a' select 1",
                             "select in_file('a', 'b')"}) {
    EXPECT_TRUE(FindShellEscape(script)) << script;
  }
  for (const auto* script :
       {"select 'hi!', !a from t where a\n!= 1", "select source, reflect from a join b using (k)",
        "alter table t\nadd columns (jar int)", "select a,\ndfs from t", "create table function (a int)",
        "set a.b=jar", "load data inpath 'a' into table t"}) {
    EXPECT_FALSE(FindShellEscape(script)) << script;
  }
}

TEST(HiveqlScript, ExpandsTheVariablesThatItSets) {
  Variables variables;
  variables.RecordAssignment("SET hivevar:a = 1");
  variables.RecordAssignment("set b=${a}+${hivevar:a}");
  EXPECT_EQ(variables.Expand("'${hiveconf:b}' ${c} {a}"), "'1+1' ${c} {a}");
}

std::string SubstituteAtFixedTime(std::string_view script,
                                  const std::map<std::string, std::string>& parameters) {
  using namespace std::chrono_literals;
  return SubstituteParameters(script, parameters, std::chrono::sys_days(2013y / 3 / 1) + 7h + 5min);
}

TEST(HiveqlParameters, ReplacesWholeWordsOnce) {
  EXPECT_EQ(SubstituteAtFixedTime("@date @date_end t_@date '@date_x a@date.org x_@date' -- @date @none",
                                  {{"date", "D"}, {"date_end", "'@date'"}}),
            "D '@date' t_D '@date_x a@date.org x_D' -- @date @none");
}

TEST(HiveqlParameters, KeepsAValueInsideItsQuotes) {
  const std::string value = "it's \"a\" `b` \\";
  EXPECT_THAT(GetTokenValues(SubstituteAtFixedTime("'@v' \"<@v>\" `@v`", {{"v", value}})),
              ElementsAre(value, "<" + value + ">", value));
  EXPECT_THAT(GetTokenValues(SubstituteAtFixedTime("1-@n", {{"n", "-2"}})), ElementsAre("1", "-", "-", "2"));
}

TEST(HiveqlParameters, SubstitutesClockInsideValues) {
  EXPECT_EQ(SubstituteAtFixedTime("'$utc_date $utc_time' '@d'", {{"d", "$utc_date"}}),
            "'2013-03-01 07:05' '2013-03-01'");
}

TEST(HiveqlParameters, RejectsUndefinedParameter) {
  EXPECT_THAT([] { SubstituteAtFixedTime("select @dat", {{"date", "1"}}); },
              ThrowsErrorContaining("@dat has no value"));
}

// Returns the single value of a query that reads no table.
std::string EvaluateScalarQuery(const std::string& query) {
  static DuckDb duckdb(1, 1 << 28);
  const auto text = ToText(duckdb.RunQuery(TranslateQuery(duckdb, query, nullptr).sql)->column(0)->chunk(0));
  return text->IsNull(0) ? "NULL" : text->GetString(0);
}

RC_GTEST_PROP(HiveqlTranslation, DoubleRoundTripsThroughString, ()) {
  const double number =
      std::ldexp(*rc::gen::arbitrary<int64_t>(), *rc::gen::resize(100, rc::gen::inRange(-200, 200)));
  RC_ASSERT(EvaluateScalarQuery(
                fmt::format("select cast(cast({0:e} as string) as double) = {0:e}", number)) == "true");
}

RC_GTEST_PROP(HiveqlTranslation, DecimalsDivideExactly, (int32_t cents, int8_t divisor)) {
  RC_PRE(divisor != 0);
  // decimal(12,2) / decimal(3,0) has scale 6.
  const int64_t millionths = (std::abs(int64_t{cents}) * 20'000 / std::abs(divisor) + 1) / 2;
  const bool is_negative = millionths > 0 && (cents < 0) != (divisor < 0);
  RC_ASSERT(
      EvaluateScalarQuery(fmt::format("select cast({} * 0.01 as decimal(12,2)) / cast({} as decimal(3,0))",
                                      cents, int{divisor})) ==
      fmt::format("{}{}.{:06}", is_negative ? "-" : "", millionths / 1'000'000, millionths % 1'000'000));
}

RC_GTEST_PROP(HiveqlTranslation, AnyTokenSequenceIsTranslatedOrRejected, ()) {
  static const std::vector<std::string> tokens = GetTokenValues(
      "select from where group by order sort distribute limit union join on using lateral view explode as "
      "with "
      "rollup grouping sets over case when then end in not is null cast interval day int values ( ( ) ) , , "
      ". * "
      "+ - ~ | & [ ] 1 2.5 a a sum array");
  const auto chosen_tokens =
      *rc::gen::resize(8, rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(tokens)));
  std::string query = *rc::gen::element<std::string>("select", "select 1", "select a from (select 1 a) t");
  for (const std::string& token : chosen_tokens) query += " " + token;
  try {
    static DuckDb duckdb(1, 1 << 28);
    const auto no_table = [](const std::string&, const std::string&) -> Relation { Fail("no table"); };
    const Relation relation = TranslateQuery(duckdb, query, no_table);
    RC_ASSERT(duckdb.RunQuery(relation.sql)->num_columns() == relation.schema->num_fields());
  } catch (const Error& error) {
    RC_ASSERT(std::string_view(error.what()).find("Parser Error") == std::string_view::npos);
  }
}

TEST(HiveqlTranslation, SqlSizeIsLinearInNestingDepth) {
  std::string expression = "1.5D";
  for (int depth = 0; depth < 12; ++depth) {
    expression = fmt::format("cast(cast({} as string) as double)", expression);
  }
  DuckDb duckdb(1, 1 << 28);
  EXPECT_LT(TranslateQuery(duckdb, "select " + expression, nullptr).sql.size(), 100'000);
  EXPECT_EQ(EvaluateScalarQuery("select " + expression), "1.5");
}

}  // namespace
}  // namespace hivize::hiveql
