#include "batch/shared_spill.h"

#include <fcntl.h>

#include <cassert>
#include <map>
#include <nlohmann/json.hpp>
#include <ranges>

namespace hivize {
namespace {

using nlohmann::json;

constexpr int kDictionaryEntriesPerTask = 2048;

template <class T>
std::span<uint8_t> AsMutableBytes(std::span<T> values) {
  return {reinterpret_cast<uint8_t*>(values.data()), values.size_bytes()};
}

// Reads only the blocks of a run's index that cover the partitions [`first`, `end`), because each reduce task
// needs a small part.
void LoadBlockIndex(const File& index, int64_t start, int64_t count, PartitionId first, PartitionId end,
                    Buffer<Run::Block>& blocks) {
  const auto count_blocks_before = [&](PartitionId partition) {
    return *std::ranges::partition_point(std::views::iota(int64_t{0}, count - 1), [&](int64_t i) {
      Run::Block block{};
      index.ReadAt((start + i) * sizeof(block), AsMutableBytes(std::span(&block, 1)));
      return block.first_partition < partition;
    });
  };
  const int64_t from = std::max<int64_t>(0, count_blocks_before(first) - 1);
  blocks.Resize(count_blocks_before(end) - from + 1);
  index.ReadAt((start + from) * sizeof(Run::Block), AsMutableBytes(blocks.span()));
}

}  // namespace

SortOptions MakeMapTaskOptions(int task_index, const fs::path& directory,
                               std::vector<std::string> partition_names, int32_t first_split_index) {
  assert(task_index < kMaxMapTaskCount);
  return {.spill_directory = directory,
          .filter = [](const std::string& /*name*/) { return false; },
          .planned_partitions = std::move(partition_names),
          .create_shared_file =
              [directory](int worker_index) {
                return File(directory / fmt::format("rows-{}", worker_index), O_RDWR | O_CREAT | O_TRUNC,
                            0600);
              },
          .dictionary_limits = {.first_index = static_cast<uint32_t>(task_index * kDictionaryEntriesPerTask),
                                .max_entry_count = kDictionaryEntriesPerTask,
                                .max_ordered_entry_count = kDictionaryEntriesPerTask},
          .first_split_index = first_split_index};
}

void SaveSortedRuns(const SortedRuns& runs) {
  const fs::path& directory = runs.spill_directory;
  json contents = {{"runs", json::array()}, {"rows", json::array()}, {"dictionaries", json::array()}};
  const File index(directory / "blocks", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  int64_t start = 0;
  for (const Run& run : runs.store->runs()) {
    index.WriteAt(start * sizeof(Run::Block), AsMutableBytes(run.blocks.span()));
    contents["runs"].push_back({{"file", run.file->path().filename()},
                                {"start", start},
                                {"count", run.blocks.size()},
                                {"largest_block", run.max_block_bytes}});
    start += run.blocks.size();
  }
  for (const PartitionTable::Partition& partition : runs.partitions())
    contents["rows"].push_back(partition.is_included ? partition.row_count : 0);
  for (const SharedDictionary& dictionary : runs.dictionaries) {
    contents["dictionaries"].push_back(dictionary.values());
  }
  // MessagePack, because a dictionary's values need not be UTF-8.
  File(directory / "contents", O_WRONLY | O_CREAT | O_TRUNC, 0600).WriteAt(0, json::to_msgpack(contents));

  std::vector<std::string> paths = {"."};
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    paths.push_back(entry.path().filename());
  }
  SyncPaths(directory, paths);
}

SortedRuns LoadSortedRuns(const ConversionPlan& plan, const std::vector<fs::path>& directories,
                          PartitionId first, PartitionId end, WorkerBudgets& workers,
                          const SortOptions& options) {
  return workers.RunWithinMemory([&] {
    SortedRuns runs(plan, workers, options);
    runs.dictionaries.clear();  // The map tasks have assigned all dictionary indices.
    std::vector<std::deque<std::string>> dictionaries(runs.layout.columns.size());
    for (size_t task_index = 0; task_index < directories.size(); ++task_index) {
      const fs::path& directory = directories[task_index];
      const json contents = json::from_msgpack(ReadWholeFile(directory / "contents"));
      const File index(directory / "blocks", O_RDONLY);
      std::map<std::string, std::shared_ptr<const File>> files;
      for (const json& entry : contents.at("runs")) {
        Run run(runs.layout.fixed_size, workers.metadata_memory());
        LoadBlockIndex(index, entry.at("start"), entry.at("count"), first, end, run.blocks);
        if (run.block_count() == 0) continue;
        const std::string name = entry.at("file");
        if (!files.contains(name)) files[name] = std::make_shared<File>(directory / name, O_RDONLY);
        run.file = files[name];
        run.max_block_bytes = entry.at("largest_block");
        runs.store->AddExistingRun(std::move(run));
      }
      for (PartitionId partition = first; partition < end; ++partition) {
        runs.partitions()[partition].row_count += contents.at("rows").at(partition).get<int64_t>();
      }
      for (size_t column = 0; column < dictionaries.size(); ++column) {
        const json& values = contents.at("dictionaries").at(column);
        if (!values.empty()) dictionaries[column].resize(task_index * kDictionaryEntriesPerTask);
        for (const json& value : values) dictionaries[column].push_back(value);
      }
    }
    runs.dictionary_arrays =
        MakeDictionaryArrays(runs.layout, [&](size_t column) -> const auto& { return dictionaries[column]; });
    return runs;
  });
}

}  // namespace hivize
