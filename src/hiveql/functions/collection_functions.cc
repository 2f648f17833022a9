// Functions on arrays, maps and structs, and table functions.

#include <ranges>

#include "core/base/string_util.h"
#include "core/duckdb/duckdb.h"
#include "hiveql/functions/cast.h"
#include "hiveql/functions/function.h"

namespace hivize::hiveql {
namespace {

Value MakeArray(const Values& items) {
  const Type common = GetCommonType(items);
  const Type type = common->id() == TypeId::NA ? arrow::utf8() : common;
  return MakeValue(arrow::list(type), "[" + JoinSql(CastAll(items, type)) + "]");
}

// Returns every `step`th value, starting at index `first`.
Values SliceValues(const Values& values, size_t first, size_t step) {
  return values | std::views::drop(first) | std::views::stride(step) | std::ranges::to<Values>();
}

// Returns the arguments at even indices and those at odd indices.
std::pair<Values, Values> UnzipArguments(const Call& call) {
  if (call.size() % 2 != 0) Fail("{}() takes an even number of arguments", call.name);
  return {SliceValues(call.arguments, 0, 2), SliceValues(call.arguments, 1, 2)};
}

Value BuildMap(const Call& call) {
  const auto [keys, values] = UnzipArguments(call);
  const Values lists = {MakeArray(keys), MakeArray(values)};
  return MakeValue(arrow::map(lists[0].item_type(), lists[1].item_type()), "map($0, $1)", lists);
}

using NamedValues = std::vector<std::pair<std::string, Value>>;

Value MakeStruct(const NamedValues& members) {
  arrow::FieldVector fields;
  Values entries;
  for (const auto& [name, value] : members) {
    fields.push_back(arrow::field(name, value.type));
    entries.push_back({QuoteSqlIdentifier(name) + " := " + value.sql});
  }
  return MakeValue(arrow::struct_(fields), "struct_pack($0)", {{JoinSql(entries)}});
}

Value MakeNumberedStruct(std::string_view prefix, int first_number, const Values& values) {
  NamedValues members;
  for (const Value& value : values) members.emplace_back(fmt::format("{}{}", prefix, first_number++), value);
  return MakeStruct(members);
}

Value BuildNamedStruct(const Call& call) {
  const auto [names, values] = UnzipArguments(call);
  NamedValues members;
  for (const auto& [name, value] : std::views::zip(names, values)) {
    if (!name.IsString() || !name.literal) Fail("named_struct() takes string literals as names");
    members.emplace_back(ToLowercase(*name.literal), value);
  }
  return MakeStruct(members);
}

Value BuildMapKeysOrValues(const Call& call) {
  const Type item = call[0].item_type()->field(call.name == "map_keys" ? 0 : 1)->type();
  return FormatCall(call, arrow::list(item), "$N($0)");
}

Value BuildArrayContains(const Call& call) {
  const Value item = {"", call[0].item_type()};
  if (item.IsString() != call[1].IsString())
    Fail("the second argument of array_contains() must have the array's item type");
  const Type type = GetCommonType({item, call[1]});
  return MakeValue(arrow::boolean(), "coalesce(list_contains($0, $1), false)",
                   {Cast(call[0], arrow::list(type)), Cast(call[1], type)});
}

Value BuildSortArray(const Call& call) {
  const Value item = {"item", call[0].item_type()};
  if (!item.IsNested()) return MakeValue(call[0].type, "list_sort($0, 'ASC', 'NULLS FIRST')", call.arguments);
  return MakeValue(call[0].type, "list_transform(list_sort(list_zip($1, $0)), lambda pair: pair[2])",
                   {call[0], {MakeSortKey(call[0])}});
}

Value BuildExplode(const Call& call) {
  if (call.name == "posexplode") {
    return MakeStruct(
        {{"pos", FormatCall(call, arrow::list(arrow::int32()), "range(len($0))")}, {"val", call[0]}});
  }
  if (call[0].IsArray()) return MakeStruct({{"col", call[0]}});
  return MakeStruct({{"key", ApplyFunction("map_keys", call.arguments)},
                     {"value", ApplyFunction("map_values", call.arguments)}});
}

Value BuildInline(const Call& call) {
  if (call[0].item_type()->id() != TypeId::STRUCT) Fail("inline() takes an array of structs");
  NamedValues lists;
  for (const auto& field : call[0].item_type()->fields()) {
    lists.emplace_back(ToLowercase(field->name()), SelectField(call[0], field->name()));
  }
  return MakeStruct(lists);
}

Value BuildStack(const Call& call) {
  const int row_count = std::stoi(*call[0].literal);
  const int value_count = call.size() - 1;
  if (row_count < 1 || row_count > value_count)
    Fail("stack() row count {} is out of range 1 to {}", row_count, value_count);
  const int column_count = (value_count + row_count - 1) / row_count;
  Values cells = call.arguments;
  cells.resize(1 + row_count * column_count, {"NULL", arrow::null()});
  Values lists;
  for (int column = 0; column < column_count; ++column)
    lists.push_back(MakeArray(SliceValues(cells, 1 + column, column_count)));
  return MakeNumberedStruct("col", 0, lists);
}

Value BuildJsonTuple(const Call& call) {
  Values lists;
  for (const Value& key : SliceValues(call.arguments, 1, 1)) {
    if (key.literal->find_first_of(".[") != std::string::npos)
      Fail("unsupported json_tuple() key {}; keys cannot contain . or [", key.sql);
    lists.push_back(
        MakeArray({ApplyFunction("get_json_object", {call[0], MakeStringLiteral("$." + *key.literal)})}));
  }
  return MakeNumberedStruct("c", 0, lists);
}

}  // namespace

constinit const OverloadTable kCollectionFunctions = {
    {"array", "?*", [](const Call& call) { return MakeArray(call.arguments); }},
    {"map", "?*", BuildMap},
    {"struct", "??*", [](const Call& call) { return MakeNumberedStruct("col", 1, call.arguments); }},
    {"named_struct", "???*", BuildNamedStruct},
    {"size", "a", 'i', "coalesce(len($0), -1)"},
    {"size", "m", 'i', "coalesce(CAST(cardinality($0) AS INTEGER), -1)"},
    {"map_keys,map_values", "m", BuildMapKeysOrValues},
    {"array_contains", "a?", BuildArrayContains},
    {"sort_array", "a", BuildSortArray},
};

constinit const OverloadTable kTableFunctions = {
    {"explode,posexplode", "a", BuildExplode},
    {"explode", "m", BuildExplode},
    {"inline", "a", BuildInline},
    {"stack", "c??*", BuildStack},
    {"json_tuple", "skk*", BuildJsonTuple},
};

}  // namespace hivize::hiveql
