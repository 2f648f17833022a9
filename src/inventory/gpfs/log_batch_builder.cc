#include "inventory/gpfs/log_batch_builder.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/record_batch.h>
#include <arrow/util/bit_util.h>
#include <arrow/util/utf8.h>

#include <array>
#include <cassert>

#include "core/base/memory_budget.h"
#include "core/base/percent_encoding.h"
#include "core/base/string_util.h"
#include "inventory/gpfs/value_parsers.h"

namespace hivize {
namespace {

constexpr int64_t kMaxLogBatchValues = 256 * kKiB;
constexpr int64_t kMaxLogBatchRows = 16 * kKiB;
constexpr int64_t kMaxLogBatchTextBytes = 3 * kMiB / 2;

int FindFieldIndex(const ShowFields& fields, std::string_view name) {
  const auto field = std::ranges::find(fields, name, &ShowField::name);
  return field == fields.end() ? -1 : static_cast<int>(field - fields.begin());
}

std::shared_ptr<arrow::DataType> GetFieldType(const ShowField& field) {
  if (field.type == ShowField::Type::kInteger) return arrow::int64();
  return field.type == ShowField::Type::kTime ? arrow::timestamp(arrow::TimeUnit::MICRO) : arrow::utf8();
}

// Assigns a dictionary index to each distinct string. The strings must be followed by a Buffer's padding.
class ShowDictionary {
 public:
  explicit ShowDictionary(arrow::MemoryPool& pool) : entries_(&pool) {}

  int32_t GetOrInsert(std::string_view text) {
    if (text.size() > sizeof(Words)) return GetOrInsertUncached(text);
    Words words{};
    for (size_t offset = 0; offset < text.size(); offset += sizeof(uint64_t)) {
      words[offset / sizeof(uint64_t)] = LoadWord(&text[offset]) & MakePrefixMask(text.size() - offset);
    }
    CacheEntry& cached =
        cache_[(words[0] + 3 * words[1] + 5 * words[2]) * 0x9E3779B97F4A7C15 >> (64 - kCacheBits)];
    const uint64_t difference = (words[0] ^ cached.words[0]) | (words[1] ^ cached.words[1]) |
                                (words[2] ^ cached.words[2]) | (text.size() ^ cached.size);
    if (difference != 0) [[unlikely]] {
      cached = {words, static_cast<uint32_t>(text.size()), GetOrInsertUncached(text)};
    }
    return cached.index;
  }

  std::shared_ptr<arrow::ArrayData> Finish(arrow::MemoryPool& pool) const {
    arrow::StringBuilder texts(&pool);
    entries_.VisitValues(0, [&](std::string_view text) { CheckStatus(texts.Append(text)); });
    return UnwrapResult(texts.Finish())->data();
  }

 private:
  using Words = std::array<uint64_t, 3>;
  struct CacheEntry {
    Words words{};
    uint32_t size = UINT32_MAX;
    int32_t index = 0;
  };
  static constexpr int kCacheBits = 6;

  [[gnu::noinline]] int32_t GetOrInsertUncached(std::string_view text) {
    int32_t index = 0;
    CheckStatus(arrow::util::ValidateUTF8(text) ? entries_.GetOrInsert(text, &index)
                                                : entries_.GetOrInsert(EncodeInvalidUtf8(text), &index));
    return index;
  }

  arrow::internal::BinaryMemoTable<arrow::BinaryBuilder> entries_;
  // A direct-mapped cache. Pool names and modes are short and few, and a hit takes a third of a lookup's
  // time.
  std::array<CacheEntry, 1 << kCacheBits> cache_;
};

}  // namespace

class LogBatchBuilder::Column {
 public:
  Column(const ShowField& field, int64_t capacity, arrow::MemoryPool& pool)
      : validity_(pool), numbers_(pool), indices_(pool) {
    const int64_t bytes = arrow::bit_util::BytesForBits(capacity);
    std::fill_n(validity_.Resize(bytes), bytes, 0xFF);
    if (field.type == ShowField::Type::kText) {
      dictionary_ = std::make_unique<ShowDictionary>(pool);
      indices_.Resize(capacity);
    } else {
      numbers_.Resize(capacity);
    }
  }

  // Stores `value` at `row`, and returns the length of its text.
  size_t Set(int64_t row, const ShowValue& value) {
    if (value.is_null) [[unlikely]] {
      arrow::bit_util::ClearBit(validity_.data(), row);
      ++null_count_;
      dictionary_ ? indices_[row] = 0 : numbers_[row] = 0;
    } else if (dictionary_) {
      indices_[row] = dictionary_->GetOrInsert(value.text);
      return value.text.size();
    } else {
      numbers_[row] = value.number;
    }
    return 0;
  }

  std::shared_ptr<arrow::ArrayData> Finish(const ShowField& field, int64_t row_count,
                                           arrow::MemoryPool& pool) const {
    const auto type = dictionary_ ? arrow::dictionary(arrow::int32(), arrow::utf8()) : GetFieldType(field);
    auto array =
        arrow::ArrayData::Make(type, row_count,
                               {null_count_ > 0 ? validity_.WrapInArrowBuffer() : nullptr,
                                dictionary_ ? indices_.WrapInArrowBuffer() : numbers_.WrapInArrowBuffer()},
                               null_count_);
    if (dictionary_) array->dictionary = dictionary_->Finish(pool);
    return array;
  }

