#include "core/format/csv/csv_source.h"

#include <arrow/api.h>
#include <arrow/io/compressed.h>
#include <arrow/io/memory.h>
#include <arrow/util/compression.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <deque>

#include "core/format/csv/csv_splitter.h"
#include "core/io/block_reader.h"
#include "core/io/file.h"

namespace hivize {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

using CsvRowTexts = std::vector<std::string>;

struct CsvTable {
  std::string columns;  // "k:string n:int64"
  CsvRowTexts rows;     // "a|1"
  std::vector<std::string> notes;
  bool was_inferred_again = false;
};

void AppendRowTexts(const arrow::RecordBatch& batch, CsvRowTexts& rows) {
  CheckStatus(batch.ValidateFull());
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    std::vector<std::string> cells;
    for (const auto& column : batch.columns()) {
      cells.push_back(column->IsNull(row) ? "~" : UnwrapResult(column->GetScalar(row))->ToString());
    }
    rows.push_back(fmt::to_string(fmt::join(cells, "|")));
  }
}

CsvRowTexts ReadRowTexts(Source& source, int64_t memory_limit_bytes) {
  MemoryBudget memory(memory_limit_bytes);
  CsvRowTexts rows;
  source.Rewind();
  while (const std::optional<Split> split = source.NextSplit(memory)) {
    split->read([&](const arrow::RecordBatch& batch) { AppendRowTexts(batch, rows); });
  }
  return rows;
}

CsvTable ReadCsvFiles(const std::vector<std::string>& contents, const CsvOptions& options = {},
                      int64_t memory = 24 * kMiB) {
  std::deque<File> files;
  std::vector<InputFile> inputs;
  inputs.reserve(contents.size());
  for (const std::string& content : contents) {
    inputs.push_back({files.emplace_back(File::CreateInMemory(content)).path(), "in.csv"});
  }
  const std::unique_ptr<Source> source = OpenCsvSource(inputs, options);
  CsvTable table;
  try {
    table.rows = ReadRowTexts(*source, memory);
  } catch (const InferredSchemaMismatch&) {
    source->InferSchemaFromAllRows(3, 4 * memory);
    table.rows = ReadRowTexts(*source, memory);
    table.was_inferred_again = true;
  }
  const std::shared_ptr<arrow::Schema> schema = source->schema();
  for (const auto& field : schema->fields()) {
    table.columns +=
        fmt::format("{}{}:{}", table.columns.empty() ? "" : " ", field->name(), field->type()->name());
  }
  table.notes = source->notes();
  return table;
}

CsvTable ReadCsv(const std::string& content, const CsvOptions& options = {}) {
  return ReadCsvFiles({content}, options);
}

void ExpectCsvError(const std::string& content, const std::string& message, const CsvOptions& options = {}) {
  EXPECT_THAT([&] { ReadCsv(content, options); }, ThrowsMessage<Error>(HasSubstr(message)))
      << content.substr(0, 80);
}

std::string RepeatText(const std::string& text, int64_t count) {
  std::string result;
  while (count-- > 0) result += text;
  return result;
}

// More than a sample, and more than a block.
constexpr int kLongRowCount = 5000;
const std::string kLongCell(1000, 'w');
const std::string kLongCsvPrefix = "k,n\n" + RepeatText(kLongCell + ",1\n", kLongRowCount);

std::string CompressText(const std::string& text, arrow::Compression::type type) {
  const auto codec = UnwrapResult(arrow::util::Codec::Create(type));
  const auto sink = UnwrapResult(arrow::io::BufferOutputStream::Create());
  const auto stream = UnwrapResult(arrow::io::CompressedOutputStream::Make(codec.get(), sink));
  CheckStatus(stream->Write(text));
  CheckStatus(stream->Close());
  return UnwrapResult(sink->Finish())->ToString();
}

