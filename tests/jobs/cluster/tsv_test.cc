#include "core/format/csv/tsv.h"

#include <numeric>

#include "core/base/percent_encoding.h"
#include "core/base/split_string.h"
#include "core/format/csv/csv_writer.h"
#include "core/io/file.h"
#include "core/io/process.h"
#include "core/source/batch_source.h"
#include "jobs/cluster/remote/sql_client.h"
#include "jobs/cluster/remote/tsv_transfer.h"
#include "support.h"

namespace hivize {
namespace {

using TsvRow = std::vector<std::optional<std::string>>;
using TsvCells = std::vector<TsvRow>;
constexpr auto kNull = std::nullopt;

// The rows, or the error message.
using TsvOutcome = std::variant<TsvCells, std::string>;

class TsvFixture {
 public:
  explicit TsvFixture(std::string text) : text_(std::move(text)) { WriteFileDurably(path_, text_); }

  std::vector<std::string> names() const { return OpenTsvFile(path_, "f")->schema()->field_names(); }

  TsvOutcome ReadLocally() const try {
    TsvCells rows;
    ReadInOrder(*OpenTsvFile(path_, "f"), [&](const arrow::RecordBatch& batch) {
      const size_t first = rows.size();
      rows.resize(first + batch.num_rows());
      for (const auto& column : batch.columns()) {
        auto row = rows.begin() + first;
        for (const auto cell : static_cast<const arrow::StringArray&>(*column)) (row++)->emplace_back(cell);
      }
    });
    return rows;
  } catch (const Error& error) {
    return error.what();
  }

  TsvOutcome ReadOnGateway() const {
    const std::string command =
        BuildTsvEncodeCommand(*ParseTsvHeader(text_, "f"), "f") + " <" + path_.string();
    const ProgramResult result = RunProgram({"sh", "-c", command}, [](auto) { return true; });
    if (!result.succeeded) return result.errors.substr(0, result.errors.size() - 1);
    TsvCells rows;
    for (const std::string_view line : SplitString(result.output, '\n')) {
      TsvRow& row = rows.emplace_back();
      for (const std::string_view cell : SplitString(line, '\t')) {
        row.push_back(cell == "\\N" ? kNull : std::optional(DecodePercent(cell)));
      }
    }
    rows.pop_back();
    return rows;
  }

