#include "hivize/convert.h"

#include <arrow/compute/api.h>

#include <numeric>
#include <random>
#include <set>
#include <thread>

#include "core/base/bytes.h"
#include "core/convert/dataset.h"
#include "core/convert/write_partitions.h"
#include "core/format/parquet/reader/parquet_source.h"
#include "core/format/parquet/writer/encoded_row_group.h"
#include "hivize/verify.h"
#include "support.h"

namespace hivize {
namespace {

std::shared_ptr<arrow::Table> MakeRandomTable(uint32_t seed, int64_t row_count) {
  std::mt19937 random(seed);
  arrow::Int64Builder keys;
  arrow::StringBuilder texts;
  arrow::StringBuilder labels;
  arrow::DoubleBuilder numbers;
  arrow::BooleanBuilder flags;
  const auto items = std::make_shared<arrow::StringBuilder>();
  arrow::ListBuilder lists(arrow::system_memory_pool(), items);
  for (int64_t row = 0; row < row_count; ++row) {
    const auto is_null = [&] { return random() % 9 == 0; };
    CheckStatus(keys.Append(random() % 2 == 0 ? 0 : random() % 5));
    CheckStatus(is_null() ? texts.AppendNull()
                          : texts.Append(std::string(random() % 300, 'p') + static_cast<char>(random() % 3)));
    CheckStatus(is_null() ? labels.AppendNull() : labels.Append(std::to_string(random() % (1 + row / 50))));
    CheckStatus(is_null() ? numbers.AppendNull() : numbers.Append(static_cast<double>(random() % 50) - 25));
    CheckStatus(is_null() ? flags.AppendNull() : flags.Append(random() % 2 == 0));
    CheckStatus(is_null() ? lists.AppendNull()
                          : lists.Append() &
                                (is_null() ? items->AppendNull() : items->Append(std::to_string(row))));
  }
  return MakeTable({{"k", UnwrapResult(keys.Finish())},
                    {"text", UnwrapResult(texts.Finish())},
                    {"label", UnwrapResult(labels.Finish())},
                    {"number", UnwrapResult(numbers.Finish())},
                    {"flag", UnwrapResult(flags.Finish())},
                    {"list", UnwrapResult(lists.Finish())}});
}

// Uses Arrow's filter and stable sort as the reference.
std::shared_ptr<arrow::Table> ComputeExpectedPartition(const std::shared_ptr<arrow::Table>& table,
                                                       int64_t key, const std::vector<SortColumn>& sort_by) {
  namespace compute = arrow::compute;
  static const arrow::Status initialized = compute::Initialize();
  CheckStatus(initialized);
  compute::ExecContext context(arrow::system_memory_pool());
  context.set_use_threads(false);
  const auto is_in_partition =
      UnwrapResult(compute::CallFunction("equal", {table->column(0), arrow::Datum(key)}, &context));
  auto partition = UnwrapResult(compute::Filter(UnwrapResult(table->RemoveColumn(0)), is_in_partition,
                                                compute::FilterOptions(), &context));
  std::vector<compute::SortKey> keys;
  for (const SortColumn& column : sort_by) {
    keys.emplace_back(column.name,
                      column.descending ? compute::SortOrder::Descending : compute::SortOrder::Ascending);
  }
  if (keys.empty()) return partition.table();
  const auto order = UnwrapResult(compute::SortIndices(partition, compute::SortOptions(keys), &context));
  return UnwrapResult(compute::Take(partition, order, compute::TakeOptions(), &context)).table();
}

std::shared_ptr<arrow::Table> LoadPartition(const fs::path& directory) {
  const std::set<fs::path> files(fs::directory_iterator(directory), {});
  std::vector<std::shared_ptr<arrow::Table>> parts(files.size());
  std::ranges::transform(files, parts.begin(), LoadParquet);
  return UnwrapResult(arrow::ConcatenateTables(parts));
}

class RewindCountingSource final : public ForwardingSource {
 public:
  using ForwardingSource::ForwardingSource;
  void Rewind() override {
    ++rewind_count;
    inner_.Rewind();
  }