TEST(CsvSource, ReadsCommonDialects) {
  for (const char* content : {
           "k,n,x\na,1,1.5\nb,2,\n",
           "k\tn\tx\na\t1\t1.5\nb\t2\t",
           "k|n|x\ra|1|1.5\rb|2|\r",
           "\uFEFFk;n;x\r\na;1;1,5\r\nb;2;\r\n",
           "k,n,x\r\na,1,1.5\nb,2,\r",
           "sep=:\nk:n:x\na:1:1.5\nb:2:\n",
           "\"k\",\"n\",\"x\"\n\"a\",\"1\",\"1.5\"\n\"\",\"\",\"\"\n\"b\",\"2\",\"\"\n",
           "'k','n','x'\n'a',1,1.5\n'b',2,\n",
           " k ,n\u00A0,x \na, 1 ,1.5\nb,2, \n",
           "k, n, x\n\"a\", \"1\", 1.5\nb, 2, \n",
           "\n\nk;n;x\n;;\na;1;1,5\n\n  \n;;;;;;\nb;2;\n;\n\n",
           "k,n,x,,\na,1,1.5,,\nb,2,\n",
           "k,n,x\na,1,1.5,\nb,2,,,\n",
           "Sales\nk,n,x\na,1,1.5\nb,2,\n",
           "Sales, by site\n\nk;n;x\na;1;1,5\nb;2;\n",
           "Sales;;\nMarch;;\nk;n;x\na;1;1,5\nb;2;\n",
           "k, n, x\na,\"1\", 1.5\nb, 2,\n",
           "Site,,Sales,\nk,n,x,\na,1,1.5,\nb,2,,\n",
           "From,Ann\nOn,2020-01-01\n\nk,n,x\na,1,1.5\nb,2,\n",
           "# made by a, b\nk,n,x\na,1,1.5\nb,2,\n",
           "# made by a, b, c\nk,n,x\na,1,1.5\nb,2,\n",
           "Sales, by site, March\n\nk,n,x\na,1,1.5\nb,2,\n",
           "k\1n\1x\na\0011\0011.5\nb\0012\1\n",
       }) {
    for (const CsvOptions& options : {CsvOptions{}, CsvOptions{.expected_columns = {"K"}}}) {
      SCOPED_TRACE(content);
      const CsvTable table = ReadCsv(content, options);
      EXPECT_EQ(table.columns, "k:utf8 n:int64 x:double");
      EXPECT_THAT(table.rows, ElementsAre("a|1|1.5", "b|2|~"));
    }
  }
}

TEST(CsvSource, ReadsNonStandardQuoting) {
  EXPECT_THAT(ReadCsv("k,v\n\"a\\\"b\\\\\",C:\\d\n").rows, ElementsAre("a\"b\\|C:\\d"));
  EXPECT_THAT(ReadCsv("k,v\n\"a\\\",5\" nail\n").rows, ElementsAre("a\\|5\" nail"));
  EXPECT_THAT(ReadCsv("k\tv\n\"Al\" Y\t\"b\"\n").rows, ElementsAre("\"Al\" Y|\"b\""));
  EXPECT_THAT(ReadCsv("k,v\n'a',1\n'b',2\n").rows, ElementsAre("'a'|1", "'b'|2"));
}

TEST(CsvSource, ReadsOneColumn) {
  EXPECT_THAT(ReadCsv("k\na b\n\n\"c,d\"\n\"\"\ne;f\n", {.expected_columns = {"k"}}).rows,
              ElementsAre("a b", "~", "c,d", "", "e;f"));
  EXPECT_THAT(ReadCsv("k\r\na b\r\n\r\n\"c,d\"\r\n\"\"\r\ne;f\r\n").rows,
              ElementsAre("a b", "c,d", "~", "e;f"));
  EXPECT_THAT(ReadCsv("x\n1,5\n2,25\n").rows, ElementsAre("1.5", "2.25"));
}

TEST(CsvSource, ReadsFilesWithoutRows) {
  EXPECT_EQ(ReadCsv("k;n").columns, "k:null n:null");
  EXPECT_EQ(ReadCsv("").columns, "");
  EXPECT_THAT(ReadCsvFiles({"\n \n", "k\n", "k\na\n"}).rows, ElementsAre("a"));
}

TEST(CsvSource, KeepsNullPlaceholdersAsText) {
  EXPECT_THAT(ReadCsv("k,v\nNULL,NA\nnull,\n#a, \n").rows, ElementsAre("NULL|NA", "null|~", "#a| "));
}

TEST(CsvSource, GeneratesNameForUnnamedColumnWithValues) {
  EXPECT_EQ(ReadCsv(",k,\n0,a,\n1,b,\n").columns, "column_1:int64 k:utf8");
}

TEST(CsvSource, ReportsSkippedTitlesAndColumnsKeptAsText) {
  EXPECT_THAT(ReadCsv("Sales\n\nk,zip,n\na,501,1\nb,00501,2\n").notes,
              ElementsAre("skipped 1 row above the header of in.csv",
                          HasSubstr("'zip' is kept as text because of '00501'")));
}

