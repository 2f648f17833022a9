#include <arrow/api.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <bit>
#include <cmath>

#include "core/format/csv/schema_file.h"
#include "core/io/file.h"
#include "core/types/hive_type.h"
#include "core/types/number_parser.h"
#include "core/types/text_parser.h"
#include "core/types/type_inference.h"

namespace hivize {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

auto FailsWith(const std::string& text) { return ThrowsMessage<Error>(HasSubstr(text)); }

std::string ParseAsHiveType(const std::string& value, const std::string& type,
                            const std::string& format = "") {
  const HiveType hive = ParseHiveType(type);
  const auto text = UnwrapResult(arrow::MakeArrayFromScalar(arrow::StringScalar(value), 1));
  const auto parsed =
      ParseStringArray(*text, {"c", hive.type, format, hive.max_length}, *arrow::system_memory_pool());
  CheckStatus(parsed->ValidateFull());
  return UnwrapResult(parsed->GetScalar(0))->ToString();
}

TEST(HiveType, ReadsNamesInAnyCaseAndSpacing) {
  EXPECT_EQ(*ParseHiveType(" BIGINT ").type, *arrow::int64());
  EXPECT_EQ(*ParseHiveType("Decimal (12, 3)").type, *arrow::decimal128(12, 3));
  EXPECT_EQ(*ParseHiveType("decimal").type, *arrow::decimal128(10, 0));
  EXPECT_EQ(ParseHiveType("char(4)").max_length, 4);
}

TEST(HiveType, RejectsOtherNames) {
  EXPECT_THAT([] { ParseHiveType("array<int>"); }, FailsWith("text cannot hold"));
  EXPECT_THAT([] { ParseHiveType("decimal(39,0)"); }, FailsWith("out of range"));
  for (const char* name : {"number", "", "decimal(", "decimal()", "decimal(1,2,3)", "varchar(0)", "int(3)"}) {
    EXPECT_THAT([&] { ParseHiveType(name); }, FailsWith("not a Hive type")) << name;
  }
}

TEST(ParseStringArray, ReadsValuesThatFitExactly) {
  const std::vector<std::array<std::string, 4>> cases = {
      {"00501", "int", "", "501"},
      {" +7 ", "tinyint", "", "7"},
      {"12.0", "int", "", "12"},
      {"-9223372036854775808", "bigint", "", "-9223372036854775808"},
      {"", "int", "", "null"},
      {"", "string", "", ""},
      {"héé", "varchar(3)", "", "héé"},
      {"Yes", "boolean", "", "true"},
      {"0.1", "float", "", "0.1"},
      {"0.10000000000000001", "double", "", "0.1"},
      {"-1.500", "decimal(3,2)", "", "-1.50"},
      {"1.234,5", "double", "#.##0,00", "1234.5"},
      {"1,234", "double", "0,000", "1.234"},
      {"1,234", "int", "#,##0", "1234"},
      {"1\u00A0234 567", "int", "# ##0", "1234567"},
      {"03/04/2020", "date", "%d/%m/%Y", "2020-04-03"},
      {"3/4/2020", "date", "M/d/yyyy", "2020-03-04"},
      {"29 Feb 2020", "date", "dd MMM yyyy", "2020-02-29"},
      {"2020-01-02 00:00:00", "date", "", "2020-01-02"},
      {"9999-12-31 23:59:59.500000000", "timestamp", "", "9999-12-31 23:59:59.500000"},
      {"2020-01-02T03:04:05.25+01:00", "timestamp", "yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
       "2020-01-02 02:04:05.250000"},
      {"1/2/2020 1:30 PM", "timestamp", "M/d/yyyy h:mm a", "2020-01-02 13:30:00.000000"},
      {"86400", "timestamp", "%s", "1970-01-02 00:00:00.000000"},
  };
  for (const auto& [value, type, format, expected] : cases)
    EXPECT_EQ(ParseAsHiveType(value, type, format), expected);
}

TEST(ParseStringArray, RejectsValuesThatWouldChange) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"128", "tinyint"},
      {"9223372036854775808", "bigint"},
      {"23.4", "int"},
      {"0x10", "int"},
      {"-", "int"},
      {"1,23", "int", "#,##0"},
      {"0,123", "int", "#,##0"},
      {"1.5", "double", "0,0"},
      {"16777217", "float"},
      {"9007199254740993", "double"},
      {"1e400", "double"},
      {"1e-400", "double"},
      {"1.005", "decimal(5,2)"},
      {"1000", "decimal(5,2)"},
      {"abcd", "varchar(3)"},
      {"2", "boolean"},
      {"2021-02-29", "date"},
      {"31/02/2020", "date", "%d/%m/%Y"},
      {"01/02/20", "date", "%d/%m/%Y"},
      {"01/02/2020 x", "date", "%d/%m/%Y"},
      {"2020-01-02 03:04", "date"},
      {"2020-01-02 24:00:00", "timestamp"},
      {"2020-01-02 23:59:60", "timestamp", "%F %T"},
      {"2020-01-02 03:04:05.0000001", "timestamp"},
      {"2300-01-01 00:00:00", "timestamp(9)"},
  };
  for (const auto& test_case : cases) {
    EXPECT_THAT([&] { ParseAsHiveType(test_case[0], test_case[1], test_case[2]); },
                FailsWith("'" + test_case[0] + "' in column 'c'"));
  }
}

