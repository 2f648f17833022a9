#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "core/base/buffer.h"

namespace hivize {

// Assigns dictionary indices to distinct 64-bit words in insertion order. It is several times faster than
// Arrow's memo table, because its slots are small, its load factor is low, and Clear keeps the allocation.
class WordDictionary {
 public:
  explicit WordDictionary(arrow::MemoryPool& pool) : words_(pool), slots_(pool) {}

  const Buffer<uint64_t>& words() const { return words_; }
  int64_t size() const { return words_.size(); }
  int64_t size_bytes() const {
    return words_.size() * int64_t{sizeof(uint64_t)} + slots_.size() * int64_t{sizeof(uint32_t)};
  }
  void Clear() {
    words_.Clear();
    slots_.Clear();
  }

  // Writes the indices of `words` to `indices`, up to the first missing word, and returns their count.
  template <class Word>
  size_t FindIndices(std::span<const Word> words, uint32_t* indices) const {
    if (slots_.empty()) return 0;
    const uint32_t* const slots = slots_.data();
    const uint64_t* const entries = words_.data();
    const int shift = shift_;
    const size_t slot_mask = slots_.size() - 1;
    for (size_t i = 0; i < words.size(); ++i) {
      for (size_t slot = HashWord(words[i]) >> shift;; slot = (slot + 1) & slot_mask) {
        const uint32_t index = slots[slot];
        if (index == kEmptySlot) return i;
        if (entries[index] != words[i]) continue;
        indices[i] = index;
        break;
      }
    }
    return words.size();
  }

  // Inserts `word` and returns its index. Requires: `word` is not in the dictionary.
  uint32_t AddWord(uint64_t word) {
    words_.PushBack(word);
    const auto index = static_cast<uint32_t>(words_.size() - 1);
    if (words_.size() * 4 <= slots_.size()) {
      InsertIndex(index);
      return index;
    }
    const int64_t slot_count = std::max<int64_t>(64, slots_.size() * (slots_.size() < 16384 ? 4 : 2));
    std::fill_n(slots_.Resize(slot_count), slot_count, kEmptySlot);
    shift_ = std::countl_zero(static_cast<uint64_t>(slot_count - 1));
    for (uint32_t existing_index = 0; existing_index <= index; ++existing_index) InsertIndex(existing_index);
    return index;
  }

 private:
  static constexpr uint32_t kEmptySlot = UINT32_MAX;

  // Fibonacci hashing spreads neighbouring integers evenly. The XOR mixes in a float's high bits.
  static uint64_t HashWord(uint64_t word) { return (word ^ (word >> 32)) * 0x9E3779B97F4A7C15; }

  void InsertIndex(uint32_t index) {
    size_t slot = HashWord(words_[index]) >> shift_;
    while (slots_[slot] != kEmptySlot) slot = (slot + 1) & (slots_.size() - 1);
    slots_[slot] = index;
  }

  Buffer<uint64_t> words_;
  Buffer<uint32_t> slots_;
  int shift_ = 0;
};

}  // namespace hivize
