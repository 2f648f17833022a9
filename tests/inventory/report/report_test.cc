#include "hivize/report.h"

#include <map>
#include <random>

#include "support.h"

namespace hivize {
namespace {

struct ScanEntry {
  std::optional<int64_t> size;
  int64_t modify;
};
using Scan = std::map<std::string, ScanEntry>;

// Writes `scan` with Arrow's writer, in row groups and pages of random sizes.
void WriteScanPartition(const Scan& scan, const fs::path& partition, std::mt19937_64& random) {
  arrow::StringBuilder paths;
  arrow::Int64Builder sizes;
  arrow::Int64Builder times;
  for (const auto& [path, entry] : scan) {
    CheckStatus(paths.Append(path) & sizes.AppendOrNull(entry.size) & times.Append(entry.modify));
  }
  const auto table = MakeTable({{"path", UnwrapResult(paths.Finish())},
                                {"size", UnwrapResult(sizes.Finish())},
                                {"modify", UnwrapResult(times.Finish())}});
  parquet::WriterProperties::Builder properties;
  properties.max_rows_per_page(1 + random() % 300);
  if (random() % 4 > 0) {
    properties.disable_dictionary()->encoding(parquet::Encoding::DELTA_BINARY_PACKED);
    properties.encoding("path", parquet::Encoding::DELTA_BYTE_ARRAY);
  }
  fs::create_directories(partition);
  CheckStatus(
      parquet::arrow::WriteTable(*table, arrow::system_memory_pool(),
                                 UnwrapResult(arrow::io::FileOutputStream::Open(partition / "0.parquet")),
                                 1 + random() % 400, properties.build()));
}

// Paths are prefixes of each other, and differ before, at and after the 32 bytes that are compared at once.
std::array<Scan, 2> MakeRandomScans(std::mt19937_64& random) {
  const std::array<std::string, 5> path_parts = {"/", "a", "é", std::string(1, '\0'), std::string(31, 'a')};
  const uint64_t time_mask = ~uint64_t{0} >> random() % 64;
  std::array<Scan, 2> scans;
  for (uint64_t row_count = random() % 900; row_count > 0; --row_count) {
    std::string path;
    for (uint64_t length = random() % 7; length > 0; --length)
      path += path_parts[random() % path_parts.size()];
    const int64_t modify = random() & time_mask;
    for (Scan& scan : scans) {
      const ScanEntry entry{random() % 9 == 0 ? Figure() : random() % 1000,
                            modify ^ (random() % 9 == 0 ? 1 : 0)};
      if (random() % 9 > 0) scan[path] = entry;
    }
  }
  return scans;
}

RC_GTEST_PROP(Churn, MatchesLookupByPath, (uint64_t seed)) {
  std::mt19937_64 random(seed);
  const auto [old_scan, new_scan] = MakeRandomScans(random);
  const TemporaryDirectory dataset;
  WriteScanPartition(old_scan, dataset / "tld=t/acq=2026-01-01", random);
  WriteScanPartition(new_scan, dataset / "tld=t/acq=2026-01-02", random);

  using enum ChangedFile::Change;
  std::map<std::string, ChangedFile::Change> expected;
  int64_t net_bytes = 0;
  for (const auto& [path, entry] : old_scan) {
    if (new_scan.contains(path) && new_scan.at(path).modify == entry.modify) continue;
    expected[path] = new_scan.contains(path) ? kModified : kDeleted;
    net_bytes += (new_scan.contains(path) ? new_scan.at(path).size.value_or(0) : 0) - entry.size.value_or(0);
  }
  for (const auto& [path, entry] : new_scan) {
    if (old_scan.contains(path)) continue;
    expected[path] = kCreated;
    net_bytes += entry.size.value_or(0);
  }

  TldChurn churn;
  std::map<std::string, ChangedFile::Change> listed;
  const ChurnResult result = Churn(
      {.hive = dataset.path(), .read = {.threads = 1 + static_cast<int>(random() % 4)}},
      [&](const TldChurn& tld) { churn = tld; },
      [&](const TldChurn&, const ChangedFile& file) { listed.emplace(file.path, file.change); });
  RC_ASSERT(listed == expected);
  RC_ASSERT(*churn.churn == std::ssize(expected));
  RC_ASSERT(*churn.created_bytes - *churn.deleted_bytes + *churn.modified_net_bytes == net_bytes);
  for (const std::string& note : result.notes) RC_ASSERT(note.find("sorted") == std::string::npos);
}

TEST(Churn, RejectsByteTotalOverflow) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): the test is deterministic.
  const TemporaryDirectory dataset;
  WriteScanPartition({{"a", {1, 0}}}, dataset / "tld=t/acq=2026-01-01", random);
  WriteScanPartition({{"b", {INT64_MAX, 0}}, {"c", {1, 0}}}, dataset / "tld=t/acq=2026-01-02", random);
  EXPECT_THAT([&] { Churn({.hive = dataset.path()}, [](const TldChurn&) {}); }, FailsWith("over 8 EiB"));
}

TEST(Report, EmbedsEscapedJsonInPage) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): the test is deterministic.
  const TemporaryDirectory dataset;
  WriteScanPartition({{"/t/a", {1200, 0}}, {"/t/b", {34, 0}}}, dataset / "tld=<b>/acq=2026-01-01", random);
  const Report report = MakeReport({.hive = dataset.path()});
  EXPECT_THAT(report.json, testing::HasSubstr(R"("bytes": 1234)"));
  EXPECT_THAT(report.html, testing::HasSubstr(R"({"tld":"\u003cb>","files":2,"bytes":1234)"));
}

}  // namespace
}  // namespace hivize
