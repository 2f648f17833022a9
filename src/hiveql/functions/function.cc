#include "hiveql/functions/function.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cassert>
#include <map>
#include <ranges>

#include "core/base/error.h"
#include "core/base/split_string.h"
#include "core/base/string_util.h"
#include "hiveql/functions/cast.h"

namespace hivize::hiveql {
namespace {

struct OverloadSet {
  FunctionKind kind;
  bool is_operator;
  std::vector<std::pair<std::string_view, const Overload*>> overloads;  // One entry for each signature.
};

using FunctionIndex = std::map<std::string_view, OverloadSet>;

FunctionIndex BuildFunctionIndex() {
  FunctionIndex index;
  const auto add = [&](OverloadTable functions, FunctionKind kind, bool is_operator = false) {
    for (const Overload& overload : functions) {
      for (const std::string_view name : SplitString(overload.names, ',')) {
        OverloadSet& set = index.try_emplace(name, kind, is_operator).first->second;
        for (const auto signature : SplitString(overload.signatures, ','))
          set.overloads.emplace_back(signature, &overload);
      }
    }
  };
  add(kOperators, FunctionKind::kScalar, true);
  add(kArithmeticOperators, FunctionKind::kScalar, true);
  for (const auto functions : {kMathFunctions, kTextFunctions, kTimeFunctions, kCollectionFunctions}) {
    add(functions, FunctionKind::kScalar);
  }
  add(kAggregateFunctions, FunctionKind::kAggregate);
  add(kWindowFunctions, FunctionKind::kWindow);
  add(kTableFunctions, FunctionKind::kTable);
  return index;
}

const FunctionIndex& GetFunctionIndex() {
  static const FunctionIndex index = BuildFunctionIndex();
  return index;
}

const OverloadSet& FindOverloads(std::string_view name) {
  const auto found = GetFunctionIndex().find(name);
  if (found != GetFunctionIndex().end()) return found->second;
  Fail("unknown or unsupported function {}; SHOW FUNCTIONS lists the supported ones", QuoteValue(name));
}

struct ParameterKind {
  char code;
  std::string_view description;
  Type type;  // The type that the argument is coerced to, or null.
  std::function<bool(const Value&)> accepts;
};

const ParameterKind& GetParameterKind(char code) {
  using ValueRef = const Value&;
  constexpr auto kIsNumeric = [](ValueRef v) { return v.IsNumber() || v.IsString() || v.IsNull(); };
  constexpr auto kIsTemporal = [](ValueRef v) { return v.IsTime() || v.IsString() || v.IsNull(); };
  static const ParameterKind kinds[] = {
      {'s', "string", arrow::utf8(), [](ValueRef v) { return !v.IsNested() && !v.Is(TypeId::BINARY); }},
      {'i', "int", arrow::int32(), kIsNumeric},
      {'l', "bigint", arrow::int64(), kIsNumeric},
      {'d', "double", arrow::float64(), kIsNumeric},
      {'b', "boolean", arrow::boolean(), [](ValueRef v) { return v.Is(TypeId::BOOL) || v.IsNull(); }},
      {'D', "date", arrow::date32(), kIsTemporal},
      {'T', "timestamp", GetTimestampType(), kIsTemporal},
      {'x', "binary", arrow::binary(), [](ValueRef v) { return v.Is(TypeId::BINARY); }},
      {'n', "number", nullptr, kIsNumeric},
      {'z', "integer", nullptr, &Value::IsInteger},
      {'t', "string", nullptr, &Value::IsString},
      {'a', "array", nullptr, &Value::IsArray},
      {'m', "map", nullptr, [](ValueRef v) { return v.Is(TypeId::MAP); }},
      {'k', "literal string", nullptr, [](ValueRef v) { return v.IsString() && v.literal; }},
      {'c', "literal int", nullptr, [](ValueRef v) { return v.Is(TypeId::INT32) && v.literal; }},
      {'?', "any", nullptr, [](ValueRef) { return true; }},
      {'*', "...", nullptr, [](ValueRef) { return false; }}};
  return *std::ranges::find(kinds, code, &ParameterKind::code);
}

// Returns the parameter code of each argument, if `signature` accepts `arguments`.
std::optional<std::string> MatchParameters(std::string_view signature, const Values& arguments) {
  std::string codes(signature);
  if (codes.ends_with('*') && arguments.size() + 2 >= codes.size()) {
    codes.pop_back();
    codes.resize(arguments.size(), codes.back());
  }
  const auto accepts = [](char code, const Value& value) { return GetParameterKind(code).accepts(value); };
  return std::ranges::equal(codes, arguments, accepts) ? std::optional(codes) : std::nullopt;
}

[[noreturn]] void RejectArgumentTypes(const Call& call, const OverloadSet& found) {
  std::vector<std::string> argument_types;
  for (const Value& argument : call.arguments) argument_types.push_back(FormatTypeName(argument.type));
  std::vector<std::string> signatures;
  const auto describe = [](char code) { return GetParameterKind(code).description; };
  for (const auto& [signature, overload] : found.overloads) {
    signatures.push_back(fmt::format("({})", fmt::join(signature | std::views::transform(describe), ", ")));
  }
  Fail("unsupported arguments ({}) for {}, which takes {}", fmt::join(argument_types, ", "),
       QuoteValue(call.name), fmt::join(signatures, " or "));
}

Values CoerceArguments(Values arguments, std::string_view codes) {
  for (const auto [argument, code] : std::views::zip(arguments, codes)) {
    if (const Type& type = GetParameterKind(code).type) argument = Cast(argument, type);
    if (code == 'n' && !argument.IsNumber()) argument = Cast(argument, arrow::float64());
  }
  return arguments;
}

Value BuildCallValue(const Overload& overload, Call call, const Values& arguments) {
  call.arguments = arguments;
  const char* code = std::get_if<char>(&overload.result);
  if (code == nullptr) return std::get<0>(overload.result)(call);
  return FormatCall(call, *code == '0' ? call[0].type : GetParameterKind(*code).type, overload.pattern);
}

}  // namespace

FunctionKind GetFunctionKind(std::string_view name) { return FindOverloads(name).kind; }

Value TranslateCall(const Call& call) {
  const OverloadSet& found = FindOverloads(call.name);
  const bool is_aggregate = found.kind == FunctionKind::kAggregate;
  const bool is_window = found.kind == FunctionKind::kWindow;
  if (call.window.empty() && is_window) Fail("{}() requires an OVER clause", call.name);
  if (!call.window.empty() && !is_window && !is_aggregate) Fail("OVER is unsupported for {}()", call.name);
  if (call.distinct && !is_aggregate) Fail("DISTINCT is unsupported for {}()", call.name);
  for (const auto& [signature, overload] : found.overloads) {
    const auto codes = MatchParameters(signature, call.arguments);
    if (!codes) continue;
    const auto build = [&](const Values& arguments) { return BuildCallValue(*overload, call, arguments); };
    const Values arguments = CoerceArguments(call.arguments, *codes);
    return is_aggregate || is_window ? build(arguments) : EvaluateOnce(arguments, build);
  }
  RejectArgumentTypes(call, found);
}

Value ApplyFunction(std::string name, Values arguments) {
  return TranslateCall({std::move(name), std::move(arguments)});
}

Value FormatCall(const Call& call, const Type& type, std::string_view pattern, std::optional<Values> values) {
  if (call.distinct && !pattern.contains("$D")) Fail("DISTINCT is unsupported for {}()", call.name);
  if (!values) values = call.arguments;
  assert(values->size() < 10);
  // The window contains user text, so it is passed as a value.
  std::string expanded = ReplaceAll(pattern, "$W", fmt::format("${}", values->size()));
  values->push_back({call.window});
  expanded = ReplaceAll(expanded, "$D", call.distinct ? "DISTINCT " : "");
  return MakeValue(type, ReplaceAll(expanded, "$N", call.name), *values);
}

std::vector<std::string> ListFunctionNames() {
  std::vector<std::string> names;
  for (const auto& [name, found] : GetFunctionIndex()) {
    if (!found.is_operator && !name.starts_with('#')) names.emplace_back(name);
  }
  return names;
}

}  // namespace hivize::hiveql
