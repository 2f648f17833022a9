#include "hivize/verify.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <parquet/metadata.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <utility>

#include "core/base/cancellation.h"
#include "core/base/parallel.h"
#include "core/base/string_util.h"
#include "core/dataset/commit/staging_directory.h"
#include "core/dataset/input/file_version.h"
#include "core/dataset/layout/directory_listing.h"
#include "core/dataset/layout/existing_dataset.h"
#include "core/dataset/layout/partition_name.h"
#include "core/dataset/layout/table_format.h"
#include "core/format/parquet/reader/parquet_reader.h"
#include "core/sort/normalized_key.h"
#include "core/sort/worker_budgets.h"

namespace hivize {
namespace {

struct VerifiedPartition {
  bool HasSameFiles(const VerifiedPartition& other) const {
    return directory == other.directory && files == other.files && versions == other.versions;
  }

  fs::path directory;
  std::vector<std::string> files;
  std::vector<std::optional<FileVersion>> versions;  // Of `files`.
  int64_t row_count = 0;
  std::string problem;
};

// Returns Parquet's own `sorting_columns`, so that the files of other writers are checked too.
std::vector<parquet::SortingColumn> GetSortingColumns(const ParquetReader& file) {
  return file.row_group_count() == 0 ? std::vector<parquet::SortingColumn>()
                                     : file.GetRowGroup(0)->sorting_columns();
}

// Checks the sort order across the batches of one partition.
class SortOrderChecker {
 public:
  explicit SortOrderChecker(MemoryBudget& memory) : memory_(memory), keys_(memory) {}

  void Reset() { last_key_.clear(); }

  // Returns the index of the first row of `batch` that sorts before its predecessor, or -1.
  int64_t FindUnsortedRow(const ParquetReader& file, const arrow::RecordBatch& batch) {
    arrow::ArrayVector columns;
    std::vector<KeyNormalizer> keys;
    for (const parquet::SortingColumn& sorting_column : GetSortingColumns(file)) {
      if (sorting_column.column_idx < 0 || sorting_column.column_idx >= file.parquet_schema().num_columns())
        break;
      const ArrayPtr column =
          batch.GetColumnByName(file.parquet_schema().GetColumnRoot(sorting_column.column_idx)->name());
      if (!column || !IsSortable(column->type())) break;
      columns.push_back(CoerceColumn(column, column->type(), memory_));
      keys.emplace_back(*columns.back()->data(), sorting_column.descending, sorting_column.nulls_first);
    }
    if (keys.empty() || batch.num_rows() == 0) return -1;
    keys_.Encode(keys, batch.num_rows());
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      if (keys_[row] < (row == 0 ? last_key_ : keys_[row - 1])) return row;
    }
    last_key_ = keys_[batch.num_rows() - 1];
    return -1;
  }

 private:
  MemoryBudget& memory_;
  NormalizedKeys keys_;
  std::string last_key_;
};

void VerifyPartitionKeys(const fs::path& root, const VerifiedPartition& partition,
                         const DatasetMetadata& metadata) {
  const std::vector<PartitionKeyField>& keys = metadata.footer.keys;
  const std::vector<KeyDirectory> components =
      ParsePartitionPath(partition.directory.lexically_relative(root));
  if (!std::ranges::equal(components, keys, {}, &KeyDirectory::key, &PartitionKeyField::name)) {
    Fail("{} has other partition keys than {}", partition.directory.string(),
         metadata.file.parent_path().string());
  }
  for (size_t i = 0; i < keys.size(); ++i) {
    if (!keys[i].type || ParseKeyValue(components[i].value, keys[i].type)) continue;
    Fail("invalid value {} for partition key {} of type {}, in {}",
         QuoteValue(components[i].value.value_or("NULL")), QuoteValue(keys[i].name), keys[i].type->ToString(),
         partition.directory.string());
  }
}

void VerifyPartition(const fs::path& root, VerifiedPartition& partition, const DatasetMetadata& metadata,
                     MemoryBudget& memory) {
  VerifyPartitionKeys(root, partition, metadata);
  SortOrderChecker order(memory);
  std::optional<std::vector<parquet::SortingColumn>> partition_order;
  for (const std::string& name : partition.files) {
    const ParquetReader file(partition.directory / name);
    const std::string difference = DescribeSchemaDifference(*metadata.schema, *file.schema());
    if (!difference.empty()) {
      Fail("the schemas of {} and {} differ: {}", metadata.file.string(), file.name(), difference);
    }
    const std::vector<parquet::SortingColumn> file_order = GetSortingColumns(file);
    if (file.hivize_metadata() && partition_order.value_or(file_order) != file_order) {
      Fail("{} is sorted by other columns than the file before it", file.name());
    }
    partition_order = file_order;
    int64_t row_count = 0;
    for (int group = 0; group < file.row_group_count(); ++group) {
      // `sorting_columns` applies to one row group. Only hivize's footer declares an order across row groups.
      if (!file.hivize_metadata()) order.Reset();
      file.ReadBatches(file.GetRowGroupRange(group), memory, [&](const arrow::RecordBatch& batch) {
        if (const int64_t row = order.FindUnsortedRow(file, batch); row >= 0) {
          Fail("{} is not sorted as its footer declares: row {} is out of order", file.name(),
               row_count + row + 1);
        }
        row_count += batch.num_rows();
      });
    }
    partition.row_count += row_count;
  }
}

// Verifies a dataset that writers may change meanwhile, without blocking them.
class DatasetVerifier {
 public:
  explicit DatasetVerifier(fs::path root) : root_(std::move(root)) {}

