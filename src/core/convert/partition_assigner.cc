#include "core/convert/partition_assigner.h"

#include <arrow/array.h>
#include <arrow/array/util.h>

#include "core/dataset/layout/partition_name.h"
#include "core/types/text_column.h"

namespace hivize {

PartitionTable::Lookup PartitionAssigner::LookUpPartition(const arrow::ArrayVector& keys, int64_t row) {
  std::string name;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (i > 0) name += '/';
    name += FormatDirectoryName(plan_.key_rules[i].key.name, FormatKeyValue(*keys[i], row));
  }
  const Lookup partition = table_.FindOrAdd(name);
  while (row_counts_.size() <= partition.id) row_counts_.PushBack(0);
  return partition;
}

std::span<PartitionId> PartitionAssigner::AssignPartitions(const arrow::ArrayVector& keys,
                                                           int64_t row_count) {
  std::vector<KeyNormalizer> varying;
  const arrow::ArrayData* last_varying = nullptr;
  for (size_t i = 0; i < keys.size(); ++i) {
    if (plan_.key_rules[i].kind == PartitionKeyRule::Kind::kConstant) continue;
    last_varying = keys[i]->data().get();
    varying.emplace_back(*last_varying, /*descending=*/false);
  }
  row_partitions_.Resize(row_count);
  const bool is_single_number = varying.size() == 1 && KeyNormalizer::IsDecodable(last_varying->type) &&
                                !NullMask(*last_varying).has_nulls();
  if (last_varying == nullptr) {
    std::ranges::fill(row_partitions_, LookUpPartition(keys, 0));
  } else if (varying.size() == 1 && last_varying->dictionary) {
    AssignByDictionaryIndex(keys, *last_varying);
  } else if (is_single_number && last_varying->type->byte_width() == 8) {
    AssignByWord<uint64_t>(keys, *last_varying);
  } else if (is_single_number && last_varying->type->byte_width() == 4) {
    AssignByWord<uint32_t>(keys, *last_varying);
  } else {
    AssignByBytes(keys, varying, row_count);
  }

  PartitionId* const ids = ids_.Resize(row_count);
  for (int64_t row = 0; row < row_count; ++row) {
    ++row_counts_[row_partitions_[row].id];
    ids[row] = row_partitions_[row].is_included ? row_partitions_[row].id : kExcluded;
  }
  return ids_.span();
}

void PartitionAssigner::AssignByDictionaryIndex(const arrow::ArrayVector& keys,
                                                const arrow::ArrayData& varying) {
  constexpr Lookup kUnseen = {kExcluded, false};
  const TextColumn text(varying);
  const NullMask nulls(varying);
  if (ArrayPtr dictionary = arrow::MakeArray(varying.dictionary);
      !dictionary_ || (dictionary_->data() != varying.dictionary && !dictionary_->Equals(dictionary))) {
    dictionary_ = std::move(dictionary);
    std::fill_n(dictionary_partitions_.Resize(text.entry_count() + 1), text.entry_count() + 1, kUnseen);
  }
  for (int64_t row = 0; row < varying.length; ++row) {
    Lookup& partition = dictionary_partitions_[nulls[row] ? text.entry_count() : text.indices()[row]];
    if (partition.id == kUnseen.id) partition = LookUpPartition(keys, row);
    row_partitions_[row] = partition;
  }
}

template <class Word>
void PartitionAssigner::AssignByWord(const arrow::ArrayVector& keys, const arrow::ArrayData& varying) {
  if (!word_type_ || !word_type_->Equals(varying.type) || words_.size_bytes() > memory_.limit_bytes() / 16) {
    word_type_ = varying.type;
    words_.Clear();
    word_partitions_.Clear();
  }
  const std::span<const Word> values(varying.GetValues<Word>(1), varying.length);
  uint32_t* const indices = ids_.Resize(varying.length);
  for (size_t row = 0; (row += words_.FindIndices(values.subspan(row), indices + row)) < values.size();
       ++row) {
    word_partitions_.PushBack(LookUpPartition(keys, static_cast<int64_t>(row)));
    indices[row] = words_.AddWord(values[row]);
  }
  for (int64_t row = 0; row < varying.length; ++row) row_partitions_[row] = word_partitions_[indices[row]];
}

void PartitionAssigner::AssignByBytes(const arrow::ArrayVector& keys,
                                      const std::vector<KeyNormalizer>& varying, int64_t row_count) {
  constexpr int64_t kBytesPerEntry = 96;
  const auto has_same_type = [](const ArrayPtr& key, const TypePtr& type) {
    return GetStorageType(key->type())->Equals(type);
  };
  const bool is_full = key_cache_ && key_cache_->values_size() + key_cache_->size() * kBytesPerEntry >
                                         memory_.limit_bytes() / 8;
  if (!key_cache_ || is_full || !std::ranges::equal(keys, cached_key_types_, has_same_type)) {
    key_cache_.emplace(&memory_);
    cached_partitions_.Clear();
    cached_key_types_.clear();
    for (const ArrayPtr& key : keys) cached_key_types_.push_back(GetStorageType(key->type()));
  }
  batch_keys_.Encode(varying, row_count);
  std::string_view previous;
  int32_t cache_index = 0;
  for (int64_t row = 0; row < row_count; ++row) {
    if (const std::string_view bytes = batch_keys_[row]; bytes != previous) {
      CheckStatus(key_cache_->GetOrInsert(bytes, &cache_index));
      if (cache_index == cached_partitions_.size()) cached_partitions_.PushBack(LookUpPartition(keys, row));
      previous = bytes;
    }
    row_partitions_[row] = cached_partitions_[cache_index];
  }
}

void PartitionAssigner::AddCountsToTable() const {
  for (int64_t id = 0; id < row_counts_.size(); ++id) table_.partitions()[id].row_count += row_counts_[id];
}

}  // namespace hivize