 private:
  std::string text_;
  TemporaryDirectory directory_;
  fs::path path_ = directory_ / "file.tsv";
};

void ExpectTsvOutcome(const std::string& text, const TsvOutcome& expected) {
  EXPECT_EQ(TsvFixture(text).ReadLocally(), expected) << text;
  EXPECT_EQ(TsvFixture(text).ReadOnGateway(), expected) << text;
}

rc::Gen<std::string> GenerateTsvCell() {
  const auto part = rc::gen::element<std::string>("\t", "\n", "\r", "\"", "\\", "\\N", "NULL", "%09", ",",
                                                  " ", "a", "é", "🐝", std::string(1, '\0'));
  return rc::gen::map(
      rc::gen::resize(5, rc::gen::container<std::vector<std::string>>(part)),
      [](const auto& parts) { return std::accumulate(parts.begin(), parts.end(), std::string()); });
}

RC_GTEST_PROP(Tsv, RoundTripsLocallyAndOnGateway, ()) {
  const auto names = *rc::gen::container<std::vector<std::string>>(*rc::gen::inRange(1, 4),
                                                                   rc::gen::nonEmpty(GenerateTsvCell()));
  TsvCells rows(*rc::gen::inRange(0, 6));
  arrow::FieldVector fields;
  arrow::ArrayVector columns;
  for (const std::string& name : names) {
    arrow::StringBuilder values;
    for (TsvRow& row : rows) {
      row.push_back(*rc::gen::inRange(0, 3) == 0 ? kNull : std::optional(*GenerateTsvCell()));
      CheckStatus(values.AppendOrNull(row.back()));
    }
    fields.push_back(arrow::field(name, arrow::utf8()));
    columns.push_back(UnwrapResult(values.Finish()));
  }
  std::string text = FormatCsvHeader(names, CsvStyle::kTsv);
  AppendCsvRows(*arrow::RecordBatch::Make(arrow::schema(fields), rows.size(), columns), CsvStyle::kTsv, text);

  const TsvFixture file(text);
  RC_ASSERT(file.names() == names);
  RC_ASSERT_FALSE(file.ReadLocally() != TsvOutcome(rows));
  RC_ASSERT_FALSE(file.ReadOnGateway() != TsvOutcome(rows));
}

RC_GTEST_PROP(Tsv, LocalAndGatewayReadersAgree, ()) {
  std::string text = "a\tb\n";
  for (int row = *rc::gen::inRange(0, 4); row > 0; --row)
    text += *GenerateTsvCell() + '\t' + *GenerateTsvCell() + '\n';
  const TsvFixture file(text + *GenerateTsvCell());
  RC_ASSERT_FALSE(file.ReadLocally() != file.ReadOnGateway());
}

TEST(Tsv, ReadsFilesOfOtherWriters) {
  ExpectTsvOutcome("a\tb\nC:\\temp\\new\t\\N\nNULL\t\n", TsvCells{{"C:\\temp\\new", kNull}, {"NULL", kNull}});
  ExpectTsvOutcome("a\tb\n\"Hi\" she said\t5\" disk\n\"cut of\tx\n",
                   TsvCells{{"\"Hi\" she said", "5\" disk"}, {"\"cut of", "x"}});
  ExpectTsvOutcome("\xEF\xBB\xBF\r\n\"a\"\tb\t\r\n\t\t\r\n\"x\r\ny\"\t2\t\r\n\r\n3\t4",
                   TsvCells{{"x\r\ny", "2"}, {"3", "4"}});
  ExpectTsvOutcome("a;b\n  \n1,5;\"x;y\"\n", TsvCells{{"1,5", "x;y"}});
  EXPECT_THAT(TsvFixture("\xEF\xBB\xBF a \t\"b\"\t\n").names(), testing::ElementsAre("a", "b"));
  EXPECT_THAT(TsvFixture("\n\t\n").names(), testing::IsEmpty());
}

TEST(Tsv, RejectsMalformedRowWithLineNumber) {
  ExpectTsvOutcome("a\tb\n\"1\n\"\t2\n3\n", "f, line 4: the row has 1 of the header's 2 cells");
  ExpectTsvOutcome("Sales\na\tb\n", "f, line 2: " + fmt::format(kTsvUnnamedCell, 2));
  ExpectTsvOutcome("a\nok\ncaf\xE9\n", "f, line 3: the text is not UTF-8; convert it to UTF-8");
  EXPECT_THAT([] { TsvFixture("a\tb\r1\t2\r").names(); }, FailsWith("CR alone"));
}

TEST(Tsv, UnclosedQuoteIsTextInFileOfSeveralBlocks) {
  const std::string cell(2 * kMiB, 'x');
  ExpectTsvOutcome("a\tb\n\"open\t1\n" + cell + "\t2\n", TsvCells{{"\"open", "1"}, {cell, "2"}});
}

TEST(Tsv, CellMaySpanBlocks) {
  const std::string lines = std::string(kMiB - 9, 'x') + "\n\n" + std::string(kMiB, 'y');
  ExpectTsvOutcome("a\tb\n\"" + lines + "\"\tz\n", TsvCells{{lines, "z"}});
}

TEST(RemoteClient, EscapesTerminatorsAndCommentsInStatement) {
  EXPECT_EQ(EscapeForClient("select 'a;\n--b', 'c\\;\\'' -- it's; over\n/* ; */ /*+ h(t) */ from t"),
            "select 'a\\073\\012--b', 'c\\073\\'' /*+ h(t) */\n from t");
  EXPECT_EQ(EscapeForClient("select `Ann's`,\n!b, '${x}', r'\\d;'"),
            "select `Ann's`/*'*/, !b, '${x}', r'\\d;'");
  EXPECT_EQ(EscapeForClient("set x='a;b'"), "set x='a;b'");
  EXPECT_THAT([] { QuoteForClient("a;!date;"); }, FailsWith("rename it"));
}

TEST(OpenTsvFile, ReadsOriginalFileAfterReplacement) {
  const TemporaryDirectory directory;
  WriteFileDurably(directory / "f", "a\tb\n1\t2\n");
  const std::unique_ptr<Source> source = OpenTsvFile(directory / "f", "f");
  WriteFileDurably(directory / "f", "b\ta\n3\t4\n");
  std::shared_ptr<arrow::Array> a;
  ReadInOrder(*source, [&](const arrow::RecordBatch& batch) {
    a = UnwrapResult(arrow::Concatenate({batch.GetColumnByName("a")}));
  });
  EXPECT_TRUE(a->Equals(MakeStringArray({"1"})));
}

}  // namespace
}  // namespace hivize
