#include "inventory/report/cold_tree_finder.h"

#include <algorithm>
#include <cassert>
#include <string_view>
#include <tuple>

namespace hivize {
namespace {

void AccumulateTree(const DirectoryTree& from, DirectoryTree& to) {
  to.file_count += from.file_count;
  to.bytes += from.bytes;
  to.allocated_bytes += from.allocated_bytes;
  to.idle_days = std::min(to.idle_days, from.idle_days);
}

}  // namespace

void ColdTreeFinder::AddDirectory(const DirectoryTree& directory) {
  assert(directory.path.ends_with('/'));
  const size_t common_prefix_size = std::ranges::mismatch(path_, directory.path).in1 - path_.begin();
  const auto is_ancestor = [&](const OpenDirectory& entry) {
    return directory.tld == tld_ && entry.path_size <= common_prefix_size;
  };
  PopToDepth(std::ranges::partition_point(stack_, is_ancestor) - stack_.begin());
  tld_ = directory.tld;
  path_ = directory.path;
  for (size_t size = stack_.empty() ? 0 : stack_.back().path_size; size < path_.size();) {
    size = path_.find('/', size) + 1;
    stack_.push_back({size});
  }
  AccumulateTree(directory, stack_.back().tree);
  stack_.back().is_branch = true;
}

void ColdTreeFinder::PopToDepth(size_t depth) {
  while (stack_.size() > depth) {
    OpenDirectory closed = std::move(stack_.back());
    stack_.pop_back();
    if (!stack_.empty()) {
      OpenDirectory& parent = stack_.back();
      parent.is_branch |= parent.tree.idle_days != INT64_MAX;
      AccumulateTree(closed.tree, parent.tree);
    }
    const bool is_cold = closed.tree.idle_days >= cold_days_;
    if (is_cold && closed.is_branch) {
      closed.tree.tld = tld_;
      closed.tree.path = path_.substr(0, std::max<size_t>(1, closed.path_size - 1));
      closed.cold_subtrees = {std::move(closed.tree)};
    }
    // No ancestor of a warm directory is cold, so its cold subtrees are final.
    std::vector<DirectoryTree>& destination =
        is_cold && !stack_.empty() ? stack_.back().cold_subtrees : found_;
    for (DirectoryTree& tree : closed.cold_subtrees) {
      destination.push_back(std::move(tree));
      if (destination.size() > 2 * max_tree_count_) KeepLargest(destination);
    }
  }
}

void ColdTreeFinder::KeepLargest(std::vector<DirectoryTree>& trees) const {
  std::ranges::sort(trees, {}, [](const DirectoryTree& tree) {
    return std::tuple(-tree.bytes, -tree.allocated_bytes, -tree.file_count, std::string_view(tree.path));
  });
  trees.resize(std::min(trees.size(), max_tree_count_));
}

std::vector<DirectoryTree> ColdTreeFinder::Finish() {
  PopToDepth(0);
  KeepLargest(found_);
  return std::move(found_);
}

}  // namespace hivize
