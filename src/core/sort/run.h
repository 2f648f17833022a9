#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/buffer.h"
#include "core/io/file.h"
#include "core/sort/row_layout.h"

namespace hivize {

// A view of one row. kPaddingBytes readable bytes follow each of its parts.
struct Row {
  const uint8_t* key;
  const uint8_t* fixed;
  const uint8_t* variable;
  uint32_t key_size;
  uint32_t variable_size;
  uint32_t common_prefix_size;  // Of this key and the previous row's key.
};

// A sorted sequence of rows, in memory or in a spill file.
//
// Each row is stored as three sizes, the key suffix after prefix compression, the XOR delta of its fixed
// part, and its variable part. A short variable part is also prefix-compressed against the previous short
// one, with a one-byte prefix size. A row whose key prefix size is 0 is a restart point, which depends on no
// earlier row. Each block starts with a restart point.
struct Run {
  static constexpr uint32_t kMaxShortVariableBytes = 512;

  struct Block {
    int64_t offset;
    int64_t first_row_index;
    int64_t first_partition;
  };

  Run(int fixed_size, arrow::MemoryPool& index_pool) : fixed_size(fixed_size), blocks(index_pool) {}

  int64_t block_count() const { return blocks.size() - 1; }
  int64_t row_count() const { return blocks.end()[-1].first_row_index - blocks[0].first_row_index; }
  int64_t size_bytes() const { return blocks.end()[-1].offset - blocks[0].offset; }

  // Returns up to `max_bytes` bytes of the first key of `block`.
  std::string ReadFirstKey(int64_t block, size_t max_bytes) const;
  // Returns the number of blocks whose first key sorts before `key`.
  int64_t CountBlocksBefore(std::string_view key) const;

  int fixed_size;
  Buffer<Block> blocks;  // Ends with a sentinel at the end offset of the run.
  // Exactly one of these holds the rows, and may be shared with other runs.
  std::shared_ptr<Bytes> memory;
  std::shared_ptr<const File> file;
  int64_t max_block_bytes = 0;
};

// Decodes a size, and returns a pointer past it. Sizes below 255 take one byte, and others five.
inline const uint8_t* ReadSize(const uint8_t* input, uint32_t& size) {
  size = *input++;
  if (size < UINT8_MAX) [[likely]] {
    return input;
  }
  size = LoadUnaligned<uint32_t>(input);
  return input + sizeof(uint32_t);
}

// Encodes each word of `fixed` as its XOR with the same word of `previous`, without leading zero bytes, and
// updates `previous`. A header byte holds the sizes of two words. Adjacent rows tend to be similar and most
// numbers are small, so this halves the spill at a fraction of the cost of a general codec. Both the encoder
// and the decoder access up to 8 bytes past the encoded data.
inline uint8_t* EncodeXorDelta(const uint8_t* fixed, uint8_t* previous, int size, uint8_t* out) {
  assert(size % 16 == 0);
  for (int offset = 0; offset < size; offset += 16) {
    const uint64_t first =
        LoadUnaligned<uint64_t>(fixed + offset) ^ LoadUnaligned<uint64_t>(previous + offset);
    const uint64_t second =
        LoadUnaligned<uint64_t>(fixed + offset + 8) ^ LoadUnaligned<uint64_t>(previous + offset + 8);
    std::memcpy(previous + offset, fixed + offset, 16);
    // This form needs no branch for zero.
    const unsigned first_size = (std::bit_width(first | 1) + 7) / 8 - (first == 0 ? 1 : 0);
    const unsigned second_size = (std::bit_width(second | 1) + 7) / 8 - (second == 0 ? 1 : 0);
    *out = first_size | second_size << 4;
    StoreUnaligned(out + 1, first);
    StoreUnaligned(out + 1 + first_size, second);
    out += 1 + first_size + second_size;
  }
  return out;
}

inline const uint8_t* DecodeXorDelta(const uint8_t* input, uint8_t* fixed, int size) {
  static constexpr std::array<uint64_t, 16> kLowByteMasks = {
      0, ~0ULL >> 56, ~0ULL >> 48, ~0ULL >> 40, ~0ULL >> 32, ~0ULL >> 24, ~0ULL >> 16, ~0ULL >> 8, ~0ULL};
  assert(size % 16 == 0);
  for (int offset = 0; offset < size; offset += 16) {
    const unsigned first_size = *input & 15U;
    const unsigned second_size = *input >> 4;
    const uint64_t first = LoadUnaligned<uint64_t>(input + 1) & kLowByteMasks[first_size];
    const uint64_t second = LoadUnaligned<uint64_t>(input + 1 + first_size) & kLowByteMasks[second_size];
    StoreUnaligned(fixed + offset, LoadUnaligned<uint64_t>(fixed + offset) ^ first);
    StoreUnaligned(fixed + offset + 8, LoadUnaligned<uint64_t>(fixed + offset + 8) ^ second);
    input += 1 + first_size + second_size;
  }
  return input;
}

// Appends rows to a run, in key order.
class RunWriter {
 public:
  static constexpr int64_t kMaxHeaderBytes = 15;
  // Returns the maximum encoded size of a row beyond its key and payload.
  static int64_t GetMaxRowOverhead(int fixed_size) { return kMaxHeaderBytes + fixed_size / 16 + 1; }

