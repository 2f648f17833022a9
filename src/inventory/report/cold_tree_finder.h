#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hivize {

// The totals of the files below a directory.
struct DirectoryTree {
  std::string tld;
  std::string path;
  int64_t file_count = 0;
  int64_t bytes = 0;
  int64_t allocated_bytes = 0;
  int64_t idle_days = INT64_MAX;  // The minimum over its files.
};

// Finds the largest maximal directory trees in which every file is cold. Each tree is identified by the
// deepest directory that contains all its files. Memory grows only with path depth.
class ColdTreeFinder {
 public:
  ColdTreeFinder(int64_t cold_days, size_t max_tree_count)
      : cold_days_(cold_days), max_tree_count_(max_tree_count) {}

  // Adds the totals of the files directly in `directory`, whose path ends in a slash. Calls must be ordered
  // by tld and then by path.
  void AddDirectory(const DirectoryTree& directory);

  // Returns the trees, largest first. Their paths have no trailing slash.
  std::vector<DirectoryTree> Finish();

 private:
  // The most recently added directory, or one of its ancestors.
  struct OpenDirectory {
    size_t path_size;
    DirectoryTree tree;
    bool is_branch = false;                    // Has direct files, or several subdirectories.
    std::vector<DirectoryTree> cold_subtrees;  // Reported unless this directory is cold too.
  };

  void PopToDepth(size_t depth);
  void KeepLargest(std::vector<DirectoryTree>& trees) const;

  int64_t cold_days_;
  size_t max_tree_count_;
  std::string tld_;
  std::string path_;
  std::vector<OpenDirectory> stack_;
  std::vector<DirectoryTree> found_;
};

}  // namespace hivize
