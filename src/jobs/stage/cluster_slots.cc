#include "jobs/stage/cluster_slots.h"

#include <fcntl.h>

#include <map>

#include "core/base/cancellation.h"

namespace hivize {
namespace {

bool TryAcquireSlot(const LockFile& file, int slot_count) {
  for (int slot = 0; slot < slot_count; ++slot) {
    if (file.TryLock({slot})) return true;
  }
  return false;
}

}  // namespace

ClusterSlots::ClusterSlots(const fs::path& state_directory,
                           const std::vector<const ClusterConfig*>& clusters) {
  // Lock each cluster once and in a global order, so that one of two competing stages acquires all its slots.
  std::map<std::string, int> by_name;
  for (const ClusterConfig* cluster : clusters) by_name[cluster->name] = cluster->max_slots;
  std::vector<int> slots;
  for (const auto& [name, max_slots] : by_name) {
    fs::create_directories(state_directory / "slots");
    files_.emplace_back(File(state_directory / "slots" / name, O_RDWR | O_CREAT));
    slots.push_back(max_slots);
  }
  WaitUntil([&] {
    size_t held_count = 0;
    while (held_count < files_.size() && TryAcquireSlot(files_[held_count], slots[held_count])) ++held_count;
    if (held_count == files_.size()) return true;
    for (const LockFile& file : files_) file.Unlock({0, 0});
    return false;
  });
}

}  // namespace hivize
