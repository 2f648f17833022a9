#include "core/dataset/commit/journal.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdio>
#include <sstream>

#include "core/dataset/layout/directory_listing.h"
#include "core/io/file.h"

namespace hivize {
namespace {

// Each field ends with a zero byte, the only byte that a path cannot contain.
constexpr std::string_view kJournalHeader = "hivize journal 1";

void RenameCreatingParents(const fs::path& from, const fs::path& to) {
  fs::create_directories(to.parent_path());
  RenamePath(from, to);
}

// Only inodes show whether two directories have been exchanged, and a copy of the dataset has other inodes.
// To limit that dependency, the staged directory has the name `exchange_path` during the exchange.
void ExchangeDirectories(const fs::path& from, const fs::path& to, uint64_t inode,
                         const fs::path& exchange_path) {
  const bool is_first_attempt = StatIfExists(from).has_value();
  if (is_first_attempt) RenamePath(from, exchange_path);
  const auto staged = StatIfExists(exchange_path);
  if (!staged) return;
  const fs::path old_path = exchange_path.string() + ".old";
  if (const auto destination = StatIfExists(to); destination && destination->st_ino != inode) {
    if (!is_first_attempt && staged->st_ino != inode) {
      Fail(
          "the dataset was copied while {0} was being exchanged with {1}; put the newer directory at {0}, "
          "and remove the other",
          to.string(), exchange_path.string());
    }
    if (renameat2(AT_FDCWD, exchange_path.c_str(), AT_FDCWD, to.c_str(), RENAME_EXCHANGE) != 0) {
      if (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP) FailWithErrno("replace", to);
      RenamePath(to, old_path);
    }
  }
  StatIfExists(to) ? RenamePath(exchange_path, old_path) : RenameCreatingParents(exchange_path, to);
}

fs::path GetExchangePath(const Journal& journal, const Journal::Step& step, const fs::path& parent) {
  return parent / journal.run_directory / fmt::format("turning-{}", &step - journal.steps.data());
}

void ExecuteStep(const Journal& journal, const Journal::Step& step, const fs::path& parent) {
  if (step.inode == 0) return RenameCreatingParents(parent / step.from, parent / step.to);
  ExchangeDirectories(parent / step.from, parent / step.to, step.inode,
                      GetExchangePath(journal, step, parent));
}

// Whether the dataset or partition that `step` writes to existed at the commit, and has been removed since.
bool WasDestinationRemoved(const Journal& journal, const Journal::Step& step, const fs::path& parent) {
  const fs::path destination = step.to;
  const bool is_below_root = destination.has_parent_path();
  if (is_below_root && !StatIfExists(parent / *destination.begin())) return true;
  const fs::path exchange_path = GetExchangePath(journal, step, parent);
  // Without RENAME_EXCHANGE, the commit itself moves the destination away.
  if (step.inode != 0 && StatIfExists(exchange_path.string() + ".old")) return false;
  const fs::path directory = parent / step.GetDestinationDirectory();
  if (step.merged_row_count > 0) return ListDirectory(directory).data_files.empty();
  const bool creates_directory = step.inode == 0 && !step.MovesDataFile();
  if (creates_directory || StatIfExists(directory)) return false;
  if (is_below_root || !journal.IsRepeatable()) return true;
  // Replacing the whole dataset needs no old root. After the exchange, `exchange_path` is the old root.
  const auto exchanged = StatIfExists(exchange_path);
  return exchanged && exchanged->st_ino != step.inode;
}

// Returns the directories, relative to the dataset's parent, whose entries the steps change or create.
std::vector<std::string> ListChangedDirectories(const Journal& journal) {
  std::vector<std::string> changed;
  for (const Journal::Step& step : journal.steps) {
    for (fs::path directory = journal.IsDiscard(step) ? step.from : step.to; !directory.empty();) {
      directory = directory.parent_path();
      if (changed.empty() || changed.back() != directory) changed.push_back(directory);
    }
  }
  std::ranges::sort(changed);
  changed.erase(std::ranges::unique(changed).begin(), changed.end());
  return changed;
}

void SyncAndRemoveRun(const Journal& journal, const fs::path& parent,
                      const std::vector<std::string>& changed) {
  SyncPaths(parent, changed);
  // Later commands retry what cannot be removed now, such as another user's files.
  std::error_code ignored;
  fs::remove_all(parent / journal.run_directory, ignored);
}

}  // namespace

void WriteJournal(const Journal& journal, const fs::path& path, const std::string& temporary_suffix) {
  std::string text =
      fmt::format("{1}{0}{2}{0}{3}{0}", '\0', kJournalHeader, journal.request_id, journal.run_directory);
  for (const Journal::Step& step : journal.steps) {
    // Version 0.1.0 reads only the first number of the third field.
    const std::string row_count = step.merged_row_count > 0 ? fmt::format(" {}", step.merged_row_count) : "";
    fmt::format_to(std::back_inserter(text), "{1}{0}{2}{0}{3}{4}{0}", '\0', step.from, step.to, step.inode,
                   row_count);
  }
  WriteFileDurably(path, text, temporary_suffix);
}

Journal ReadJournal(const fs::path& path) {
  std::istringstream text(ReadWholeFile(path));
  const auto read_field = [&] {
    std::string value;
    std::getline(text, value, '\0');
    return value;
  };
  if (read_field() != kJournalHeader) {
    Fail("{} is from a newer hivize; run that version to complete its commit", path.string());
  }
  Journal journal{.request_id = read_field(), .run_directory = read_field()};
  while (text.peek() != EOF) {
    Journal::Step& step = journal.steps.emplace_back(Journal::Step{.from = read_field(), .to = read_field()});
    std::istringstream numbers(read_field());
    if (!(numbers >> step.inode))
      Fail("{} is corrupt: step {} has no inode", path.string(), journal.steps.size());
    numbers >> step.merged_row_count;
  }
  return journal;
}

void ExecuteJournal(const Journal& journal, const fs::path& parent) {
  for (const Journal::Step& step : journal.steps) {
    if (!StatIfExists(parent / step.from))
      Fail("{} was removed during the commit", (parent / step.from).string());
    ExecuteStep(journal, step, parent);
  }
  SyncAndRemoveRun(journal, parent, ListChangedDirectories(journal));
}

void CompleteJournal(const Journal& journal, const fs::path& parent) {
  if (!StatIfExists(parent / journal.run_directory)) return;
  bool skips_step = false;
  for (const Journal::Step& step : journal.steps) {
    // Discards follow the step that makes their data obsolete, and are skipped with it.
    if (!journal.IsDiscard(step)) skips_step = WasDestinationRemoved(journal, step, parent);
    if (!skips_step && (step.inode != 0 || StatIfExists(parent / step.from)))
      ExecuteStep(journal, step, parent);
  }
  std::vector<std::string> changed = ListChangedDirectories(journal);
  std::erase_if(changed, [&](const std::string& directory) { return !StatIfExists(parent / directory); });
  SyncAndRemoveRun(journal, parent, changed);
}

}  // namespace hivize
