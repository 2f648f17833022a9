#include "jobs/workbook/csv/csv_workbook.h"

#include <fcntl.h>

#include <set>

#include "core/base/random_name.h"
#include "core/base/string_util.h"
#include "core/io/block_reader.h"
#include "core/io/file_replacement.h"
#include "jobs/workbook/csv/csv_tab.h"

namespace hivize {
namespace {

bool IsTabFileName(const std::string& name) {
  return !name.empty() && name != "." && name != ".." && name.find_first_of(std::string{'/', 0}) == name.npos;
}

char GetTabFileDelimiter(const fs::path& file) {
  return ToLowercase(file.extension().string()) == ".tsv" ? '\t' : ',';
}

void RejectEscapingSymlink(const fs::path& path, const fs::path& parent) {
  if (IsWithinDirectory(ResolveRealPath(path), parent)) return;
  Fail("{} links to a path outside {}; replace the link with its target", path.string(), parent.string());
}

// Replaces `file` with `content` durably, keeping its permissions, unless `should_commit` returns false.
// `should_commit` runs after the sync, immediately before the rename.
bool ReplaceTabFile(const fs::path& file, std::string_view content,
                    const std::function<bool()>& should_commit) {
  const fs::path target = ResolveRealPath(file);
  const std::string name = ".hivize-" + GenerateRandomName();
  FileReplacement replacement(File(target.parent_path() / name, O_WRONLY | O_CREAT | O_EXCL), target);
  replacement.CopyTargetPermissions();
  replacement.Append(content);
  replacement.SyncAndClose();
  if (!should_commit()) return false;
  replacement.Commit();
  SyncPath(target.parent_path());
  return true;
}

template <class Parse>
auto ParseWithLineContext(const fs::path& file, Parse parse) try {
  return parse();
} catch (const LineError& error) {
  Fail("{}, line {}: {}", file.string(), error.preceding_line_count() + 1, error.what());
}

class CsvWorkbook final : public Workbook {
 public:
  CsvWorkbook(fs::path directory, fs::path parent)
      : directory_(std::move(directory)), parent_(std::move(parent)) {}

  std::string id() const override { return directory_; }

  std::vector<std::string> ListTabs() override {
    std::vector<std::string> tabs;
    for (const fs::path& file : ListTabFiles()) tabs.push_back(file.stem());
    return tabs;
  }

  bool HasTab(const std::string& tab) override { return FindFile(ListTabFiles(), tab).has_value(); }

  Grid ReadGrid(const std::string& tab, const std::vector<std::string>& expected_columns) override {
    const fs::path file = RequireFile(tab);
    return ParseFile(file, ReadWholeFile(file), expected_columns).grid();
  }

  std::string ReadScript(const std::string& tab) override {
    const fs::path file = RequireFile(tab);
    return ParseWithLineContext(file, [&] { return ParseScriptCsv(ReadWholeFile(file)); });
  }

  void WriteGrid(const std::string& tab, const Grid& grid) override {
    if (!IsTabFileName(tab)) Fail("the tab name {} is not a valid file name", QuoteValue(tab));
    const fs::path file = ResolveFileToWrite(tab);
    RejectEscapingSymlink(file, parent_);
    ReplaceTabFile(file, ToCsv(grid, GetTabFileDelimiter(file)), [] { return true; });
  }

  void EditCells(const std::string& tab, const std::vector<CellEdit>& edits) override {
    const fs::path file = RequireFile(tab);
    // Editors take no locks, so retry if the file changed between the read and the commit.
    while (true) {
      const std::string text = ReadWholeFile(file);
      const CsvTab parsed = ParseFile(file, text, GetEditColumns(edits));
      const std::vector<CellWrite> cells = ResolveEdits(parsed.grid(), edits);
      if (cells.empty()) return;
      const auto is_unchanged = [&] { return ReadWholeFile(file) == text; };
      if (ReplaceTabFile(file, parsed.ApplyWrites(cells), is_unchanged)) return;
      ThrowIfCancelled();
    }
  }

  void RemoveTabs(const std::vector<std::string>& tabs) override {
    const std::set<fs::path> files = ListTabFiles();
    for (const std::string& tab : tabs) {
      if (const std::optional<fs::path> file = FindFile(files, tab)) fs::remove(*file);
    }
  }

 private:
  static CsvTab ParseFile(const fs::path& file, std::string text,
                          const std::vector<std::string>& expected_columns) {
    return ParseWithLineContext(
        file, [&] { return CsvTab(std::move(text), GetTabFileDelimiter(file), expected_columns); });
  }

  // Lists the directory once, so that a decision is consistent despite concurrent changes. The set removes
  // duplicates, which readdir may return for a file that is being replaced.
  std::set<fs::path> ListTabFiles() const {
    std::set<fs::path> files;
    for (const fs::directory_entry& entry : fs::directory_iterator(directory_)) {
      const std::string name = entry.path().filename();
      if (StripTabExtension(name) != name && entry.is_regular_file()) files.insert(entry);
    }
    return files;
  }

  static std::optional<fs::path> FindFile(const std::set<fs::path>& files, const std::string& tab) {
    std::optional<fs::path> found;
    for (const fs::path& file : files) {
      const std::string name = file.filename();
      if (!EqualsIgnoringCase(name, tab) && !EqualsIgnoringCase(file.stem().native(), tab)) continue;
      if (found)
        Fail("both {} and {} match the tab {}; remove one", found->string(), file.string(), QuoteValue(tab));
      found = file;
    }
    return found;
  }

  fs::path ResolveFileToWrite(const std::string& tab) const {
    const std::set<fs::path> files = ListTabFiles();
    if (std::optional<fs::path> file = FindFile(files, tab)) return *file;
    const std::string stem(StripTabExtension(tab));
    if (const std::optional<fs::path> other = FindFile(files, stem)) {
      Fail("{0} already stores the tab {1}; write to {1}, or remove that file", other->string(),
           QuoteValue(stem));
    }
    return directory_ / (stem == tab ? tab + ".csv" : tab);
  }

  fs::path RequireFile(const std::string& tab) {
    const std::optional<fs::path> file = FindFile(ListTabFiles(), tab);
    if (!file) FailForMissingTab(tab);
    RejectEscapingSymlink(*file, parent_);
    return *file;
  }

  fs::path directory_;
  fs::path parent_;
};

}  // namespace

std::shared_ptr<Workbook> FindCsvWorkbook(const fs::path& parent, const std::string& name) {
  std::error_code error;
  if (!IsTabFileName(name) || !fs::is_directory(parent / name, error)) return nullptr;
  RejectEscapingSymlink(parent / name, parent);
  return std::make_shared<CsvWorkbook>(ResolveRealPath(parent / name), parent);
}

}  // namespace hivize
