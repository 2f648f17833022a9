#include "jobs/cluster/write_plan.h"

#include "core/source/batch_source.h"
#include "core/types/to_text.h"
#include "jobs/cluster/strict_cast.h"
#include "support.h"

namespace hivize {
namespace {

using testing::ElementsAre;
using Action = WritePlan::Action;

const std::vector<Column> kSourceColumns = {{"Day", "string"}, {" N ", "bigint"}, {"shop", "string"}};
const TableSchema kPartitionedSchema = {{{"n", "int"}}, {{"shop", "string"}, {"day", "string"}}};

TEST(PlanWrite, PutsPartitionColumnsLastAndLetsTheSchemaRetypeThem) {
  const TableWrite write{.partition_columns = {"DAY"},
                         .schema = {{"day", arrow::date32()}, {"absent", arrow::int8()}}};
  const WritePlan plan = PlanWrite(write, kSourceColumns, /*is_typed=*/true, std::nullopt);
  EXPECT_EQ(plan.action, Action::kReplaceTable);
  EXPECT_THAT(plan.schema.columns, ElementsAre(Column{"n", "bigint"}, Column{"shop", "string"}));
  EXPECT_THAT(plan.schema.partition_columns, ElementsAre(Column{"day", "date"}));
  EXPECT_THAT(plan.source_indices, ElementsAre(1, 2, 0));
}

TEST(PlanWrite, RejectsASchemaNameThatIsATypoOfAnUndeclaredColumn) {
  const auto plan_write = [](const std::vector<std::string>& schema_names, const std::string& column) {
    TableWrite write;
    for (const std::string& name : schema_names) write.schema.push_back({name, arrow::int32()});
    return PlanWrite(write, {{column, "string"}}, /*is_typed=*/false, std::nullopt).schema.columns[0].type;
  };
  using NamePairs = std::vector<std::pair<std::string, std::string>>;
  for (const auto& [name, column] : NamePairs{
           {"qyt", "qty"}, {"Amout", "amount"}, {"unit_price", "Unit Price"}, {"quanitiy", "quantity"}}) {
    EXPECT_THAT([&] { plan_write({name}, column); }, FailsWith("did you mean")) << name;
    EXPECT_EQ(plan_write({name, column}, column), "int");
  }
  for (const auto& [name, column] : NamePairs{{"date", "name"}, {"id", "ip"}, {"sales_2024", "sales_2025"}}) {
    EXPECT_EQ(plan_write({name}, column), "string") << name;
  }
}

TEST(PlanWrite, TextInheritsTypesUnlessTheTableIsDropped) {
  const TableSchema existing = {{{"n", "int"}, {"gone", "date"}}};
  EXPECT_EQ(PlanWrite({}, kSourceColumns, false, existing).schema.columns[1].type, "int");
  EXPECT_EQ(PlanWrite({.drop = true}, kSourceColumns, false, existing).schema.columns[1].type, "string");
  EXPECT_EQ(PlanWrite({}, kSourceColumns, true, existing).schema.columns[1].type, "bigint");
}

TEST(PlanWrite, PartitionedTableKeepsItsSchema) {
  const WritePlan plan =
      PlanWrite({.partition_columns = {"day", "shop"}}, kSourceColumns, true, kPartitionedSchema);
  EXPECT_EQ(plan.action, Action::kReplacePartitions);
  EXPECT_EQ(plan.schema.columns, kPartitionedSchema.columns);
  EXPECT_THAT(plan.source_indices, ElementsAre(1, 2, 0));
}

TEST(PlanWrite, RejectsWriteThatIsIncompatibleWithSourceOrTable) {
  const auto plan_write = [](const TableWrite& write, const std::vector<Column>& source,
                             const TableSchema& existing = kPartitionedSchema) {
    return [=] { PlanWrite(write, source, true, existing); };
  };
  const TableWrite same_partitions{.partition_columns = {"shop", "day"}};
  const auto with_column = [](const Column& column) {
    return std::vector{kSourceColumns[0], kSourceColumns[2], column};
  };
  EXPECT_THAT(plan_write({}, kSourceColumns), FailsWith("by shop, day, and this would write it by nothing"));
  EXPECT_THAT(plan_write({.partition_columns = {"day"}}, kSourceColumns), FailsWith("would write it by day"));
  EXPECT_THAT(plan_write(same_partitions, kSourceColumns, {kSourceColumns}),
              FailsWith("is partitioned by nothing"));
  EXPECT_THAT(plan_write({.partition_columns = {"date"}}, kSourceColumns), FailsWith("no column 'date'"));
  EXPECT_THAT(plan_write({.partition_columns = {"day", "Day"}}, kSourceColumns), FailsWith("twice"));
  EXPECT_THAT(plan_write({.partition_columns = {"day", "n", "shop"}}, kSourceColumns),
              FailsWith("not a partition column"));
  EXPECT_THAT(plan_write(same_partitions, with_column({"DAY", "int"})), FailsWith("columns 1 and 3"));
  EXPECT_THAT(plan_write(same_partitions, with_column({"", "int"})),
              FailsWith("column 3 of the source has no name"));
  EXPECT_THAT(plan_write(same_partitions, with_column({"m", "int"})), FailsWith("a column 'm'"));
  EXPECT_THAT(plan_write(same_partitions, with_column({"n", "date"})), FailsWith("but date in the source"));
  EXPECT_THAT(
      plan_write({.partition_columns = same_partitions.partition_columns, .schema = {{"n", arrow::int64()}}},
                 kSourceColumns),
      FailsWith("but bigint in the schema"));
}

TypePtr GenerateColumnType(int depth) {
  const int kind = *rc::gen::inRange(0, depth > 0 ? 4 : 1);
  if (kind == 1) return arrow::list(GenerateColumnType(depth - 1));
  if (kind == 2) return arrow::map(arrow::utf8(), GenerateColumnType(depth - 1));
  if (kind == 3) {
    const auto name =
        *rc::gen::nonEmpty(rc::gen::container<std::string>(rc::gen::elementOf(std::string("a`:,<> ("))));
    return arrow::struct_({{name, GenerateColumnType(depth - 1)}, {"z", GenerateColumnType(depth - 1)}});
  }
  return *rc::gen::element(arrow::int8(), arrow::utf8(), arrow::decimal128(10, 2), arrow::date32(),
                           arrow::timestamp(arrow::TimeUnit::NANO, "UTC"));
}

RC_GTEST_PROP(ColumnType, RoundTripsThroughItsName, ()) {
  const TypePtr type = GenerateColumnType(3);
  RC_ASSERT(ParseColumnType(FormatColumnType(type)).type->Equals(type));
}

TEST(ColumnType, QuotesFieldNamesAndWidensNullUnlikeTheHiveTypeName) {
  const TypePtr type = arrow::struct_({arrow::field("A b", arrow::null())});
  EXPECT_EQ(FormatColumnType(type), "struct<`a b`:string>");
  EXPECT_EQ(GetHiveTypeName(*type), "struct<A b:void>");
}

TEST(ColumnType, WidensTypesThatHiveLacks) {
  EXPECT_EQ(FormatColumnType(arrow::large_list(arrow::uint32())), "array<bigint>");
  EXPECT_EQ(FormatColumnType(arrow::dictionary(arrow::int8(), arrow::large_utf8())), "string");
  EXPECT_EQ(FormatColumnType(arrow::timestamp(arrow::TimeUnit::SECOND)), "timestamp");
  EXPECT_THAT([] { ParseColumnType("map<int>"); }, FailsWith("invalid nested type"));
}

// Returns the first value of `column` after a cast to `type`, or "error".
std::string CastFirstValue(const ArrayPtr& column, const std::string& type) try {
  const HiveType parsed = ParseColumnType(type);
  const ArrayPtr cast =
      StrictCast(column, {"c", parsed.type, "", parsed.max_length}, *arrow::default_memory_pool());
  return ToText(cast)->GetString(0);
} catch (const CastError&) {
  return "error";
}

TEST(StrictCast, PreservesOrRejectsEachValue) {
  const auto make_double = [](double value) {
    return MakeArrayWith<arrow::DoubleBuilder>(std::vector{value});
  };
  EXPECT_EQ(CastFirstValue(make_double(3), "int"), "3");
  EXPECT_EQ(CastFirstValue(make_double(3.5), "int"), "error");
  EXPECT_EQ(CastFirstValue(make_double(0.1), "float"), "0.1");
  EXPECT_EQ(CastFirstValue(make_double(1e300), "float"), "error");
  EXPECT_EQ(CastFirstValue(make_double(19.99), "decimal(4,2)"), "19.99");
  EXPECT_EQ(CastFirstValue(make_double(1.5e10), "decimal(13,2)"), "15000000000.00");
  EXPECT_EQ(CastFirstValue(make_double(1e-4), "decimal(4,4)"), "0.0001");
  EXPECT_EQ(CastFirstValue(make_double(0.125), "decimal(4,2)"), "error");
  EXPECT_EQ(CastFirstValue(MakeInt64Array({2}), "boolean"), "error");
  EXPECT_EQ(CastFirstValue(MakeInt64Array({5}), "timestamp"), "error");
  EXPECT_EQ(CastFirstValue(MakeInt64Array({12}), "string"), "12");
  EXPECT_EQ(CastFirstValue(MakeInt64Array({123}), "varchar(2)"), "error");
  EXPECT_EQ(CastFirstValue(MakeInt64Array({1}), "array<int>"), "error");
  EXPECT_EQ(CastFirstValue(MakeStringArray({"éé"}), "varchar(2)"), "éé");
  EXPECT_EQ(CastFirstValue(MakeStringArray({"abc"}), "varchar(2)"), "error");
  EXPECT_EQ(CastFirstValue(MakeStringArray({" 007"}), "int"), "7");
  EXPECT_EQ(CastFirstValue(MakeStringArray({"2021-02-29"}), "date"), "error");
}

RC_GTEST_PROP(CastSource, ReportsTheRowOfTheFirstCastError, ()) {
  std::vector<int64_t> values(*rc::gen::inRange(1, 30'000));
  const size_t first_index = *rc::gen::inRange<size_t>(0, values.size());
  values[*rc::gen::inRange(first_index, values.size())] = 300;
  values[first_index] = 128;
  const auto rows = OpenTableSource("rows", MakeTable({{"n", MakeInt64Array(values)}}));
  CastSource cast(*rows, {0}, {{"n", arrow::int8()}});
  RC_ASSERT_THROWS_AS(ReadInOrder(cast, [](const arrow::RecordBatch& /*batch*/) {}), CastError);
  const std::string message = fmt::format("rows, data row {}: '128' in column 'n'", first_index + 1);
  RC_ASSERT(testing::Value([&] { cast.ThrowFirstCastError(); }, FailsWith(message)));
}

}  // namespace
}  // namespace hivize
