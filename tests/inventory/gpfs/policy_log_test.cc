#include <arrow/io/compressed.h>
#include <arrow/io/memory.h>
#include <arrow/util/compression.h>
#include <arrow/util/utf8.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "core/base/buffer.h"
#include "core/base/percent_encoding.h"
#include "inventory/gpfs/read_policy_log.h"

namespace hivize {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using testing::ThrowsMessage;

using Texts = std::vector<std::string>;

// More lines than the sample or one split contains.
constexpr int kLargeLogLineCount = 40'000;

LogTable ReadOneLog(const std::string& log, const LogOptions& options = {}) {
  return ReadLog({log}, options, "/r");
}

std::string FormatEntry(std::string_view show, std::string_view path) {
  return fmt::format("7 1 0  {} -- {}\n", show, path);
}

// "~" is NULL.
Texts GetColumn(const LogTable& table, const std::string& name) {
  Texts values;
  for (const LogRow& row : table.rows) values.push_back(row.contains(name) ? row.at(name) : "~");
  return values;
}

// Returns the SHOW values of a log with one entry.
LogRow ParseShowValues(std::string_view show, const Texts& show_fields = {},
                       std::string_view path = "/r/a/f") {
  LogRow row = ReadOneLog(FormatEntry(show, path), {show_fields}).rows.at(0);
  for (const char* name : {"path", "inode", "tld"}) row.erase(name);
  return row;
}

template <class... Parts>
void ExpectError(const Texts& files, const LogOptions& options, const Parts&... parts) {
  EXPECT_THAT([&] { ReadLog(files, options, "/r"); }, ThrowsMessage<Error>(AllOf(HasSubstr(parts)...)))
      << files[0].substr(0, 80);
}

std::string MakeLargeLog() {
  std::string log;
  for (int i = 1; i <= kLargeLogLineCount; ++i) {
    log += fmt::format("{0} 1 0  |size={0}| -- /r/a/{1}\n", i, std::string(150 + i % 97, 'x'));
  }
  return log;
}

std::string CompressGzip(const std::string& text) {
  const auto codec = UnwrapResult(arrow::util::Codec::Create(arrow::Compression::GZIP, 1));
  const auto sink = UnwrapResult(arrow::io::BufferOutputStream::Create());
  const auto stream = UnwrapResult(arrow::io::CompressedOutputStream::Make(codec.get(), sink));
  CheckStatus(stream->Write(text));
  CheckStatus(stream->Close());
  return UnwrapResult(sink->Finish())->ToString();
}

TEST(PolicyLog, TypesKnownFieldsAndKeepsOthersAsText) {
  const LogTable table = ReadOneLog(FormatEntry(
      "|size=9223372036854775807|mtime=2024-02-29 23:59:59.25|UID=-2|heat=+0.0E+000|tld=x|inode=7|",
      "/r/a/f"));
  EXPECT_EQ(table.schema->ToString(),
            "path: string\npath_bytes: binary\ninode: int64\nsize: int64\nmodify: timestamp[us]\nuid: int64\n"
            "heat: string\nshow_tld: string\ntld: string");
  EXPECT_THAT(table.rows, ElementsAre(LogRow{{"path", "/r/a/f"},
                                             {"inode", "7"},
                                             {"size", "9223372036854775807"},
                                             {"modify", "2024-02-29 23:59:59.250000"},
                                             {"uid", "-2"},
                                             {"heat", "+0.0E+000"},
                                             {"show_tld", "x"},
                                             {"tld", "a"}}));
}

TEST(PolicyLog, ReadsAbsentNamedFieldsAsNull) {
  const LogTable table =
      ReadOneLog(FormatEntry("|size=1|pool=p|", "/r/a/1") + FormatEntry("|pool=q|uid=5|size=|", "/r/a/2") +
                 "7 1 0   -- /r/a/3\n" + "7 1 0 size=4 -- /r/a/4\n");
  EXPECT_THAT(GetColumn(table, "size"), ElementsAre("1", "~", "~", "4"));
  EXPECT_THAT(GetColumn(table, "pool"), ElementsAre("p", "q", "~", "~"));
  EXPECT_THAT(GetColumn(table, "uid"), ElementsAre("~", "5", "~", "~"));
}

TEST(PolicyLog, SpaceSeparatedValuesCanContainSpaces) {
  const LogRow expected = {{"expires", "2030-01-02 03:04:05"}, {"access", "2020-01-02 03:04:05.000000"}};
  EXPECT_EQ(ParseShowValues("expires=2030-01-02 03:04:05  atime=2020-01-02 03:04:05"), expected);
  EXPECT_EQ(ParseShowValues("2030-01-02 03:04:05  2020-01-02 03:04:05", {"expires", "atime"}), expected);
}

TEST(PolicyLog, DistinguishesLeadingBarFromEmptyValue) {
  EXPECT_EQ(ParseShowValues("|p|1|", {"pool", "size"}), (LogRow{{"pool", "p"}, {"size", "1"}}));
  EXPECT_EQ(ParseShowValues("|1", {"pool", "size"}), (LogRow{{"pool", ""}, {"size", "1"}}));
}

TEST(PolicyLog, PathCopyInShowDoesNotAffectOtherFields) {
  for (const std::string path : {"/r/a|uid=9|b", "/r/a -- /r/b", "/r/a -- b -- c uid=9"}) {
    EXPECT_EQ(ParseShowValues("|path=" + path + "|size=1|", {}, path), (LogRow{{"size", "1"}}));
    EXPECT_EQ(ParseShowValues("size=1 path=" + path, {}, path), (LogRow{{"size", "1"}}));
    EXPECT_EQ(ParseShowValues(path + "|1", {"path", "size"}, path), (LogRow{{"size", "1"}}));
  }
  for (const char* path : {"/r/a -- /r/a -- /r/a", "/r/a --  -- ", "/r/a -- 1 -- /r/a"}) {
    EXPECT_THAT(GetColumn(ReadOneLog(FormatEntry("size=1", path)), "path"), ElementsAre(path));
  }
}

TEST(PolicyLog, ShowFieldsOptionOverridesFieldsComment) {
  const std::string comment = "# fields: size|uid\n";
  const std::string line = FormatEntry("1|2", "/r/a/f");
  EXPECT_THAT(GetColumn(ReadLog({comment + line, line}, {}, "/r"), "uid"), ElementsAre("2", "2"));
  EXPECT_THAT(GetColumn(ReadOneLog(comment + line, {{"uid", "gid"}}), "uid"), ElementsAre("1"));
  EXPECT_THAT(GetColumn(ReadLog({comment + line, "# fields: uid size\n" + line}, {}, "/r"), "uid"),
              ElementsAre("2", "1"));
  ExpectError({line}, {.max_bad_lines = 9}, "log0", "show_fields");
  ExpectError({line}, {{"size"}}, "line 1", "more than 1 value");
  ExpectError({line}, {{"size", "uid", "gid"}}, "line 1", "ends before 'gid'");
  ExpectError({line}, {{"mtime", "modify"}}, "show_fields", "'modify' twice");
  ExpectError({comment + line + "# fields: uid|size\n" + line}, {}, "line 3", "the fields change");
}

TEST(PolicyLog, SkipsPrefixesStatusLinesAndComments) {
  const std::string log =
      "\xEF\xBB\xBF[I] a -- b\n\n# note\n<12> [I] Done.\n<1> " + FormatEntry("size=1", "/r/a/f");
  EXPECT_THAT(GetColumn(ReadOneLog(log), "size"), ElementsAre("1"));
}

TEST(PolicyLog, KeepsTrailingCrUnlessEveryLineHasOne) {
  const std::string icon = FormatEntry("size=1", "/r/a/Icon\r");
  const std::string other = FormatEntry("size=1", "/r/a/f");
  EXPECT_THAT(GetColumn(ReadLog({icon + other, icon}, {}, "/r"), "path"),
              ElementsAre("/r/a/Icon\r", "/r/a/f", "/r/a/Icon\r"));
  EXPECT_THAT(GetColumn(ReadOneLog(icon + icon), "path"), ElementsAre("/r/a/Icon", "/r/a/Icon"));
  EXPECT_THAT(ReadOneLog(icon + other).notes, IsEmpty());
  EXPECT_THAT(ReadOneLog(FormatEntry("", "/r/a/f\r") + other).notes, ElementsAre(HasSubstr("CRLF")));
  ExpectError({icon + other + "bad\n"}, {}, "log0, line 3:", "'bad'");
}

TEST(PolicyLog, TopLevelDirectoryIsItsOwnTldAndRootFilesHaveNullTld) {
  const LogTable table =
      ReadOneLog(FormatEntry("mode=drwx------", "/r") + FormatEntry("mode=drwx------", "/r/d") +
                 FormatEntry("misc=D2u", "/r/e") + FormatEntry("mode=-rw-------", "/r/f"));
  EXPECT_THAT(GetColumn(table, "tld"), ElementsAre("~", "d", "e", "~"));
}

TEST(PolicyLog, KeepsBytesThatAreNotUtf8) {
  const LogTable table =
      ReadOneLog(FormatEntry("pool%3Dp%FF", "/r/%E9t%C3%A9/%ED%A0%80%C3") + FormatEntry("", "/r/%C3%A9/+"));
  EXPECT_THAT(GetColumn(table, "path"), ElementsAre("/r/%E9té/%ED%A0%80%C3", "/r/é/+"));
  EXPECT_THAT(GetColumn(table, "path_bytes"), ElementsAre("/r/\xE9té/\xED\xA0\x80\xC3", "~"));
  EXPECT_THAT(GetColumn(table, "tld"), ElementsAre("%E9té", "é"));
  EXPECT_THAT(GetColumn(table, "pool"), ElementsAre("p%FF", "~"));
}

TEST(PolicyLog, DecodesWhereShowIsEscaped) {
  for (const char* show :
       {"size%3D1", "%7Csize=1%7C", "|size%3D1|", "size=1%20uid=2", "|mtime=2020-01-02%2003:04:05|",
        "|mtime=2020-01-02 03%3A04%3A05|", "|size=1|heat=%2B0.00000000000000E%2B000|"}) {
    EXPECT_THAT(GetColumn(ReadOneLog(FormatEntry(show, "/r/a%20b+\\n")), "path"), ElementsAre("/r/a b+\\n"))
        << show;
  }
}

TEST(PolicyLog, RejectsAmbiguousEscapes) {
  const std::string line = FormatEntry("|size=1|", "/r/a%20b");
  ExpectError({line}, {.max_bad_lines = 9}, "log0, line 1:", FormatMessage("[[escape]]"));
  ExpectError({MakeLargeLog() + line}, {}, "log0, line 40001:", FormatMessage("[[escape]]"));
  ExpectError({FormatEntry("|size=1|name=a%20b|", "/r/a%20b")}, {}, "line 1:", FormatMessage("[[escape]]"));
  ExpectError({FormatEntry("size%3D1", "/r/a"), line}, {}, "log1, line 1:", FormatMessage("[[escape]]"));
  EXPECT_THAT(GetColumn(ReadOneLog(line, {.escape = Escape::kPercent}), "path"), ElementsAre("/r/a b"));
  EXPECT_THAT(GetColumn(ReadOneLog(line, {.escape = Escape::kNone}), "path"), ElementsAre("/r/a%20b"));
}

TEST(PolicyLog, ReadsPercentLiterallyIfAnyPathIsUnescaped) {
  const std::string line = FormatEntry("|size=1|", "/r/a%20b");
  for (const auto& [encoded_path, path] :
       LogRow{{"/r/5%", "/r/5%"}, {"/r/é", "/r/é"}, {R"(/r/\n\\n\x)", "/r/\n\\n\\x"}}) {
    const LogTable table = ReadOneLog(line + FormatEntry("|size=1|", encoded_path));
    EXPECT_THAT(GetColumn(table, "path"), ElementsAre("/r/a%20b", path));
    EXPECT_THAT(table.notes, ElementsAre(HasSubstr(FormatMessage("[[escape]]"))));
  }
  EXPECT_EQ(ReadOneLog(line + MakeLargeLog() + FormatEntry("|size=1|", "/r/5%")).rows.at(0).at("path"),
            "/r/a%20b");
}

TEST(PolicyLog, AddsFieldsAfterTheSampleExceptFromBadLines) {
  const LogTable table =
      ReadOneLog(MakeLargeLog() + FormatEntry("|junk=1|size=x|", "/r/a/f") + FormatEntry("|uid=5|", "/r/a/f"),
                 {.max_bad_lines = 1});
  EXPECT_TRUE(table.was_reinferred);
  EXPECT_THAT(table.schema->field_names(), ElementsAre("path", "path_bytes", "inode", "size", "uid", "tld"));
  EXPECT_EQ(table.rows.back().at("uid"), "5");
  EXPECT_THAT(table.bad_lines, ElementsAre(StartsWith("log0, line 40001: size is 'x'")));
}

TEST(PolicyLog, RejectsOrSkipsBadLines) {
  const std::string good = FormatEntry("|size=1|", "/r/a/f");
  for (const std::string& bad :
       {"what\n"s, "7 1  |size=1| -- /r/a/f\n"s, "7 1 0  |size=1| /r/a/f\n"s,
        FormatEntry("|size=1k|", "/r/a/f"), FormatEntry("|size=9223372036854775808|", "/r/a/f"),
        FormatEntry("|size=18446744073709551617|", "/r/a/f"), FormatEntry("|size=-|", "/r/a/f"),
        FormatEntry("|size=1|size=2|", "/r/a/f"), FormatEntry("|size=1|stray|", "/r/a/f"),
        FormatEntry("|mtime=2023-02-29 00:00:00|", "/r/a/f"),
        FormatEntry("|mtime=2023-01-01 24:00:00|", "/r/a/f"), FormatEntry("|mtime=2023-01-01|", "/r/a/f"),
        FormatEntry("|mtime=2023-01-01 00:00:00.1234567|", "/r/a/f"), FormatEntry("size%3D1", "/r/a%2"),
        FormatEntry("size%3D1", "/r/a%00"), FormatEntry("1|2", "/r/a/f"), FormatEntry("|size=1|", "/rest/f"),
        FormatEntry("|size=1|", "")}) {
    const std::string log = fmt::format("{0}{1}{0}", good, bad);
    ExpectError({log}, {}, "log0, line 2:", "max_bad_lines");
    const LogTable table = ReadOneLog(log, {.max_bad_lines = 1});
    EXPECT_THAT(GetColumn(table, "size"), ElementsAre("1", "1"));
    EXPECT_THAT(table.bad_lines,
                ElementsAre(AllOf(StartsWith("log0, line 2: "), EndsWith(bad.substr(0, bad.size() - 1)))));
  }
  ExpectError({FormatEntry("", "/elsewhere/f")}, {},
              "line 1:", FormatMessage("'/elsewhere/f' is outside [[root]] /r"));
  ExpectError({good + "a\nb\n"}, {.max_bad_lines = 1}, "line 3:", FormatMessage("[[max_bad_lines]] 1"));
}

TEST(PolicyLog, RejectsRecordFormat) {
  ExpectError({"[I] Start\n0:0:1f:0:0:0:0:0:3!r/a:6!system;2!12\n"}, {.max_bad_lines = 9},
              "log0, line 2:", "record format");
}

TEST(PolicyLog, DetectsTruncatedLog) {
  const std::string line = FormatEntry("size=1", "/r/a/file");
  const std::string cut = line + line.substr(0, line.size() - 2);
  ExpectError({cut}, {}, "log0, line 2:", "log is truncated", "max_bad_lines");
  EXPECT_THAT(GetColumn(ReadOneLog(cut, {.max_bad_lines = 1}), "path"), ElementsAre("/r/a/file"));
  ExpectError({line + "1", line}, {.max_bad_lines = 9}, "log0, line 2:", "split -b");

  const std::string compressed = CompressGzip(MakeLargeLog());
  ExpectError({compressed.substr(0, compressed.size() - 4)}, {.max_bad_lines = 9},
              "log0, line 40001:", "truncated");
  ExpectError({compressed.substr(0, 12)}, {.max_bad_lines = 9}, "log0, line 1:", "truncated");
}

TEST(PolicyLog, ValidatesRowCountOfEndComment) {
  const std::string line = FormatEntry("size=1", "/r/a/f");
  const std::string end = "# end rows=2\n";
  EXPECT_THAT(ReadLog({line, line + end, line}, {}, "/r").bad_lines, IsEmpty());
  EXPECT_THAT(ReadLog({line + end, line}, {}, "/r").bad_lines, IsEmpty());
  EXPECT_THAT(ReadOneLog(line + "damaged\n" + end, {.max_bad_lines = 1}).bad_lines,
              ElementsAre(EndsWith("damaged")));
  EXPECT_THAT(ReadOneLog(line + end, {.max_bad_lines = 1}).bad_lines,
              ElementsAre(StartsWith("log0, line 2:")));
  ExpectError({line + end}, {}, "log0, line 2:", "should have 2 rows but has 1", "max_bad_lines");
  ExpectError({line, line + line + "# end rows=2"}, {}, "log1, line 3:", "but has 3");
}

TEST(PolicyLog, NumbersBadLinesIfSplitsFinishOutOfOrder) {
  const LogFiles files({"first\n" + MakeLargeLog() + "second\n# end rows=1\n"});
  const auto log = OpenPolicyLog(files.inputs(), {.max_bad_lines = 3}, "/r");
  MemoryBudget memory(24 * kMiB);
  for (int pass = 0; pass < 2; ++pass) {
    log->Rewind();
    std::deque<Split> splits;
    while (std::optional<Split> split = log->NextSplit(memory)) splits.push_front(std::move(*split));
    ASSERT_GT(splits.size(), 1);
    for (const Split& split : splits) split.read([](const arrow::RecordBatch&) {});
    EXPECT_THAT(log->GetBadLines(), ElementsAre(StartsWith("log0, line 1:"), StartsWith("log0, line 40002:"),
                                                StartsWith("log0, line 40003:")));
  }
}

TEST(PolicyLog, ReadsEachLineOnceFromPlainCompressedAndChunkedLogs) {
  const std::string log = MakeLargeLog();
  Texts chunks;
  for (size_t offset = 0; offset < log.size();) {
    const size_t end = log.find('\n', std::min(offset + 400'000, log.size() - 1)) + 1;
    chunks.push_back(CompressGzip(log.substr(offset, end - offset)));
    offset = end;
  }
  chunks.emplace_back();
  Texts numbers;
  for (int i = 1; i <= kLargeLogLineCount; ++i) numbers.push_back(std::to_string(i));
  for (const Texts& files : {Texts{log}, Texts{CompressGzip(log)}, chunks}) {
    EXPECT_TRUE(GetColumn(ReadLog(files, {}, "/r"), "inode") == numbers) << files.size();
  }
}

TEST(PolicyLog, ReadsLinesThatEndAtSplitBoundaries) {
  const std::string line =
      FormatEntry("", "/r/a/" + std::string(16 * kKiB - FormatEntry("", "/r/a/").size(), 'x'));
  const std::string log = fmt::to_string(fmt::join(Texts(600, line), ""));
  for (const char* start : {"", "\n"}) EXPECT_EQ(ReadOneLog(start + log).rows.size(), 600);
}

TEST(PolicyLog, RejectsLineOverLengthLimit) {
  const std::string log = FormatEntry("", "/r/a/f") + std::string(5 * kMiB, 'x');
  for (const std::string& file : {log, CompressGzip(log)})
    ExpectError({file}, {}, "log0, line 2:", "longer than");
}

TEST(PolicyLog, IsRecognizedByItsFirstLines) {
  const auto is_policy_log = [](const std::string& text) {
    return IsPolicyLog(LogFiles({text}).inputs()[0]);
  };
  EXPECT_TRUE(is_policy_log(CompressGzip("[I] Start\n" + FormatEntry("1|2", "/r/f"))));
  EXPECT_TRUE(is_policy_log("0:0:1f:0:0:0:0:0:3!r/a:6!system;2!12\n"));
  EXPECT_TRUE(is_policy_log("# end rows=3\n"));
  EXPECT_FALSE(is_policy_log("# note\npath,size\n/r/f,1\n"));
  EXPECT_FALSE(is_policy_log(""));
}

TEST(PolicyLog, SamplesDecodedPaths) {
  const LogFiles files({FormatEntry("size%3D1", "%2Fr%2Fa%20b"), FormatEntry("", "%2Fr%2Fc")});
  EXPECT_THAT(SamplePolicyLogPaths(files.inputs(), {}), ElementsAre("/r/a b", "/r/c"));
}

// Generates text with many sequences that are special to the parser.
rc::Gen<std::string> GenerateSpecialLogText() {
  const auto byte = rc::gen::map(rc::gen::resize(100, rc::gen::inRange(1, 256)),
                                 [](int value) { return std::string(1, static_cast<char>(value)); });
  const auto special = rc::gen::elementOf(Texts{" -- ", " ", "|", "%", "%41", "%7c", "\\", "\\n", "\n", "\r",
                                                "+", "/", "é", "|uid=9|", "a", "F"});
  return rc::gen::map(rc::gen::container<Texts>(rc::gen::oneOf(byte, special)),
                      [](const Texts& parts) { return fmt::to_string(fmt::join(parts, "")); });
}

RC_GTEST_PROP(Percent, BothDecodersAgree, ()) {
  const std::string text = *GenerateSpecialLogText();
  const std::string padded = text + std::string(kPaddingBytes, *rc::gen::element('%', '4', 'x'));
  std::string out(padded.size(), 0);
  const char* end = DecodePercentPadded(std::string_view(padded).substr(0, text.size()), out.data());
  const std::string expected = DecodePercent(text);
  const bool all_are_escapes = text.size() - expected.size() == 2 * std::ranges::count(text, '%');
  RC_ASSERT((end != nullptr) == all_are_escapes);
  if (all_are_escapes) RC_ASSERT(out.substr(0, end - out.data()) == expected);
}

// A random log dialect.
struct Policy {
  std::optional<std::string> exempt =
      *rc::gen::element<std::optional<std::string>>(std::nullopt, "", "/", "|/,:; @#");
  bool is_named = *rc::gen::arbitrary<bool>();
  bool repeats_path = *rc::gen::arbitrary<bool>();
  std::string separator = *rc::gen::element("|"s, " "s);
  std::string enclosing = separator == "|" ? *rc::gen::element("|"s, ""s) : "";
  std::string prefix = *rc::gen::element(""s, "<3> "s);
  std::string line_end = *rc::gen::element("\n"s, "\r\n"s);

  std::string Encode(std::string_view text) const {
    std::string encoded;
    for (const char byte : text) {
      if (!exempt) {
        encoded += byte == '\n' ? "\\n" : std::string(byte == '\\' ? 2 : 1, byte);
      } else if (std::isalnum(static_cast<uint8_t>(byte)) != 0 ||
                 ("-_.~" + *exempt).find(byte) != std::string::npos) {
        encoded += byte;
      } else {
        encoded += fmt::format("%{:02X}", static_cast<uint8_t>(byte));
      }
    }
    return encoded;
  }

  Texts fields() const { return repeats_path ? Texts{"size", "path", "modify"} : Texts{"size", "modify"}; }

  std::string FormatRow(const LogRow& row) const {
    Texts values;
    for (const std::string& field : fields()) {
      if (row.contains("size")) values.push_back((is_named ? field + "=" : "") + row.at(field));
    }
    const std::string show =
        values.empty() ? "" : fmt::format("{0}{1}{0}", enclosing, fmt::join(values, separator));
    return fmt::format("{}{} 65537 0  {} -- {}{}", prefix, row.at("inode"), Encode(show),
                       Encode(row.at("path")), line_end);
  }
};

LogRow GenerateRow() {
  const auto number =
      rc::gen::map(rc::gen::nonNegative<int64_t>(), [](int64_t n) { return std::to_string(n); });
  LogRow row = {{"inode", *number}, {"path", "/r/a/" + *GenerateSpecialLogText()}, {"tld", "a"}};
  if (*rc::gen::inRange(0, 5) == 0) return row;
  const int64_t time =
      *rc::gen::resize(100, rc::gen::inRange<int64_t>(-(int64_t{1} << 52), int64_t{1} << 53));
  row["size"] = *number;
  row["modify"] = arrow::TimestampScalar(time, arrow::TimeUnit::MICRO).ToString();
  return row;
}

RC_GTEST_PROP(PolicyLog, RoundTripsEveryDialect, ()) {
  const Policy policy;
  const auto rows =
      *rc::gen::container<std::vector<LogRow>>(*rc::gen::inRange(1, 8), rc::gen::exec(GenerateRow));
  std::string log = "[I] Start" + policy.line_end;
  for (const LogRow& row : rows) log += policy.FormatRow(row);
  RC_LOG() << log;

  const auto check = [&](Escape escape) {
    LogTable table = ReadOneLog(log, {policy.is_named ? Texts{} : policy.fields(), escape});
    for (LogRow& row : table.rows) {
      auto exact = row.extract("path_bytes");
      if (exact) RC_ASSERT(!arrow::util::ValidateUTF8(exact.mapped()));
      if (exact) row["path"] = exact.mapped();
    }
    RC_ASSERT(table.rows == rows);
  };
  check(policy.exempt ? Escape::kPercent : Escape::kNone);
  // Detection may report an ambiguity, but must never decode incorrectly.
  try {
    check(Escape::kAsTheLogShows);
  } catch (const Error& error) {
    RC_ASSERT(policy.exempt != "");
    RC_ASSERT(std::string(error.what()).find(FormatMessage("[[escape]]")) != std::string::npos);
  }
}

}  // namespace
}  // namespace hivize
