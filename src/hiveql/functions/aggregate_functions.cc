// Aggregate and window functions.

#include <algorithm>

#include "core/base/error.h"
#include "hiveql/functions/cast.h"
#include "hiveql/functions/function.h"

namespace hivize::hiveql {
namespace {

Type ExtendDecimalType(const Value& decimal, int precision, int scale) {
  const DecimalDigits digits = GetDigits(decimal);
  return arrow::decimal128(std::min(digits.precision + precision, kMaxPrecision),
                           std::min(digits.scale + scale, kMaxPrecision));
}

Value BuildSum(const Call& call) {
  const Type type = call[0].IsDecimal()   ? ExtendDecimalType(call[0], 10, 0)
                    : call[0].IsInteger() ? arrow::int64()
                                          : arrow::float64();
  return FormatCall(call, type, "sum($D$0)$W");
}

Value BuildAverage(const Call& call) {
  if (!call[0].IsDecimal()) return FormatCall(call, arrow::float64(), "avg($D$0)$W");
  return DivideDecimals(BuildSum(call), FormatCall(call, arrow::int64(), "count($D$0)$W"),
                        ExtendDecimalType(call[0], 4, 4));
}

Value BuildMinOrMax(const Call& call) {
  const auto* pattern = call[0].IsNested() ? "arg_$N($0, $1)$W" : "$N($D$0)$W";
  return FormatCall(call, call[0].type, pattern, Values{call[0], {MakeSortKey(call[0])}});
}

// Counts the rows in which no argument is NULL.
Value BuildMultiColumnCount(const Call& call) {
  return FormatCall(call, arrow::int64(), "count($DCASE WHEN $0 IS NOT NULL THEN row($1) END)$W",
                    Values{{JoinSql(call.arguments, " IS NOT NULL AND ")}, {JoinSql(call.arguments)}});
}

// Preserves the order of a sorted subquery, which is the Hive idiom for an ordered list.
Value BuildCollectList(const Call& call) {
  const bool keeps_order = !call.row_number_column.empty() && call.window.empty() && !call.distinct;
  return FormatCall(call, arrow::list(call[0].type), "coalesce(list($D$0$1) FILTER ($0 IS NOT NULL)$W, [])",
                    Values{call[0], {keeps_order ? " ORDER BY " + call.row_number_column : ""}});
}

// Hive guarantees no order. Sorting makes the result deterministic.
Value BuildCollectSet(const Call& call) {
  Call distinct = call;
  distinct.distinct = true;
  const Value list = BuildCollectList(distinct);
  return MakeValue(list.type, "list_sort($0)", {list});
}

Value BuildPercentile(const Call& call) {
  const Type type = call[1].IsArray() ? arrow::list(arrow::float64()) : arrow::float64();
  const Values values = {Cast(call[0], arrow::float64()), Cast(call[1], type)};
  // DuckDB would accept a negative fraction, and count from the maximum.
  if (call[1].sql.contains("(-")) Fail("percentile() takes fractions from 0 to 1");
  return FormatCall(call, type, "quantile_cont($0, $1)$W", values);
}

Value BuildLeadOrLagWithDefault(const Call& call) {
  const Type& type = call[0].type;
  return FormatCall(call, type, "$N($0, $1, $2)$W", Values{call[0], call[1], Cast(call[2], type)});
}

Value BuildFirstOrLast(const Call& call) {
  if (!call[1].literal) Fail("the second argument of {}() must be TRUE or FALSE", call.name);
  return FormatCall(call, call[0].type, call[1].literal == "true" ? "$N($0 IGNORE NULLS)$W" : "$N($0)$W");
}

}  // namespace

constinit const OverloadTable kAggregateFunctions = {
    {"count", "", 'l', "count(*)$W"},
    {"count", "?", 'l', "count($D$0)$W"},
    {"count", "???*", BuildMultiColumnCount},
    {"sum", "n", BuildSum},
    {"avg", "n", BuildAverage},
    {"min,max", "?", BuildMinOrMax},
    {"variance,var_pop", "d", 'd', "var_pop($D$0)$W"},
    {"var_samp,stddev_samp", "d", 'd', "$N($D$0)$W"},
    {"std,stddev,stddev_pop", "d", 'd', "stddev_pop($D$0)$W"},
    {"covar_pop,covar_samp", "dd", 'd', "$N($0, $1)$W"},
    {"corr", "dd", 'd', "nullif(corr($0, $1)$W, 'NaN')"},
    {"percentile", "n?", BuildPercentile},
    {"collect_list", "?", BuildCollectList},
    {"collect_set", "?", BuildCollectSet},
    {"grouping", "?", 'l', "grouping($0)"},
};

constinit const OverloadTable kWindowFunctions = {
    {"row_number,rank,dense_rank", "", 'i', "$N()$W"},
    {"percent_rank,cume_dist", "", 'd', "$N()$W"},
    {"ntile", "c", 'i', "ntile($0)$W"},
    {"lead,lag,first_value,last_value", "?", '0', "$N($0)$W"},
    {"lead,lag", "?c", '0', "$N($0, $1)$W"},
    {"lead,lag", "?c?", BuildLeadOrLagWithDefault},
    {"first_value,last_value", "?b", BuildFirstOrLast},
};

}  // namespace hivize::hiveql
