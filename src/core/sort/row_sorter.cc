#include "core/sort/row_sorter.h"

#include <arrow/array/array_base.h>
#include <arrow/array/util.h>
#include <arrow/util/bitmap_ops.h>

#include <algorithm>

#include "core/base/string_util.h"
#include "core/sort/nested_value.h"

namespace hivize {
namespace {

using Kind = RowLayout::Kind;

// Rows are packed one column at a time, in tiles that fit the L1 cache.
constexpr int64_t kTileBytes = 24 * kKiB;
constexpr int64_t kMinTileRowCount = 32;
// A row's SortEntry, its copy in the sort's scratch buffer, and the growth of the entry buffer.
constexpr int64_t kSortBytesPerRow = 3 * sizeof(SortEntry);

bool AreDictionariesEqual(const std::shared_ptr<arrow::ArrayData>& a,
                          const std::shared_ptr<arrow::ArrayData>& b) {
  return a == b || (a && arrow::MakeArray(a)->Equals(*arrow::MakeArray(b)));
}

void CheckLargeRow(int64_t size, MemoryBudget& memory) {
  if (size > Slot::kValueMask) Fail("a row takes {}, and the limit is 1 GiB", FormatBytes(size));
  memory.RequireLimit(size * kMaxRowCopies, "a row of " + FormatBytes(size));
}

// Appends an order-preserving encoding of `number`, which is short for small non-negative numbers.
void AppendOrderedVarint(int32_t number, std::string& out) {
  if (number >= 0 && number < 127) return out.push_back(static_cast<char>(number + 1));
  if (number >= 0 && number < 127 * 256) {
    out += {static_cast<char>(128 + number / 256), static_cast<char>(number % 256)};
    return;
  }
  out.push_back(number < 0 ? '\x00' : '\xFF');
  const uint32_t bytes = ToBigEndian(static_cast<uint32_t>(number));
  out.append(reinterpret_cast<const char*>(&bytes), sizeof(bytes));
}

// Sets bit `bit` of each row's byte in `flags` if the row's bit in buffer `bitmap` of `column` equals
// `value`. Writes whole words, so `flags` must be padded to a multiple of 8 rows.
void SetRowFlags(const arrow::ArrayData& column, int bitmap, bool value, int bit, uint8_t* flags,
                 Bytes& scratch) {
  const int64_t size = (column.length + 7) / 8;
  const uint8_t* bits = column.GetValues<uint8_t>(bitmap, column.offset / 8);
  if (column.offset % 8 != 0) {
    arrow::internal::CopyBitmap(bits, column.offset % 8, column.length, scratch.Resize(size), 0);
    bits = scratch.data();
  }
  for (int64_t i = 0; i < size; ++i) {
    StoreUnaligned(flags + 8 * i, LoadUnaligned<uint64_t>(flags + 8 * i) |
                                      UnpackBitsToBytes(value ? bits[i] : ~bits[i]) << bit);
  }
}

HIVIZE_HOT void WriteSortedRows(const uint8_t* base, uint32_t fixed_size, std::span<const SortEntry> sorted,
                                RunWriter& writer) {
  const uint32_t prefetch_bytes = std::min(fixed_size, 1024U) + 32;
  const size_t prefetch_distance = 2 + 2048 / (prefetch_bytes + 64);
  const auto prefetch_row = [&](size_t i) {
    if (i >= sorted.size()) return;
    const uint8_t* const end_of_key = base + sorted[i].offset + sorted[i].size - 8;
    for (uint32_t offset = 0; offset < prefetch_bytes + 63; offset += 64)
      __builtin_prefetch(end_of_key + std::min(offset, prefetch_bytes));
  };
  for (size_t i = 0; i < prefetch_distance; ++i) prefetch_row(i);
  for (size_t i = 0; i < sorted.size(); ++i) {
    prefetch_row(i + prefetch_distance);
    const uint8_t* const key = base + sorted[i].offset;
    const uint8_t* const fixed = key + sorted[i].size + sizeof(uint32_t);
    const uint32_t key_size = sorted[i].size - sizeof(uint32_t);
    writer.AddRow({.key = key,
                   .fixed = fixed,
                   .variable = fixed + fixed_size,
                   .key_size = key_size,
                   .variable_size = LoadUnaligned<uint32_t>(key + sorted[i].size) - fixed_size,
                   .common_prefix_size = std::min<uint32_t>(sorted[i].word, key_size)});
  }
}

}  // namespace

RowSorter::RowSorter(const RowLayout& layout, std::deque<SharedDictionary>& dictionaries, RunStore& store,
                     int worker_index, MemoryBudget& memory)
    : layout_(layout),
      dictionaries_(dictionaries),
      store_(store),
      worker_index_(worker_index),
      memory_(memory) {
  for (size_t i = 0; i < layout.columns.size(); ++i) variable_columns_.emplace_back(memory);
  UpdateTiebreaker();
}

void RowSorter::UpdateTiebreaker() {
  tiebreaker_.clear();
  AppendOrderedVarint(split_index_, tiebreaker_);
  AppendOrderedVarint(split_run_count_, tiebreaker_);
}

void RowSorter::AddBatch(const arrow::ArrayDataVector& columns, std::span<const PartitionId> partition_ids,
                         int32_t split_index) {
  assert(columns.size() == layout_.columns.size());
  if (std::exchange(split_index_, split_index) != split_index) {
    split_run_count_ = 0;
    UpdateTiebreaker();
  }
  const int64_t row_count = std::ssize(partition_ids);
  std::vector<KeyNormalizer> keys;
  std::fill_n(key_sizes_.Resize(row_count), row_count, sizeof(PartitionId) + sizeof(uint32_t));
  for (const RowLayout::SortKey& key : layout_.sort_keys) {
    keys.emplace_back(*columns[key.column], key.descending).AddKeySizes(key_sizes_.data());
  }
  std::fill_n(payload_sizes_.Resize(row_count), row_count, layout_.fixed_size);
  for (int i = 0; i < std::ssize(columns); ++i) {
    if (layout_.columns[i].kind == Kind::kText) MeasureText(i, *columns[i], keys);
    if (layout_.columns[i].kind == Kind::kNested) MeasureNested(i, *columns[i]);
  }
  CollectSlotSources(columns, row_count);

  for (int64_t begin = 0; begin < row_count; begin += cursors_.size()) {
    cursors_.Resize(ReserveTileRows(begin, row_count));
    PackKeys(keys, partition_ids, begin);
    for (const SlotSource& source : slot_sources_) {
      DispatchOnWidth(source.width, [payloads = cursors_.span(), offset = source.offset,
                                     values = source.values + begin * source.width](auto width) {
#pragma GCC unroll 4
        for (size_t i = 0; i < payloads.size(); ++i)
          std::memcpy(payloads[i] + offset, values + i * width, width);
      });
    }
    for (uint8_t*& cursor : cursors_) cursor += layout_.fixed_size;
    if (layout_.key_text_column >= 0)
      PackVariableBytes(layout_.key_text_column, *columns[layout_.key_text_column], begin);
    for (int i = 0; i < std::ssize(columns); ++i) {
      if (i != layout_.key_text_column) PackVariableBytes(i, *columns[i], begin);
    }
  }
}

void RowSorter::CollectSlotSources(const arrow::ArrayDataVector& columns, int64_t row_count) {
  const int64_t stride = (row_count + 7) / 8 * 8;
  const int64_t boolean_count = std::ranges::count(layout_.columns, Kind::kBoolean, &RowLayout::Column::kind);
  uint8_t* free_flags = flags_.Resize((boolean_count + (std::ssize(columns) + 7) / 8) * stride);
  const auto add_flags = [&](int offset) {
    slot_sources_.push_back({free_flags, offset, 1});
    return std::exchange(free_flags, std::fill_n(free_flags, stride, 0));
  };
  Bytes scratch(memory_);
  slot_sources_.clear();
  uint8_t* null_flags = nullptr;
  for (int i = 0; i < std::ssize(columns); ++i) {
    const RowLayout::Column& column_layout = layout_.columns[i];
    const arrow::ArrayData& column = *columns[i];
    if (i % 8 == 0) null_flags = nullptr;
    if (column_layout.kind == Kind::kAlwaysNull) continue;
    if (NullMask(column).has_nulls()) {
      if (null_flags == nullptr) null_flags = add_flags(layout_.bitmap_offset + i / 8);
      SetRowFlags(column, 0, false, i % 8, null_flags, scratch);
    }
    if (column_layout.kind == Kind::kBoolean) {
      SetRowFlags(column, 1, true, 0, add_flags(column_layout.offset), scratch);
    } else if (column_layout.kind != Kind::kFixed) {
      slot_sources_.push_back({reinterpret_cast<const uint8_t*>(variable_columns_[i].slots.data()),
                               column_layout.offset, column_layout.width});
    } else if (!column_layout.is_in_key) {
      slot_sources_.push_back({column.GetValues<uint8_t>(1, column.offset * column_layout.width),
                               column_layout.offset, column_layout.width});
    }
  }
}

void RowSorter::MeasureText(int index, const arrow::ArrayData& column,
                            const std::vector<KeyNormalizer>& keys) {
  constexpr int64_t kMaxInternedEntryCount = 4096;
  const TextColumn text(column);
  const NullMask nulls(column);
  VariableColumn& variable = variable_columns_[index];
  const bool is_key = index == layout_.key_text_column;
  const bool use_indices =
      column.dictionary && !is_key &&
      (text.entry_count() <= kMaxInternedEntryCount || layout_.columns[index].is_ordered);
  if (use_indices && !AreDictionariesEqual(variable.dictionary, column.dictionary)) {
    variable.dictionary = column.dictionary;
    variable.shared_indices = dictionaries_[index].InternEntries(text);
    variable.has_all_indices =
        text.entry_count() > 0 && !std::ranges::contains(variable.shared_indices, SharedDictionary::kNoIndex);
  }
  uint32_t* const slots = variable.slots.Resize(column.length);
  const int32_t* const shared_indices = variable.shared_indices.data();
  variable.has_bytes = false;
  if (use_indices && variable.has_all_indices) {
    // Branchless, because NULLs are unpredictable. The dictionary index of a NULL row is arbitrary.
    for (int64_t row = 0; row < column.length; ++row) {
      const uint32_t null_mask = -static_cast<uint32_t>(nulls[row]);
      slots[row] =
          ((Slot::kDictionaryIndex | shared_indices[text.indices()[row] & ~null_mask]) & ~null_mask) |
          (Slot::kNull & null_mask);
    }
    return;
  }
  for (int64_t row = 0; row < column.length; ++row) {
    if (nulls[row]) {
      slots[row] = Slot::kNull;
    } else if (use_indices && shared_indices[text.indices()[row]] != SharedDictionary::kNoIndex) {
      slots[row] = Slot::kDictionaryIndex | shared_indices[text.indices()[row]];
    } else if (const std::string_view value = text[row]; is_key && keys[0].IsVerbatim(value)) {
      slots[row] = Slot::kInKey | value.size();
    } else {
      slots[row] = Slot::kInPayload | value.size();
      payload_sizes_[row] += std::ssize(value);
      variable.has_bytes = true;
    }
  }
}

void RowSorter::MeasureNested(int index, const arrow::ArrayData& column) {
  VariableColumn& variable = variable_columns_[index];
  const arrow::ArraySpan span(column);
  variable.slots.Resize(column.length);
  variable.has_bytes = true;
  variable.serialized.Clear();
  for (int64_t row = 0; row < column.length; ++row) {
    const int64_t start = variable.serialized.size();
    SerializeValue(span, row, variable.serialized);
    variable.slots[row] = variable.serialized.size() - start;
    payload_sizes_[row] += variable.serialized.size() - start;
  }
  variable.next_serialized = variable.serialized.data();
}

int64_t RowSorter::ReserveTileRows(int64_t begin, int64_t end) {
  const auto get_row_size = [&](int64_t row) {
    return key_sizes_[row] + std::ssize(tiebreaker_) + int64_t{sizeof(uint32_t)} + payload_sizes_[row];
  };
  const auto get_free_bytes = [&] {
    return capacity_bytes_ - rows_.size() - entries_.size() * kSortBytesPerRow;
  };
  if (get_row_size(begin) + kSortBytesPerRow > get_free_bytes()) {
    Flush();
    // Runs grow with their count, so that a small input touches little memory and a large one has few runs.
    const int64_t target_bytes = 8 * kMiB + store_.run_count() * 64 * kKiB;
    const int64_t required_bytes = get_row_size(begin) + kSortBytesPerRow;
    if (required_bytes > kMiB) CheckLargeRow(get_row_size(begin), memory_);
    // Reserves the maximum once: untouched pages are free, and a new buffer would repeat the page faults.
    if (rows_.capacity() < required_bytes) {
      const int64_t available_bytes = memory_.limit_bytes() - memory_.bytes_allocated();
      rows_.Reserve(
          std::max(required_bytes, std::min({memory_.limit_bytes() * 2 / 5, available_bytes / 2, kGiB})));
    }
    capacity_bytes_ = std::clamp(target_bytes, required_bytes, rows_.capacity());
  }
  int64_t bytes = 0;
  int64_t row = begin;
  for (; row < end && (bytes < kTileBytes || row - begin < kMinTileRowCount); ++row) {
    const int64_t size = get_row_size(row);
    if (size > kMiB) CheckLargeRow(size, memory_);
    if (bytes + size + (row + 1 - begin) * kSortBytesPerRow > get_free_bytes()) break;
    bytes += size;
  }
  assert(row > begin);
  return row - begin;
}

void RowSorter::PackKeys(const std::vector<KeyNormalizer>& keys, std::span<const PartitionId> partition_ids,
                         int64_t begin) {
  const int64_t count = cursors_.size();
  const int64_t first_serial_number = entries_.size();
  SortEntry* const entries = entries_.Extend(count);
  uint8_t** const cursors = cursors_.data();
  uint8_t* const base = rows_.data();
  const int64_t* const key_sizes = &key_sizes_[begin];
  const int64_t* const payload_sizes = &payload_sizes_[begin];
  const int64_t tiebreaker_size = std::ssize(tiebreaker_);
  std::array<uint8_t, 16> tiebreaker{};
  // Storing the whole array overwrites the fields after the tiebreaker, so they must be written later.
  assert(tiebreaker_.size() <= tiebreaker.size() && layout_.fixed_size >= std::ssize(tiebreaker));
  std::ranges::copy(tiebreaker_, tiebreaker.begin());
  int64_t offset = rows_.size();
  for (int64_t i = 0; i < count; ++i) {
    entries[i] = {.offset = static_cast<uint32_t>(offset),
                  .size = static_cast<uint32_t>(key_sizes[i] + tiebreaker_size)};
    cursors[i] = StoreUnaligned(base + offset, ToBigEndian(partition_ids[begin + i]));
    offset += key_sizes[i] + tiebreaker_size + sizeof(uint32_t) + payload_sizes[i];
  }
  assert(offset <= rows_.capacity() && offset <= UINT32_MAX);  // `base` and the entries must stay valid.
  rows_.Resize(offset);
  for (const KeyNormalizer& key : keys) key.WriteKeys(begin, cursors_.span());
  // Clears the bitmap and its padding in 16-byte blocks. Slots that overlap those blocks are written later.
  const int bitmap_block = layout_.bitmap_offset / 16 * 16;
  DispatchOnWidth(layout_.fixed_size - bitmap_block, [=](auto size) {
    for (int64_t i = 0; i < count; ++i) {
      StoreUnaligned(cursors[i], tiebreaker);
      uint8_t* const payload = StoreUnaligned<uint32_t>(
          StoreUnaligned(cursors[i] + tiebreaker_size, ToBigEndian<uint32_t>(first_serial_number + i)),
          payload_sizes[i]);
      std::memset(payload + bitmap_block, 0, size);
      cursors[i] = payload;
    }
  });
  for (int64_t i = 0; i < count; ++i)
    entries[i].word = ToBigEndian(LoadUnaligned<uint64_t>(base + entries[i].offset));
}

void RowSorter::PackVariableBytes(int index, const arrow::ArrayData& column, int64_t begin) {
  const Kind kind = layout_.columns[index].kind;
  VariableColumn& variable = variable_columns_[index];
  if (!variable.has_bytes) return;
  const uint32_t* const slots = &variable.slots[begin];
  const int64_t count = cursors_.size();
  if (kind == Kind::kNested) {
    for (int64_t i = 0; i < count; ++i) {
      cursors_[i] = std::copy_n(variable.next_serialized, slots[i], cursors_[i]);
      variable.next_serialized += slots[i];
    }
    return;
  }
  const TextColumn text(column);
  for (int64_t i = 0; i < count; ++i) {
    if (slots[i] <= Slot::kValueMask) {
      cursors_[i] = std::copy_n(AsBytes(text[begin + i]), slots[i], cursors_[i]);
    }
  }
}

void RowSorter::Flush() {
  if (entries_.empty()) return;
  const int64_t max_bytes = rows_.size() + entries_.size() * RunWriter::GetMaxRowOverhead(layout_.fixed_size);
  store_.WriteRun(worker_index_, max_bytes, [&](RunWriter& writer) {
    SortKeys(rows_.data(), layout_.fixed_size, entries_.span(),
             Buffer<SortEntry>(memory_).Resize(entries_.size()), [&](std::span<const SortEntry> sorted) {
               WriteSortedRows(rows_.data(), layout_.fixed_size, sorted, writer);
             });
  });
  ++split_run_count_;
  UpdateTiebreaker();
  rows_.Clear();
  entries_.Clear();
}

}  // namespace hivize