  int rewind_count = 0;
};

// The state of a conversion that a test runs phase by phase, partitioned by the column `k`.
struct PhasedConversion {
  PhasedConversion(const arrow::Table& table, const ConvertRequest& request,
                   const WorkerBudgets::Limits& limits)
      : workers(limits) {
    SaveParquet(table, directory / "in.parquet", 500);
    source = std::make_unique<RewindCountingSource>(OpenParquetSource({{directory / "in.parquet", "in"}}));
    ConversionOptions options{.request = request, .request_id = "test"};
    options.request.partition_by = {"k"};
    plan = PlanConversion(options, source->schema(), dataset.ReadMetadata());
  }

  SortedRuns Sort(SharedDictionary::Limits dictionary_limits = {}) {
    return SortIntoRuns(plan, *source, workers,
                        {.spill_directory = directory.path(), .dictionary_limits = dictionary_limits})
        .value();
  }

  ConvertResult WriteAndCommit(SortedRuns& runs) {
    const auto transaction = dataset.BeginTransaction(plan, runs.partitions()).value();
    const auto files = WritePartitions(plan, runs, *transaction, workers).value();
    transaction->Commit(files).value();
    for (const DataFile& file : files) EXPECT_EQ(fs::file_size(root / file.path), file.size_bytes);
    return SummarizeConversion(runs, *transaction, files);
  }

  void ExpectSortedRows(const std::shared_ptr<arrow::Table>& table) const {
    for (int64_t key = 0; key < 5; ++key) {
      EXPECT_TRUE(LoadPartition(root / fmt::format("k={}", key))
                      ->Equals(*ComputeExpectedPartition(table, key, plan.options.request.sort_by)))
          << key;
    }
  }

  TemporaryDirectory directory;
  fs::path root = directory / "hive";
  StagingDirectory staging_directory{root};
  Dataset dataset{root, &staging_directory};
  std::unique_ptr<RewindCountingSource> source;
  ConversionPlan plan;
  WorkerBudgets workers;
};

constexpr WorkerBudgets::Limits kThreeWorkerLimits = {
    .thread_count = 3, .worker_bytes = 40 * kMiB, .metadata_bytes = kMiB, .resident_run_bytes = 16 * kMiB};

// Writes all partitions of `runs`, and discards the bytes. It uses no file system.
class DiscardingTransaction final : public Transaction {
 public:
  explicit DiscardingTransaction(const SortedRuns& runs) : Transaction(WriteAllPartitions(runs)) {}

  bool NeedsColumnStatistics() const override { return true; }
  void BeginWrite(std::span<const int64_t> /*file_counts*/) override {}
  std::unique_ptr<WritableFile> CreateDataFile(int64_t file_index, DataFile& file) override {
    file.path = fmt::format("{}/{}", decisions().writes[file.write_index].location.directory, file_index);
    return std::make_unique<NullFile>();
  }
  std::expected<void, CommitConflict> Commit(std::span<const DataFile> /*files*/) override { return {}; }

 private:
  struct NullFile final : WritableFile {
    void Append(std::span<const uint8_t> /*bytes*/) override {}
    void StartWriteback() override {}
    void Close() override {}
  };