TEST(ParseStringArray, RejectsAmbiguousFormats) {
  EXPECT_THAT([] { ParseAsHiveType("", "date", "dd/mm/yyyy"); }, FailsWith("no month"));
  EXPECT_THAT([] { ParseAsHiveType("", "date", "%d/%m"); }, FailsWith("no year"));
  EXPECT_THAT([] { ParseAsHiveType("", "date", "DD/MM/YYYY"); }, FailsWith("unknown field 'DD'"));
  EXPECT_THAT([] { ParseAsHiveType("", "timestamp", "yyyy-MM-dd hh:mm"); }, FailsWith("12-hour"));
  EXPECT_THAT([] { ParseAsHiveType("", "timestamp", "%F %T %Z"); }, FailsWith("zone name"));
  EXPECT_THAT([] { ParseAsHiveType("", "double", "euro"); }, FailsWith("not a number format"));
  EXPECT_THAT([] { ParseAsHiveType("", "string", "%Y"); }, FailsWith("takes no format"));
}

RC_GTEST_PROP(ParseFloat, RoundTripsAnyPrintedDouble, ()) {
  const auto value = std::bit_cast<double>(*rc::gen::resize(100, rc::gen::arbitrary<uint64_t>()));
  RC_PRE(std::isfinite(value));
  for (const std::string& text :
       {fmt::format("{}", value), fmt::format("{:.17g}", value), fmt::format("{:.18e}", value)}) {
    RC_ASSERT(ParseFloat<double>(text, {}).value() == value);
  }
}

RC_GTEST_PROP(ParseFloat, AcceptsLongFractionOnlyIfNoDigitIsLost, (uint64_t bits)) {
  const double value = 1 + static_cast<double>(bits * 0x9E3779B97F4A7C15 >> 12) / 0x1p42;
  const std::string text = fmt::format("{:#}", -value);
  RC_ASSERT(ParseFloat<double>(text, {}).value() == -value);
  RC_ASSERT(!ParseFloat<double>(text + std::string(44, '0') + "1", {}));
}

RC_GTEST_PROP(ParseFloat, AgreesWithStrtodOnShortFractions, (int32_t digits, uint8_t decimal_count)) {
  const std::string text = fmt::format("{}e-{}", digits, decimal_count % 16);
  RC_ASSERT(ParseFloat<double>(text, {}).value() == std::stod(text));
}

std::string InferTypeName(const std::vector<std::string_view>& cells, DecimalMark mark = DecimalMark::kPoint,
                          const std::shared_ptr<arrow::DataType>& preferred = nullptr) {
  TypeInference inference(preferred, mark);
  inference.Observe(cells, *arrow::system_memory_pool());
  return inference.type()->ToString();
}

TEST(TypeInference, InfersNarrowestLosslessType) {
  EXPECT_EQ(InferTypeName({{}, " "}), "null");
  EXPECT_EQ(InferTypeName({"TRUE", "false"}), "bool");
  EXPECT_EQ(InferTypeName({"0", {}, " -12"}), "int64");
  EXPECT_EQ(InferTypeName({"1", "2.0"}), "double");
  EXPECT_EQ(InferTypeName({"1e-05", "NaN", "-inf"}), "double");
  EXPECT_EQ(InferTypeName({"2020-02-29"}), "date32[day]");
  EXPECT_EQ(InferTypeName({"2020-02-29", "2020-02-29T01:02"}), "timestamp[us]");
  EXPECT_EQ(InferTypeName({"2020-02-29 01:02:03.123456789"}), "timestamp[ns]");
  EXPECT_EQ(InferTypeName({"2020-02-29 01:02:03Z", "2020-02-29 01:02:03+05:30"}), "timestamp[us, tz=UTC]");
}

TEST(TypeInference, InfersTextIfParsingWouldLoseInformation) {
  for (const char* value :
       {"00501", "+1555", "10000000000000000000", "0.12345678901234567891", "12E3", "2E10", "1.", "1,5",
        "03/04/2020", "2021-02-29", "2020-01-01 10-12", "NULL", "NA", "yes"}) {
    EXPECT_EQ(InferTypeName({value}), "string") << value;
  }
  EXPECT_EQ(InferTypeName({"9007199254740993", "0.5"}), "string");
  EXPECT_EQ(InferTypeName({"2020-02-29 01:02:03Z", "2020-02-29 01:02:03"}), "string");
}

