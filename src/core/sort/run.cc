#include "core/sort/run.h"

#include <algorithm>

#include "core/base/memory_budget.h"

namespace hivize {

std::string Run::ReadFirstKey(int64_t block, size_t max_bytes) const {
  assert(block < block_count());
  const int64_t offset = blocks[block].offset;
  std::string buffer;
  const uint8_t* position = nullptr;
  if (file) {
    buffer.resize(
        std::min<int64_t>(RunWriter::kMaxHeaderBytes + max_bytes, blocks[block + 1].offset - offset));
    file->ReadAt(offset, {reinterpret_cast<uint8_t*>(buffer.data()), buffer.size()});
    position = AsBytes(buffer);
  } else {
    position = memory->data() + offset;
  }
  uint32_t key_size = 0;
  uint32_t unused = 0;
  position = ReadSize(ReadSize(ReadSize(position, unused), key_size), unused);
  return std::string(AsStringView(position, std::min<size_t>(key_size, max_bytes)));
}

int64_t Run::CountBlocksBefore(std::string_view key) const {
  assert(key.size() >= sizeof(PartitionId));
  const int64_t partition = GetKeyPartition(AsBytes(key));
  const auto starts_before = [&](const Block& block) {
    if (block.first_partition != partition) return block.first_partition < partition;
    return key.size() > sizeof(PartitionId) && ReadFirstKey(&block - blocks.data(), key.size()) < key;
  };
  return std::partition_point(blocks.begin(), blocks.end() - 1, starts_before) - blocks.begin();
}

void RunWriter::StartBlock(int64_t partition) {
  if (out_.size() >= 512 * kKiB) Flush();
  const int64_t offset = flushed_offset_ + out_.size();
  if (!run_.blocks.empty()) {
    run_.max_block_bytes = std::max(run_.max_block_bytes, offset - run_.blocks.end()[-1].offset);
  }
  run_.blocks.PushBack({offset, row_count_, partition});
  block_end_ = out_.size() + block_bytes_;
}

void RunWriter::Flush() {
  if (!run_.file) return;
  ThrowIfCancelled();
  run_.file->WriteAt(flushed_offset_, out_.span());
  flushed_offset_ += out_.size();
  out_.Clear();
}

void RunWriter::Finish() {
  StartBlock(INT64_MAX);
  Flush();
  run_.blocks.ShrinkToFit();
}

}  // namespace hivize