  static PartitionDecisions WriteAllPartitions(const SortedRuns& runs) {
    PartitionDecisions decisions;
    for (PartitionId id = 0; id < runs.partitions().size(); ++id) {
      decisions.writes.push_back({.partition_id = id, .location = {.directory = runs.partitions()[id].name}});
    }
    return decisions;
  }
};

// The budget for resident runs is tiny, so that a small table spills, and the dictionaries overflow.
TEST(Engine, AnyBudgetAndThreadCountGiveTheRowsOfAStableSort) {
  const std::vector<std::vector<SortColumn>> orders = {
      {}, {{"text"}}, {{"text", true}}, {{"number", true}, {"label"}}, {{"label"}, {"flag", true}}};
  for (uint32_t seed = 0; seed < 10; ++seed) {
    SCOPED_TRACE(seed);
    const auto table = MakeRandomTable(seed, 30'000);
    PhasedConversion conversion(
        *table,
        {.sort_by = orders[seed % orders.size()], .write = {.max_rows_per_file = seed % 3 == 0 ? 3333 : 0}},
        {.thread_count = 1 + static_cast<int>(seed % 4),
         .worker_bytes = 40 * kMiB,
         .metadata_bytes = kMiB,
         .resident_run_bytes = seed % 2 * kMiB});
    SortedRuns runs = conversion.Sort({.max_entry_count = 100});
    EXPECT_GT(conversion.WriteAndCommit(runs).spilled_bytes, 0);
    conversion.ExpectSortedRows(table);
  }
}

TEST(WritePartitions, MemoryShortageRepeatsOnlyTheMerge) {
  const auto table = MakeRandomTable(1, 5000);
  PhasedConversion conversion(*table, {.sort_by = {{"text"}}, .write = {.max_rows_per_file = 300}},
                              kThreeWorkerLimits);
  // Once some files are complete, a worker needs the memory of all three and of the resident runs.
  conversion.plan.options.request.on_progress = [&](const Progress& progress) {
    if (progress.step != Progress::Step::kWriting || progress.rows < 2000) return;
    conversion.workers.worker_memory(0).RequireLimit(136 * kMiB, "a large row");
  };
  SortedRuns runs = conversion.Sort();
  EXPECT_EQ(runs.store->spilled_bytes(), 0);
  EXPECT_GT(conversion.WriteAndCommit(runs).spilled_bytes, 0);
  EXPECT_EQ(conversion.workers.worker_count(), 1);
  EXPECT_EQ(conversion.source->rewind_count, 1);
  conversion.ExpectSortedRows(table);
}

TEST(WritePartitions, MemoryShortageInExistingRowsDuplicatesNoRow) {
  const auto table = MakeRandomTable(2, 5000);
  PhasedConversion conversion(*table->Slice(4000), {.sort_by = {{"number"}}, .if_exists = IfExists::kMerge},
                              kThreeWorkerLimits);
  // The last of the existing files has a row that fits only in a larger budget.
  arrow::StringBuilder long_text;
  CheckStatus(long_text.Append(std::string(10 * kMiB, 'x')));
  auto long_row = UnwrapResult(table->Slice(0, 1)->SetColumn(
      1, table->field(1), std::make_shared<arrow::ChunkedArray>(UnwrapResult(long_text.Finish()))));
  const auto existing = UnwrapResult(arrow::ConcatenateTables({table->Slice(0, 4000), long_row}));
  SaveParquet(*existing, conversion.directory / "existing.parquet");
  Convert({.sources = {conversion.directory / "existing.parquet"},
           .hive = conversion.root,
           .partition_by = {"k"},
           .sort_by = {{"number"}}});

  SortedRuns runs = conversion.Sort();
  EXPECT_EQ(conversion.WriteAndCommit(runs).leaves_merged, 5);
  EXPECT_LT(conversion.workers.worker_count(), 3);
  EXPECT_EQ(conversion.source->rewind_count, 1);
  conversion.ExpectSortedRows(UnwrapResult(arrow::ConcatenateTables({existing, table->Slice(4000)})));
}

TEST(WritePartitions, FailedIntermediateMergeLosesNoRun) {
  const auto table = MakeRandomTable(3, 5000);
  PhasedConversion conversion(*table, {.sort_by = {{"text"}}}, kThreeWorkerLimits);
  SortedRuns runs = conversion.Sort();
  // A second run, whichever workers read the input, with a row that is never written.
  const auto excluded_id = runs.partition_table->FindOrAdd("k=excluded").id;
  const std::string key = MakePartitionStartKey(excluded_id) + std::string(256, '\0');
  runs.store->WriteRun(0, kKiB, [&](RunWriter& writer) {
    writer.AddRow({.key = AsBytes(key), .fixed = AsBytes(key), .variable = AsBytes(key), .key_size = 64});
  });
  const fs::path moved = conversion.directory.path().string() + ".moved";
  fs::rename(conversion.directory.path(), moved);
  EXPECT_THROW(runs.store->MergeToFitMemory(1), Error);
  fs::rename(moved, conversion.directory.path());
  conversion.WriteAndCommit(runs);
  conversion.ExpectSortedRows(table);
}

TEST(WritePartitions, DataFilesDescribeTheirRows) {
  // More rows than one row group has, in descending order of `v`.
  constexpr int64_t kRowCount = 1'200'000;
  std::vector<int64_t> values(kRowCount);
  std::iota(values.rbegin(), values.rend(), -5);
  const auto table =
      MakeTable({{"k", MakeInt64Array(std::vector<int64_t>(kRowCount, 7))}, {"v", MakeInt64Array(values)}});
  PhasedConversion conversion(*table, {.write = {.max_rows_per_file = kRowCount - 2}}, kThreeWorkerLimits);
  SortedRuns runs = conversion.Sort();
  DiscardingTransaction transaction(runs);
  const auto files = WritePartitions(conversion.plan, runs, transaction, conversion.workers).value();

  const auto describe = [](const DataFile& file) {
    const ColumnStatistics& column = file.column_statistics.at(0);
    return fmt::format("{} {}: {} rows, {} values, {} NULL, {} to {}", file.path,
                       *file.GetPartitionValues().at(0).value, file.row_count, column.value_count,
                       column.null_count.value(), LoadUnaligned<int64_t>(AsBytes(column.bounds.value().min)),
                       LoadUnaligned<int64_t>(AsBytes(column.bounds.value().max)));
  };
  ASSERT_EQ(files.size(), 2);
  EXPECT_EQ(describe(files[0]), "k=7/0 7: 1199998 rows, 1199998 values, 0 NULL, -3 to 1199994");
  EXPECT_EQ(describe(files[1]), "k=7/1 7: 2 rows, 2 values, 0 NULL, -5 to -4");
}

TEST(WritePartitions, FileListCountsAgainstTheMemoryLimit) {
  PhasedConversion conversion(*MakeRandomTable(4, 1000), {.write = {.max_rows_per_file = 1}},
                              {.thread_count = 1, .worker_bytes = 40 * kMiB, .metadata_bytes = 256 * kKiB});
  SortedRuns runs = conversion.Sort();
  DiscardingTransaction transaction(runs);
  EXPECT_THAT([&] { return WritePartitions(conversion.plan, runs, transaction, conversion.workers); },
              FailsWith("column statistics does not fit in memory"));
}

TEST(ColumnStatistics, BoundsAreExactOrAbsent) {
  const parquet::ColumnDescriptor column(
      parquet::schema::PrimitiveNode::Make("text", parquet::Repetition::OPTIONAL, parquet::Type::BYTE_ARRAY),
      1, 0);
  ColumnStatistics statistics;
  const auto add_chunk = [&](int64_t null_count, const std::vector<std::string>& bounds) {
    EncodedColumnChunk chunk(*arrow::system_memory_pool());
    chunk.value_count = 3;
    chunk.statistics.set_null_count(null_count);
    if (!bounds.empty()) chunk.statistics.set_min(bounds[0]).set_max(bounds[1]);
    statistics.AddChunk(column, chunk);
    return statistics.bounds ? statistics.bounds->min + " " + statistics.bounds->max : "none";
  };
  EXPECT_EQ(add_chunk(3, {}), "none");
  EXPECT_EQ(add_chunk(1, {"b", "é"}), "b é");
  EXPECT_EQ(add_chunk(3, {}), "b é");
  EXPECT_EQ(add_chunk(0, {"a", "z"}), "a é");
  EXPECT_EQ(add_chunk(0, {}), "none");
  EXPECT_EQ(add_chunk(0, {"a", "z"}), "none");
  EXPECT_EQ(statistics.null_count, 7);
}

TEST(Transaction, ConflictIsReturnedAndRolledBack) {
  const auto table =
      MakeTable({{"k", MakeInt64Array({1})}, {"v", MakeArrayWith<arrow::Int32Builder, int32_t>({1})}});
  PhasedConversion conversion(*table, {}, kThreeWorkerLimits);
  SortedRuns runs = conversion.Sort();
  auto transaction = conversion.dataset.BeginTransaction(conversion.plan, runs.partitions()).value();
  const auto files = WritePartitions(conversion.plan, runs, *transaction, conversion.workers).value();
  // A concurrent writer creates the dataset with a wider type.
  SaveParquet(*MakeTable({{"k", MakeInt64Array({2})}, {"v", MakeInt64Array({2})}}),
              conversion.directory / "other.parquet");
  Convert(
      {.sources = {conversion.directory / "other.parquet"}, .hive = conversion.root, .partition_by = {"k"}});

  EXPECT_FALSE(transaction->Commit(files).has_value());
  transaction.reset();
  EXPECT_FALSE(fs::exists(conversion.root / "k=1"));
  EXPECT_TRUE(fs::is_empty(conversion.staging_directory.path()));
}

TEST(Transaction, BeginAfterConflictUsesTheNewPlan) {
  const auto table =
      MakeTable({{"k", MakeInt64Array({1})}, {"v", MakeArrayWith<arrow::Int32Builder, int32_t>({1})}});
  PhasedConversion conversion(*table, {}, kThreeWorkerLimits);
  const SortedRuns runs = conversion.Sort();
  // A concurrent writer creates the same partition with a wider type.
  SaveParquet(*MakeTable({{"k", MakeInt64Array({1})}, {"v", MakeInt64Array({2})}}),
              conversion.directory / "other.parquet");
  Convert(
      {.sources = {conversion.directory / "other.parquet"}, .hive = conversion.root, .partition_by = {"k"}});
  Dataset& dataset = conversion.dataset;
  EXPECT_FALSE(dataset.BeginTransaction(conversion.plan, runs.partitions()).has_value());

  ConversionOptions options = conversion.plan.options;
  options.request.if_exists = IfExists::kSkip;
  const ConversionPlan plan = PlanConversion(options, conversion.source->schema(), dataset.ReadMetadata());
  const auto transaction = dataset.BeginTransaction(plan, runs.partitions()).value();
  EXPECT_EQ(transaction->decisions().summary.leaves_skipped, 1);
}

TEST(Convert, LargePartitionWrittenBySeveralThreadsIsSorted) {
  const TemporaryDirectory directory;
  std::vector<int64_t> values(1'200'000);
  std::iota(values.begin(), values.end(), 0);
  const auto sorted = MakeTable({{"v", MakeInt64Array(values)}});
  std::ranges::shuffle(values, std::mt19937(values.size()));
  SaveParquet(*MakeTable({{"v", MakeInt64Array(values)}}), directory / "in.parquet", 100'000);
  Progress last;
  const ConvertResult result = Convert({.sources = {directory / "in.parquet"},
                                        .hive = directory / "hive",
                                        .sort_by = {{"v"}},
                                        .write = {.threads = 3},
                                        .on_progress = [&](const Progress& progress) { last = progress; }});
  EXPECT_EQ(result.files, 1);
  EXPECT_TRUE(LoadPartition(directory / "hive")->Equals(*sorted));
  EXPECT_EQ(last.rows, std::ssize(values));
  EXPECT_EQ(last.fraction, 1);
  EXPECT_THAT(Verify(directory / "hive").problems, testing::IsEmpty());
}

TEST(Convert, ConcurrentMergesInOneProcessLoseNoRows) {
  const TemporaryDirectory directory;
  {
    std::vector<std::jthread> writers;
    for (int64_t i = 0; i < 4; ++i) {
      const fs::path input = directory / fmt::format("{}.parquet", i);
      SaveParquet(*MakeTable({{"k", MakeStringArray({"a"})}, {"v", MakeInt64Array({i})}}), input);
      writers.emplace_back([input, &directory] {
        Convert({.sources = {input},
                 .hive = directory / "hive",
                 .partition_by = {"k"},
                 .sort_by = {{"v"}},
                 .if_exists = IfExists::kMerge});
      });
    }
  }
  EXPECT_TRUE(
      LoadPartition(directory / "hive/k=a")->Equals(*MakeTable({{"v", MakeInt64Array({0, 1, 2, 3})}})));
}

TEST(Convert, EveryFailureIsAnError) {
  const TemporaryDirectory directory;
  WriteFileDurably(directory / "in.parquet", "PAR1 and no more");
  EXPECT_THAT([&] { Convert({.sources = {directory / "in.parquet"}, .hive = directory / "hive"}); },
              FailsWith("truncated"));
  EXPECT_THAT([&] { Convert({.sources = {"x"}, .hive = directory / "in.parquet/hive"}); },
              FailsWith("in.parquet"));
  EXPECT_THROW(Convert({.sources = {"x"}, .hive = directory / "hive", .write = {.memory = 1}}), UsageError);
}

}  // namespace
}  // namespace hivize