TEST(TypeInference, RequiresUnambiguousDecimalMark) {
  EXPECT_EQ(InferTypeName({"1,234", "5"}, DecimalMark::kEither), "string");
  EXPECT_EQ(InferTypeName({"1,234", "0,125"}, DecimalMark::kEither), "double");
  EXPECT_EQ(InferTypeName({"1.234"}, DecimalMark::kEither), "double");
  EXPECT_EQ(InferTypeName({"1.234"}, DecimalMark::kProbablyComma), "string");
  EXPECT_EQ(InferTypeName({"1.234", "1.5"}, DecimalMark::kProbablyComma), "double");
  EXPECT_EQ(InferTypeName({"1,5", "1.5"}, DecimalMark::kProbablyComma), "string");
}

TEST(TypeInference, UsesPreferredTypeOnlyIfValuesFit) {
  EXPECT_EQ(InferTypeName({"123"}, DecimalMark::kPoint, arrow::utf8()), "string");
  EXPECT_EQ(InferTypeName({"1.5"}, DecimalMark::kPoint, arrow::decimal128(4, 2)), "decimal128(4, 2)");
  EXPECT_EQ(InferTypeName({"300"}, DecimalMark::kPoint, arrow::int8()), "int64");
  EXPECT_EQ(InferTypeName({"007"}, DecimalMark::kPoint, arrow::int64()), "string");
  EXPECT_EQ(InferTypeName({"1"}, DecimalMark::kPoint, arrow::list(arrow::int8())), "int64");
}

std::string DescribeSchemaFile(std::string_view content) {
  std::string description;
  for (const ColumnSpec& spec : ReadSchemaFile(File::CreateInMemory(content).path())) {
    description += fmt::format("{} {} {};", spec.name, GetHiveTypeName(*spec.type), spec.format);
  }
  return description;
}

TEST(SchemaFile, ReadsEverySyntax) {
  for (const char* content : {
           "name,datatype,format\nprice,\"decimal(8,2)\",\nday,date,%d/%m/%Y\n",
           "name,datatype,format\nprice,decimal(8,2)\nday,date,%d/%m/%Y",
           "\uFEFFsep=;\nTitle\n Name ;DataType;Format;\r\nprice;DECIMAL(8,2)\n;;;\nday;date;%d/%m/%Y;",
           "format\ttype\tname\tcomment\r\tdecimal(8,2)\tprice\tnet\r%d/%m/%Y\tdate\tday\t\r",
           "name,type,format,comment\nprice,decimal(8,2),,\"net,\nin EUR\"\nday,date,%d/%m/%Y\n",
           "name, type, format\nprice, \"decimal(8,2)\"\nday, date, \"%d/%m/%Y\"\n",
           "price: decimal(8,2)\rday:\r  datatype: date\r  format: '%d/%m/%Y'\r",
           "- name: price\n  datatype: decimal(8,2)\n- {name: day, datatype: date, format: '%d/%m/%Y'}\n",
           "price: decimal(8,2)\nday:\n  datatype: date\n  format: '%d/%m/%Y'\n",
           R"json({"columns": [{"name": "price", "datatype": "decimal(8,2)", "format": null},
                               {"name": "day", "datatype": "date", "format": "%d/%m/%Y"}]})json",
       }) {
    EXPECT_EQ(DescribeSchemaFile(content), "price decimal(8,2) ;day date %d/%m/%Y;") << content;
  }
}

TEST(SchemaFile, ReportsLineOfError) {
  EXPECT_THAT([] { DescribeSchemaFile("name,datatype\na,int\n\nb,word\n"); },
              ThrowsMessage<Error>(AllOf(HasSubstr("line 4"), HasSubstr("'word'"))));
  EXPECT_THAT([] { DescribeSchemaFile("name,datatype\na,int\nA,int\n"); },
              FailsWith("line 3: column 'A' is declared twice"));
  EXPECT_THAT([] { DescribeSchemaFile("name,datatype,format\na,double,0,00\n"); },
              FailsWith("line 2 has more cells"));
  EXPECT_THAT([] { DescribeSchemaFile("- name: a\n"); }, FailsWith("line 1: a column has no datatype"));
  EXPECT_THAT([] { DescribeSchemaFile("name,datatype\na,\"int\nb,int\n"); },
              FailsWith("line 2: a quote is never closed"));
  EXPECT_THAT([] { DescribeSchemaFile("- name: a\n\tdatatype: int\n"); }, FailsWith("line 2: invalid YAML"));
  EXPECT_THAT([] { DescribeSchemaFile("a,int\n"); }, FailsWith("name,datatype"));
  EXPECT_THAT([] { DescribeSchemaFile(""); }, FailsWith("no columns"));
}

}  // namespace
}  // namespace hivize