TEST(CsvSource, ReportsUnusedDeclaration) {
  const CsvOptions options{.declared = {{"K", arrow::utf8()}, {"prise", arrow::int8()}}};
  EXPECT_THAT(ReadCsv("k,price\na,1\n", options).notes, ElementsAre(testing::EndsWith("has: 'prise'")));
}

TEST(CsvSource, NeverTreatsDataRowAsTitleOrHeader) {
  ExpectCsvError("k,v\na,b,c\nd,e,f\ng,h,i\n", "in.csv, line 2: the row 'a,b,c' has 3 cells");
  ExpectCsvError("k,v,w\na,b\nc,d,e\nf,g,h\n", "line 2: the row 'a,b' has 2 cells");
  ExpectCsvError("k;v\na;1,5\nb;2,5;x\n", "line 3: the row 'b;2,5;x'", {.expected_columns = {"k"}});
  ExpectCsvError("k\na\nb\n\nc,d\n", "line 5: the row 'c,d' has 2 cells");
  ExpectCsvError("name\nSmith, Jo\nDoe, Al\n", "line 2");
  ExpectCsvError("a,1\nb,2\n", "line 1: '1' looks like data");
  EXPECT_EQ(ReadCsv("k,2020\nb,2\n", {.expected_columns = {"k"}}).columns, "k:utf8 2020:int64");
}

TEST(CsvSource, ReportsLineOfMalformedText) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a,1,2\n", "the row"},
      {"a" + RepeatText(",1", 200'000), "the row"},
      {"\"a,1\nb,2\n", "a quote is never closed"},
      {"\"a,1\n\"b\",2\n", "a quote is not closed"},
      {"caf\xE9,1\n", "the text is not UTF-8; name its encoding, as in encoding"},
      {"k,n\n", "the header appears again"},
  };
  const std::string four_lines = "\"x\r\ny\",1\r\n \r\nz,1,,\n";
  for (const auto& [bad, problem] : cases) {
    ExpectCsvError(fmt::format("k,n\n{}{}", four_lines, bad), "in.csv, line 6: " + problem);
    ExpectCsvError(fmt::format("{}{}{}", kLongCsvPrefix, four_lines, bad),
                   fmt::format("line {}: {}", kLongRowCount + 6, problem));
  }
  ExpectCsvError("\nk,n,K\n", "line 2: the header names the column 'K' twice");
  ExpectCsvError("k,\"n\na,1\n", "line 1: a quote is never closed");
  ExpectCsvError("\nk;\"n\na;1\n", "line 2: a quote is never closed");
}

TEST(CsvSource, RejectsRepeatedHeaderWithAnyOtherQuoting) {
  for (const char* content : {
           "k,n\na,1\n\"k\",\"n\"\n",
           "k,n\na,1\nk,\"n\"\n",
           "\"k\",\"n\"\na,1\nk,n\n",
           "\"k\",\"n\"\na,1\n\"k\",\"n\"\n",
           "k,\"n\"\na,1\n\"k\",n\n",
           "k;n\na;1\n\"k\";n\n",
           "k,n\na,1\n\uFEFFk,n\n",
           "k,n\na,1\n\uFEFF\"k\",\"n\"\n",
       }) {
    ExpectCsvError(content, "line 3: the header appears again");
  }
}

TEST(CsvSource, ReadsHeaderRowAsDataIfOurWriterEscapedIt) {
  EXPECT_THAT(ReadCsv("k,n\na,b\n\"k\",n\n").rows, ElementsAre("a|b", "k|n"));
  EXPECT_THAT(ReadCsv("\"k\",\"n\"\n,\n\"k\",n\n").rows, ElementsAre("~|~", "k|n"));
}