  // If `run` has a file, writing starts at `file_offset` and is buffered in memory from `pool`.
  RunWriter(Run& run, int64_t file_offset, int64_t block_bytes, arrow::MemoryPool& pool)
      : run_(run),
        previous_fixed_(run.fixed_size),
        buffer_(pool),
        out_(run.file ? buffer_ : *run.memory),
        flushed_offset_(file_offset),
        block_bytes_(block_bytes) {
    assert(run.blocks.empty() && (run.file == nullptr) != (run.memory == nullptr));
  }

  void AddRow(const Row& row) {
    assert(row.key_size >= sizeof(PartitionId) && row.common_prefix_size <= row.key_size);
    const int fixed_size = run_.fixed_size;
    uint32_t prefix_size = row.common_prefix_size;
    if (out_.size() >= block_end_) [[unlikely]] {
      StartBlock(GetKeyPartition(row.key));
      prefix_size = 0;
    }
    if (prefix_size == 0) [[unlikely]] {
      std::ranges::fill(previous_fixed_, 0);
      last_variable_size_ = 0;
    }
    const uint32_t suffix_size = row.key_size - prefix_size;
    uint8_t* out = out_.Extend(GetMaxRowOverhead(fixed_size) + suffix_size + fixed_size + row.variable_size);
    out = WriteSize(WriteSize(WriteSize(out, prefix_size), suffix_size), row.variable_size);
    out = CopyPadded(out, row.key + prefix_size, suffix_size);
    out = EncodeXorDelta(row.fixed, previous_fixed_.data(), fixed_size, out);
    out_.TruncateAt(row.variable_size > 0 ? WriteVariablePart(out, row) : out);
    ++row_count_;
  }

  void Finish();

 private:
  static uint8_t* WriteSize(uint8_t* out, uint32_t size) {
    if (size < UINT8_MAX) [[likely]] {
      return StoreUnaligned<uint8_t>(out, size);
    }
    return StoreUnaligned(StoreUnaligned<uint8_t>(out, UINT8_MAX), size);
  }

  uint8_t* WriteVariablePart(uint8_t* out, const Row& row) {
    uint32_t prefix_size = 0;
    if (row.variable_size <= Run::kMaxShortVariableBytes) {
      prefix_size =
          CountCommonPrefix(last_variable_.data(), row.variable,
                            std::min({last_variable_size_, row.variable_size, uint32_t{UINT8_MAX}}));
      *out++ = prefix_size;
      CopyPadded(last_variable_.data(), row.variable, row.variable_size);
      last_variable_size_ = row.variable_size;
    }
    return CopyPadded(out, row.variable + prefix_size, row.variable_size - prefix_size);
  }

  [[gnu::noinline]] void StartBlock(int64_t partition);
  void Flush();

  Run& run_;
  std::vector<uint8_t> previous_fixed_;
  std::array<uint8_t, Run::kMaxShortVariableBytes + kPaddingBytes> last_variable_{};
  uint32_t last_variable_size_ = 0;
  Bytes buffer_;
  Bytes& out_;
  int64_t flushed_offset_;
  int64_t block_bytes_;
  int64_t block_end_ = 0;
  int64_t row_count_ = 0;
};

}  // namespace hivize