 private:
  Bytes validity_;
  int64_t null_count_ = 0;
  Buffer<int64_t> numbers_;
  Buffer<int32_t> indices_;
  std::unique_ptr<ShowDictionary> dictionary_;
};

std::shared_ptr<arrow::Schema> MakeLogSchema(const ShowFields& fields) {
  arrow::FieldVector columns = {arrow::field("path", arrow::utf8()),
                                arrow::field("path_bytes", arrow::binary()),
                                arrow::field("inode", arrow::int64())};
  for (const ShowField& field : fields) {
    if (field.type != ShowField::Type::kRedundant)
      columns.push_back(arrow::field(field.name, GetFieldType(field)));
  }
  columns.push_back(arrow::field("tld", arrow::utf8()));
  return arrow::schema(std::move(columns));
}

LogBatchBuilder::LogBatchBuilder(const ShowFields& fields, std::string_view root, arrow::MemoryPool& pool)
    : fields_(fields),
      root_(root),
      pool_(pool),
      capacity_(std::min(kMaxLogBatchRows, kMaxLogBatchValues / (std::ssize(fields) + 1))),
      mode_index_(FindFieldIndex(fields, "mode")),
      misc_index_(FindFieldIndex(fields, "misc")),
      paths_(pool),
      path_ends_(pool),
      inodes_(pool),
      tlds_(root, pool) {
  arrow::util::InitializeUTF8();
  paths_.Reserve(kMaxLogBatchTextBytes + 16 * kKiB);
  path_ends_.Resize(capacity_ + 1)[0] = 0;
  inodes_.Resize(capacity_);
  columns_.reserve(fields.size());
  for (const ShowField& field : fields) columns_.emplace_back(field, capacity_, pool);
}

LogBatchBuilder::~LogBatchBuilder() = default;

bool LogBatchBuilder::is_full() const {
  return row_count_ == capacity_ || text_bytes_ >= kMaxLogBatchTextBytes;
}

void LogBatchBuilder::Append(const LogEntry& entry) {
  assert(!is_full() && entry.values.size() == columns_.size());
  const auto text = [&](int field) {
    return field < 0 || entry.values[field].is_null ? std::string_view() : entry.values[field].text;
  };
  AppendPath(entry.path, IsDirectory(text(mode_index_), text(misc_index_)));
  const int64_t row = row_count_++;
  inodes_[row] = entry.inode;
  size_t text_bytes = 0;
  const ShowValue* value = entry.values.data();
  for (Column& column : columns_) text_bytes += column.Set(row, *value++);
  text_bytes_ += static_cast<int64_t>(text_bytes);
}

void LogBatchBuilder::AppendPath(std::string_view bytes, bool is_directory) {
  const bool is_utf8 = arrow::util::ValidateUTF8(bytes);
  const std::string encoded = is_utf8 ? std::string() : EncodeInvalidUtf8(bytes);
  const std::string_view path = is_utf8 ? bytes : encoded;
  if (!path.starts_with('/') || !tlds_.Append(path, is_directory)) {
    Fail<BadLogLine>("the path {} is outside [[root]] {}", QuoteValue(path), root_);
  }
  if (!is_utf8) exact_paths_.emplace_back(row_count_, bytes);
  paths_.Append(path.data(), std::ssize(path));
  path_ends_[row_count_ + 1] = static_cast<int32_t>(paths_.size());
  text_bytes_ += std::ssize(path);
}

std::shared_ptr<arrow::RecordBatch> LogBatchBuilder::Finish() {
  arrow::BinaryBuilder exact(&pool_);
  for (const auto& [row, bytes] : exact_paths_) {
    CheckStatus(exact.AppendNulls(row - exact.length()));
    CheckStatus(exact.Append(bytes));
  }
  CheckStatus(exact.AppendNulls(row_count_ - exact.length()));

  arrow::ArrayDataVector arrays = {
      arrow::ArrayData::Make(arrow::utf8(), row_count_,
                             {nullptr, path_ends_.WrapInArrowBuffer(), paths_.WrapInArrowBuffer()}, 0),
      UnwrapResult(exact.Finish())->data(),
      arrow::ArrayData::Make(arrow::int64(), row_count_, {nullptr, inodes_.WrapInArrowBuffer()}, 0)};
  for (size_t i = 0; i < fields_.size(); ++i) {
    if (fields_[i].type != ShowField::Type::kRedundant) {
      arrays.push_back(columns_[i].Finish(fields_[i], row_count_, pool_));
    }
  }
  arrays.push_back(tlds_.Finish()->data());

  arrow::FieldVector columns = MakeLogSchema(fields_)->fields();
  for (size_t i = 0; i < columns.size(); ++i) columns[i] = columns[i]->WithType(arrays[i]->type);
  return arrow::RecordBatch::Make(arrow::schema(std::move(columns)), row_count_, std::move(arrays));
}

}  // namespace hivize