TEST(CsvSource, KeepsBlankRowsThatTheQuotingStyleMakesData) {
  EXPECT_THAT(ReadCsv("k,n\na,1\n,\n\"\",\n").rows, ElementsAre("a|1", "|~"));
  EXPECT_THAT(ReadCsv("\"k\",\"n\"\n\"\",1\n,\n\"\",\n\n,,\n").rows, ElementsAre("|1", "~|~", "|~"));
  EXPECT_THAT(ReadCsv("k\na\n,,\n\nb\n").rows, ElementsAre("a", "~", "b"));
  EXPECT_THAT(ReadCsv("k,n\na,1\n" + std::string(300'000, ',') + "\nb,2\n").rows, ElementsAre("a|1", "b|2"));
}

TEST(CsvSource, CountsSkippedBlankRowsInLineNumbers) {
  for (const std::string header : {"k,n", "\"k\",\"n\""}) {
    ExpectCsvError(header + "\na,1\n\n,,,\n \nb,x\n", "line 6: 'x'", {.declared = {{"n", arrow::int32()}}});
  }
}

TEST(CsvSource, ReportsLineOfValueThatDoesNotFitDeclaredType) {
  ExpectCsvError(kLongCsvPrefix + "\n\"a\nb\",2\nc,23.4\n",
                 fmt::format("line {}: '23.4' in column 'N'", kLongRowCount + 5),
                 {.declared = {{"N", arrow::int32()}}});
}

TEST(CsvSource, InfersAgainWhenLateValueDoesNotFit) {
  const CsvTable wider = ReadCsv(kLongCsvPrefix + "\"a,\nb\",23.4\n");
  EXPECT_TRUE(wider.was_inferred_again);
  EXPECT_EQ(wider.columns, "k:utf8 n:double");
  EXPECT_EQ(wider.rows.size(), kLongRowCount + 1);
  EXPECT_EQ(wider.rows.back(), "a,\nb|23.4");
  EXPECT_EQ(ReadCsv(kLongCsvPrefix + "a,00501\n").rows.back(), "a|00501");
  EXPECT_EQ(ReadCsv("k;x\n" + RepeatText(kLongCell + ";1,234\n", kLongRowCount) + "a;1,5\n").columns,
            "k:utf8 x:double");
}

TEST(CsvSource, UnifiesColumnsByName) {
  const CsvTable table = ReadCsvFiles({"k,n\na,1\n", "N;K;x\n2.5;b;true\n"},
                                      {.preferred = arrow::schema({arrow::field("X", arrow::utf8())})});
  EXPECT_EQ(table.columns, "k:utf8 n:double x:utf8");
  EXPECT_THAT(table.rows, ElementsAre("a|1", "2.5|b|true"));
}

TEST(CsvSource, ReadsCompressedMembersAndRejectsTruncatedOnes) {
  using arrow::Compression;
  for (const auto type : {Compression::GZIP, Compression::ZSTD, Compression::BZ2, Compression::LZ4_FRAME}) {
    SCOPED_TRACE(type);
    const std::string whole =
        CompressText(kLongCsvPrefix + "a,", type) + CompressText("", type) + CompressText("2\n", type);
    const CsvTable table = ReadCsv(whole);
    EXPECT_EQ(table.rows.size(), kLongRowCount + 1);
    EXPECT_EQ(table.rows.back(), "a|2");
    ExpectCsvError(whole.substr(0, whole.size() - 3), "in.csv: the compressed data ends early");
    ExpectCsvError(whole + "and then some other bytes", "in.csv: the compressed data is corrupt");
  }
}

TEST(CsvSource, IdentifiesOtherFormatsInErrors) {
  ExpectCsvError("PK\3\4...", "zip");
  ExpectCsvError("\3757zXZ\0"s, "xz");
  ExpectCsvError("\xFF\xFEk\0"s, "encoding utf-16");
  ExpectCsvError("{\"k\":1}\n", "JSON");
}

TEST(CsvSource, ConvertsFromAnEncoding) {
  EXPECT_THAT(ReadCsv("k\ncaf\xE9\x80\n", {.encoding = "windows-1252"}).rows, ElementsAre("café€"));
  EXPECT_THAT(ReadCsv("\xFF\xFEk\0\n\0\xE9\0"s, {.encoding = "utf-16"}).rows, ElementsAre("é"));
  ExpectCsvError("k\na\n\xE9\n", "line 3: the text is not valid ascii", {.encoding = "ascii"});
  ExpectCsvError("k\n", "unknown encoding 'klingon'", {.encoding = "klingon"});
}

TEST(CsvSource, ReadsALongLineOnlyWithinItsBudgetAndLimit) {
  const std::string content = "k,n\n" + std::string(12 * kMiB, 'x') + ",1\n";
  EXPECT_THROW(ReadCsv(content), MemoryLimitExceeded);
  EXPECT_EQ(ReadCsvFiles({content}, {}, 96 * kMiB).rows.at(0).size(), 12 * kMiB + 2);
  EXPECT_THAT([] { ReadCsvFiles({"k\na\n" + std::string(65 * kMiB, 'x')}, {}, kGiB); },
              ThrowsMessage<Error>(HasSubstr("line 3: the line is longer than 64.0 MiB")));
}

TEST(CsvSource, ReadsUpToMaxColumns) {
  std::string header = "c0";
  for (int i = 1; i < kMaxColumnCount; ++i) header += fmt::format(";c{}", i);
  EXPECT_EQ(
      ReadCsv(header + "\n" + RepeatText("1" + RepeatText(";1", kMaxColumnCount - 1) + "\n", 3)).rows.size(),
      3);
  ExpectCsvError(header + ";more\n", "there are 10,001 columns, and the limit is 10,000");
}

// A random table and its CSV text, with minimal quoting.
struct RandomCsv {
  CsvDialect dialect{.delimiter = *rc::gen::element(',', ';', '\t', '|')};
  std::string line_end = *rc::gen::element<std::string>("\n", "\r\n", "\r");
  std::string text;
  std::vector<int64_t> row_ends;
  CsvRowTexts rows;

  RandomCsv() {
    dialect.line_end = line_end.back();
    const int width = *rc::gen::inRange(2, 5);
    AddLine(width, [](int column) { return fmt::format("c{}", column); });
    for (int count = *rc::gen::inRange(0, 30); count > 0; --count) {
      std::vector<std::string> cells;
      AddLine(width, [&](int column) {
        const auto part = rc::gen::element<std::string>("x", "é", ",", ";", "\t", "|", "\"", "'", "\\", "\n",
                                                        "\r", " ", "\0"s);
        const auto parts = *rc::gen::resize(12, rc::gen::container<std::vector<std::string>>(part));
        const std::string value = parts.empty() && column > 0 ? "" : fmt::format("{}y", fmt::join(parts, ""));
        cells.push_back(value.empty() ? "~" : value);
        return value;
      });
      rows.push_back(fmt::to_string(fmt::join(cells, "|")));
    }
  }

  void AddLine(int width, const std::function<std::string(int column)>& make_cell) {
    for (int column = 0; column < width; ++column) {
      const std::string value = make_cell(column);
      const bool quoted =
          value.find_first_of(std::string{dialect.delimiter, '"', '\n', '\r'}) != std::string::npos;
      if (column > 0) text += dialect.delimiter;
      if (quoted) text += '"';
      for (const char c : value) text.append(c == '"' ? 2 : 1, c);
      if (quoted) text += '"';
    }
    row_ends.push_back(std::ssize(text += line_end));
  }
};

RC_GTEST_PROP(CsvSource, RoundTripsAnyTable, ()) {
  const RandomCsv csv;
  RC_ASSERT(ReadCsv(csv.text, {.expected_columns = {"c0"}}).rows == csv.rows);
}

// A dialect with backslash escapes takes the scalar path, and this text has no backslash.
RC_GTEST_PROP(CsvSource, VectorizedAndScalarRowSplittingAgree, (bool is_last)) {
  const auto part = rc::gen::weightedElement<std::string>({{30, "\"x\ny\","},
                                                           {30, "\"\"\"\"\n"},
                                                           {30, "abc,"},
                                                           {9, "\r\n"},
                                                           {1, "\""},
                                                           {1, "5\" "},
                                                           {1, "\"a\" ,"}});
  const std::string text = fmt::to_string(fmt::join(*rc::gen::container<std::vector<std::string>>(part), ""));
  const auto find_row_end = [&](bool backslash_escapes) -> int64_t {
    try {
      return FindLastRowEnd(text, {.backslash_escapes = backslash_escapes}, is_last);
    } catch (const LineError& problem) {
      return -1 - problem.preceding_line_count();
    }
  };
  RC_ASSERT(find_row_end(false) == find_row_end(true));
}

RC_GTEST_PROP(CsvSource, FindsLastRowEndInAnyPrefix, ()) {
  const RandomCsv csv;
  const int64_t size = *rc::gen::inRange<int64_t>(csv.row_ends[0], std::ssize(csv.text) + 1);
  RC_ASSERT(FindLastRowEnd(csv.text.substr(0, size), csv.dialect, false) ==
            std::ranges::upper_bound(csv.row_ends, size)[-1]);
}

}  // namespace
}  // namespace hivize
