#include "core/types/to_text.h"

#include <arrow/json/from_string.h>

#include <bit>
#include <cmath>

#include "core/format/csv/csv_writer.h"
#include "support.h"

namespace hivize {
namespace {

using testing::ElementsAre;

std::shared_ptr<arrow::Array> MakeJsonArray(const std::shared_ptr<arrow::DataType>& type,
                                            const std::string& json) {
  return UnwrapResult(arrow::json::ArrayFromJSONString(type, json));
}

std::vector<std::string> GetStringValues(const std::shared_ptr<arrow::StringArray>& texts) {
  std::vector<std::string> values;
  for (const auto text : *texts) values.emplace_back(text.value_or("NULL"));
  return values;
}

std::vector<std::string> FormatJsonValues(const std::shared_ptr<arrow::DataType>& type,
                                          const std::string& json) {
  return GetStringValues(ToText(MakeJsonArray(type, json)));
}

TEST(ToText, FormatsFloatsAsJavaDoes) {
  EXPECT_THAT(
      FormatJsonValues(arrow::float64(), "[1, -0.0, 0.001, 0.00012, 9999999, 1e7, 1.5e300, NaN, -Inf, null]"),
      ElementsAre("1.0", "-0.0", "0.001", "1.2E-4", "9999999.0", "1.0E7", "1.5E300", "NaN", "-Infinity",
                  "NULL"));
  EXPECT_THAT(FormatJsonValues(arrow::float32(), "[0.1, 16777216]"), ElementsAre("0.1", "1.6777216E7"));
}

RC_GTEST_PROP(ToText, RoundTripsAnyDouble, (uint64_t bits)) {
  const auto value = std::bit_cast<double>(bits * 0x9E3779B97F4A7C15);
  RC_PRE(!std::isnan(value));
  const std::string text = ToText(MakeArrayWith<arrow::DoubleBuilder, double>({value}))->GetString(0);
  RC_ASSERT(std::strtod(text.c_str(), nullptr) == value);
}

TEST(ToText, DecimalsHaveNoExponent) {
  EXPECT_THAT(
      FormatJsonValues(arrow::decimal128(20, 10), R"(["0.0000000000", "-0.0000000150", "12.5000000000"])"),
      ElementsAre("0.0000000000", "-0.0000000150", "12.5000000000"));
}

TEST(ToText, TimesAreInUtcWithoutTrailingZeros) {
  EXPECT_THAT(FormatJsonValues(arrow::timestamp(arrow::TimeUnit::MILLI, "Asia/Tokyo"), "[10000, 500, -1]"),
              ElementsAre("1970-01-01 00:00:10", "1970-01-01 00:00:00.5", "1969-12-31 23:59:59.999"));
  EXPECT_THAT(FormatJsonValues(arrow::date32(), "[31]"), ElementsAre("1970-02-01"));
}

TEST(ToText, FormatsOtherFlatTypes) {
  EXPECT_THAT(FormatJsonValues(arrow::boolean(), "[true, false]"), ElementsAre("true", "false"));
  EXPECT_THAT(FormatJsonValues(arrow::null(), "[null]"), ElementsAre("NULL"));
  EXPECT_THAT(FormatJsonValues(arrow::utf8_view(), R"(["é", null])"), ElementsAre("é", "NULL"));
  EXPECT_THAT(GetStringValues(ToText(MakeArrayWith<arrow::BinaryBuilder, std::string>({"a\xFF"}))),
              ElementsAre("a%FF"));
  const auto dictionary_type = arrow::dictionary(arrow::int8(), arrow::utf8());
  EXPECT_THAT(GetStringValues(ToText(UnwrapResult(
                  arrow::json::DictArrayFromJSONString(dictionary_type, "[1, null]", R"(["a", "b"])")))),
              ElementsAre("b", "NULL"));
}

TEST(ToText, NestedValuesAreJsonAlsoInASlice) {
  const auto type = arrow::struct_({arrow::field("l", arrow::large_list(arrow::float64())),
                                    arrow::field("m", arrow::map(arrow::int32(), arrow::utf8()))});
  const auto column = MakeJsonArray(
      type, R"([[[9], [[9, "x"]]], [[1, null, NaN], [[1, "a\"\n"], [2, null]]], null, [[], null]])");
  EXPECT_THAT(
      GetStringValues(ToText(column->Slice(1))),
      ElementsAre(R"({"l":[1.0,null,"NaN"],"m":{"1":"a\"\n","2":null}})", "NULL", R"({"l":[],"m":null})"));
}

TEST(CsvWriter, NullAndEmptyTextDiffer) {
  const auto texts = MakeJsonArray(arrow::utf8(), R"([null, "", "a,b", "\"\n", "a\tb"])");
  const auto rows = arrow::RecordBatch::Make(arrow::schema({{"x,y", arrow::utf8()}, {"n", arrow::int64()}}),
                                             5, {texts, MakeInt64Array({1, 2, 3, 4, 5})});
  EXPECT_EQ(FormatCsvHeader(rows->schema()->field_names(), CsvStyle::kExact), "\"x,y\",n\n");
  std::string lines;
  AppendCsvRows(*rows, CsvStyle::kExact, lines);
  EXPECT_EQ(lines, ",1\n\"\",2\n\"a,b\",3\n\"\"\"\n\",4\na\tb,5\n");
}

}  // namespace
}  // namespace hivize
