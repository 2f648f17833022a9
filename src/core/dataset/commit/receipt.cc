#include "core/dataset/commit/receipt.h"

#include "core/dataset/layout/directory_listing.h"
#include "core/io/file.h"

namespace hivize {

constexpr std::string_view kReceiptPrefix = "completed-";

CommittedPartitions FindCommittedPartitions(const Journal& journal, const fs::path& parent) {
  CommittedPartitions partitions;
  for (const Journal::Step& step : journal.steps) {
    const fs::path destination = parent / step.GetDestinationDirectory();
    if (journal.IsDiscard(step) || !fs::is_directory(destination)) continue;
    WalkDataset(destination, [&](const fs::path& directory, const DirectoryContents& contents) {
      if (!contents.data_files.empty()) partitions[directory] = step.merged_row_count;
      return true;
    });
  }
  return partitions;
}

fs::path ReceiptStore::GetPath(const std::string& request_id) const {
  return state_directory_ / fmt::format("{}{}", kReceiptPrefix, request_id);
}

bool ReceiptStore::Contains(const std::string& request_id) const {
  return StatIfExists(GetPath(request_id)).has_value();
}

CommittedPartitions ReceiptStore::ReadPartitions(const std::string& request_id) const {
  if (!Contains(request_id)) return {};
  return FindCommittedPartitions(ReadJournal(GetPath(request_id)), state_directory_.parent_path());
}

void ReceiptStore::WritePartitions(const std::string& request_id,
                                   const CommittedPartitions& partitions) const {
  if (partitions.empty()) return RemoveReceipt(request_id);
  // A receipt has the format of a journal, because version 0.1.0 reads it as one.
  Journal receipt{.request_id = request_id, .run_directory = state_directory_.filename()};
  for (const auto& [directory, row_count] : partitions) {
    receipt.steps.push_back(
        {.to = directory.lexically_relative(state_directory_.parent_path()), .merged_row_count = row_count});
  }
  if (Contains(request_id) && ReadJournal(GetPath(request_id)).steps == receipt.steps) return;
  WriteJournal(receipt, GetPath(request_id));
}

void ReceiptStore::AddPartitions(const Journal& journal) const {
  CommittedPartitions partitions = FindCommittedPartitions(journal, state_directory_.parent_path());
  partitions.merge(ReadPartitions(journal.request_id));
  WritePartitions(journal.request_id, partitions);
}

void ReceiptStore::PrunePartitions(const Journal& replacement) const {
  std::vector<std::string> request_ids;
  for (const fs::directory_entry& entry : fs::directory_iterator(state_directory_)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(kReceiptPrefix)) continue;
    if (name.ends_with(".partial")) {
      fs::remove(entry.path());
    } else {
      request_ids.push_back(name.substr(kReceiptPrefix.size()));
    }
  }
  if (request_ids.empty()) return;
  const CommittedPartitions replaced = FindCommittedPartitions(replacement, state_directory_.parent_path());
  for (const std::string& request_id : request_ids) {
    CommittedPartitions partitions = ReadPartitions(request_id);
    std::erase_if(partitions, [&](const auto& partition) { return replaced.contains(partition.first); });
    WritePartitions(request_id, partitions);
  }
}

void ReceiptStore::RemoveReceipt(const std::string& request_id) const { fs::remove(GetPath(request_id)); }

}  // namespace hivize
