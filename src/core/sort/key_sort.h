#pragma once

#include <cstdint>
#include <functional>
#include <span>

namespace hivize {

// A reference to one key during the sort.
struct SortEntry {
  uint64_t word;    // Eight key bytes as a big-endian number.
  uint32_t offset;  // The start of the key in the key buffer.
  uint32_t size;
};

// Receives the next sorted entries. Each `word` is now the size of the common prefix with the previous key.
using SortedSink = std::function<void(std::span<const SortEntry>)>;

// Sorts `entries` by their keys in `keys`. Passes them to `sink` in small groups, while each key and the
// `bytes_after_key` bytes that follow it are still in the CPU cache.
// Requires: the keys are distinct and prefix-free, and kPaddingBytes readable bytes follow them; each `word`
// holds the first eight bytes of its key; `scratch` has as many elements as `entries`.
void SortKeys(const uint8_t* keys, uint32_t bytes_after_key, std::span<SortEntry> entries, SortEntry* scratch,
              const SortedSink& sink);

}  // namespace hivize