  // Returns nothing if a commit has changed the dataset during the call. The next call then reads only the
  // partitions that have changed or had a problem.
  std::optional<VerifyResult> TryVerify() {
    StagingDirectory::CompleteInterruptedCommit(root_);
    VerifyResult result;
    std::vector<VerifiedPartition> partitions = ListPartitions(result.problems);
    try {
      VerifyPartitions(partitions);
    } catch (const Error&) {
      if (IsUnchanged(partitions)) throw;
      return std::nullopt;
    }
    if (!IsUnchanged(partitions)) {
      for (const VerifiedPartition& partition : partitions) {
        if (partition.problem.empty()) passed_partitions_[partition.directory] = partition;
      }
      return std::nullopt;
    }
    for (const VerifiedPartition& partition : partitions) {
      ++result.leaves;
      result.files += std::ssize(partition.files);
      result.rows += partition.row_count;
      if (!partition.problem.empty()) result.problems.push_back(partition.problem);
    }
    return result;
  }

 private:
  std::vector<VerifiedPartition> ListPartitions(std::vector<std::string>& problems) const {
    std::vector<VerifiedPartition> partitions;
    WalkDataset(root_, [&](const fs::path& directory, const DirectoryContents& contents) {
      if (!contents.data_files.empty()) {
        VerifiedPartition& partition = partitions.emplace_back(directory, contents.data_files);
        for (const std::string& file : partition.files)
          partition.versions.push_back(ReadFileVersion(directory / file));
      }
      for (const std::string& name : contents.foreign_files) {
        problems.push_back(fmt::format("{} is not part of the dataset, and can make readers fail",
                                       (directory / name).string()));
      }
      return true;
    });
    return partitions;
  }

  bool IsUnchanged(const std::vector<VerifiedPartition>& partitions) const {
    // Waits for a commit in progress, which `partitions` may reflect in part.
    StagingDirectory::CompleteInterruptedCommit(root_);
    std::vector<std::string> ignored_problems;
    return std::ranges::equal(partitions, ListPartitions(ignored_problems), &VerifiedPartition::HasSameFiles);
  }

  void VerifyPartitions(std::vector<VerifiedPartition>& partitions) {
    if (!StatIfExists(root_)) Fail("{}: no such directory", root_.string());
    const std::optional<DatasetMetadata> metadata = ReadDatasetMetadata(root_);
    if (partitions.empty()) return;
    if (!metadata) Fail("the data files of {} were removed during verification", root_.string());
    // Results hold only for the keys and schema that they were checked against.
    std::string layout = metadata->schema ? metadata->schema->ToString() : "";
    for (const PartitionKeyField& key : metadata->footer.keys)
      layout += fmt::format("\n{} {}", key.name, key.type ? key.type->ToString() : "");
    if (std::exchange(layout_, layout) != layout) passed_partitions_.clear();

    const WriteOptions machine = ResolveResourceLimits({});
    ParallelFor(std::ssize(partitions), machine.threads, [&](int64_t index, int /*worker*/) {
      VerifiedPartition& partition = partitions[index];
      const auto passed = passed_partitions_.find(partition.directory);
      if (passed != passed_partitions_.end() && passed->second.HasSameFiles(partition)) {
        partition.row_count = passed->second.row_count;
        return;
      }
      MemoryBudget memory(machine.memory / machine.threads);
      try {
        VerifyPartition(root_, partition, *metadata, memory);
      } catch (const Error& error) {
        ThrowIfCancelled();
        partition.problem = error.what();
      }
    });
  }

  fs::path root_;
  std::string layout_;
  std::map<std::string, VerifiedPartition> passed_partitions_;  // By directory, from earlier attempts.
};

}  // namespace

VerifyResult Verify(const fs::path& dataset, const std::stop_token& stop_token) try {
  const CancellationScope cancellation(stop_token);
  constexpr int kMaxUnlockedAttempts = 3;
  RequirePlainLocation(dataset);
  DatasetVerifier verifier(dataset);
  std::optional<VerifyResult> result;
  for (int attempt = 0; attempt < kMaxUnlockedAttempts && !result; ++attempt) result = verifier.TryVerify();
  // The last attempt holds the commit lock, so that continuous writers cannot starve it.
  if (!result && access(ResolveRealPath(dataset).parent_path().c_str(), W_OK) == 0) {
    StagingDirectory(dataset).RunWithCommitLock([&] { result = verifier.TryVerify(); });
  }
  if (!result) Fail("{} keeps changing; verify it again when its writers have finished", dataset.string());
  return *result;
} catch (...) {
  RethrowAsError();
}

}  // namespace hivize
