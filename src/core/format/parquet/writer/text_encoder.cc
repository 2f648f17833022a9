#include <arrow/array/data.h>
#include <arrow/util/hashing.h>

#include <optional>

#include "core/format/parquet/encodings.h"
#include "core/format/parquet/writer/column_encoder.h"
#include "core/types/text_column.h"

namespace hivize {
namespace {

using parquet::Encoding;

void AppendPlain(std::string_view value, Bytes& out) {
  const uint32_t size = value.size();
  out.Append(&size, sizeof(size));
  out.Append(value.data(), size);
}

class TextEncoder final : public ColumnEncoder {
 public:
  TextEncoder(const arrow::Field& field, EncoderContext& context)
      : ColumnEncoder(field, context),
        column_name_(field.name()),
        // Arrow reads a column of dictionary type only from dictionary and PLAIN pages.
        allows_delta_encoding_(!context.config.plain_pages && field.type()->id() != arrow::Type::DICTIONARY) {
    if (field.type()->id() != arrow::Type::DICTIONARY) return;
    const auto& type = static_cast<const arrow::DictionaryType&>(*field.type());
    is_ordered_ = type.ordered();
    const int bits =
        type.index_type()->bit_width() - (arrow::is_signed_integer(type.index_type()->id()) ? 1 : 0);
    if (bits <= 16) max_entry_count_ = 1 << bits;
  }

 private:
  static constexpr int32_t kUnmapped = -1;

  void LoadPage(const arrow::ArrayData& column) override { column_ = &column; }

  // Returns the non-NULL values of the current page.
  std::span<const std::string_view> CollectValues() const {
    const TextColumn text(*column_);
    const NullMask nulls(*column_);
    Buffer<std::string_view>& values = context_.strings;
    std::string_view* out = values.Resize(column_->length);
    for (int64_t row = 0; row < column_->length; ++row) {
      if (!nulls[row]) *out++ = text[row];
    }
    values.TruncateAt(out);
    return values.span();
  }

  int32_t GetOrInsertIndex(std::string_view value) {
    const int32_t entry_count = dictionary_->size();
    int32_t index = 0;
    CheckStatus(dictionary_->GetOrInsert(value, &index));
    if (index == entry_count) UpdateBounds(value);
    if (max_entry_count_ && index >= *max_entry_count_) {
      Fail<DictionaryIndexOverflow>(
          "column '{}' has a dictionary index type for at most {} values, which this input exceeds; replace "
          "the dataset with [[drop]], or widen the type with [[allow_schema_change]]",
          column_name_, *max_entry_count_);
    }
    return index;
  }

  bool AssignDictionaryIndices(Buffer<uint32_t>& indices) override {
    if (!dictionary_) dictionary_.emplace(&context_.pool);
    if (column_->dictionary) {
      MapSharedIndices(indices);
      return true;
    }
    const auto values = CollectValues();
    const bool can_fall_back = !is_ordered_ && !max_entry_count_;
    uint32_t* const out = indices.Resize(std::ssize(values));
    for (size_t i = 0; i < values.size(); ++i) {
      const int32_t entry_count = dictionary_->size();
      out[i] = i > 0 && values[i] == values[i - 1] ? out[i - 1] : GetOrInsertIndex(values[i]);
      if (out[i] == entry_count && can_fall_back && IsDictionaryTooLarge(i + 1, std::ssize(values)))
        return false;
    }
    return true;
  }

  // Maps the indices of the dictionary that all partitions share to this chunk's, hashing each value once.
  void MapSharedIndices(Buffer<uint32_t>& indices) {
    const TextColumn text(*column_);
    if (column_->dictionary != shared_dictionary_) {
      shared_dictionary_ = column_->dictionary;
      std::fill_n(chunk_indices_.Resize(text.entry_count()), text.entry_count(), kUnmapped);
      mapped_indices_.Clear();
    }
    // The entry order of an ordered dictionary is significant, and readers take it from the dictionary page.
    if (is_ordered_ && dictionary_->size() == 0) {
      int32_t unused = 0;
      for (int64_t i = 0; i < text.entry_count(); ++i) {
        CheckStatus(dictionary_->GetOrInsert(text.GetEntry(i), &unused));
      }
    }
    uint32_t* out = indices.Resize(column_->length);
    std::span<const uint32_t> shared_indices(reinterpret_cast<const uint32_t*>(text.indices()),
                                             column_->length);
    if (const NullMask nulls(*column_); nulls.has_nulls())
      shared_indices = {out, nulls.CopyNonNullValues(shared_indices, out)};
    for (const uint32_t shared_index : shared_indices) {
      if (chunk_indices_[shared_index] == kUnmapped) [[unlikely]] {
        chunk_indices_[shared_index] = GetOrInsertIndex(text.GetEntry(shared_index));
        UpdateBounds(text.GetEntry(shared_index));
        mapped_indices_.PushBack(shared_index);
      }
      *out++ = chunk_indices_[shared_index];
    }
    indices.TruncateAt(out);
  }

  Encoding::type EncodeWithoutDictionary(Bytes& out) override {
    const auto values = CollectValues();
    uint32_t* const prefix_sizes = context_.indices.Resize(std::ssize(values));
    uint32_t* const suffix_sizes = context_.suffix_sizes.Resize(std::ssize(values));
    int64_t prefix_bytes = 0;
    int64_t suffix_bytes = 0;
    bool is_ascending = true;
    std::string_view previous;
    for (size_t i = 0; i < values.size(); ++i) {
      const std::string_view value = values[i];
      const size_t prefix_size = CountCommonPrefix(previous, value);
      is_ascending &=
          prefix_size == previous.size() ||
          (prefix_size < value.size() && AsBytes(previous)[prefix_size] < AsBytes(value)[prefix_size]);
      prefix_bytes += prefix_sizes[i] = prefix_size;
      suffix_bytes += suffix_sizes[i] = value.size() - prefix_size;
      previous = value;
    }
    if (is_ascending && !values.empty()) {
      UpdateBounds(values.front());
      UpdateBounds(values.back());
    } else {
      for (const std::string_view value : values) UpdateBounds(value);
    }

    if (!encoding_) {
      const bool use_delta_encoding = prefix_bytes > suffix_bytes / 8 && allows_delta_encoding_;
      encoding_ = use_delta_encoding ? Encoding::DELTA_BYTE_ARRAY : Encoding::PLAIN;
    }
    if (encoding_ == Encoding::PLAIN || values.empty()) {
      out.Reserve(out.size() + prefix_bytes + suffix_bytes + 4 * std::ssize(values));
      for (const std::string_view value : values) AppendPlain(value, out);
      return Encoding::PLAIN;
    }
    EncodeDeltas(context_.indices.span(), out);
    EncodeDeltas(context_.suffix_sizes.span(), out);
    uint8_t* destination = out.Extend(suffix_bytes);
    for (size_t i = 0; i < values.size(); ++i) {
      destination = std::copy_n(AsBytes(values[i]) + prefix_sizes[i], suffix_sizes[i], destination);
    }
    return Encoding::DELTA_BYTE_ARRAY;
  }

  int32_t GetDictionaryEntryCount() const override { return dictionary_ ? dictionary_->size() : 0; }
  int64_t GetDictionaryBytes() const override {
    return dictionary_ ? dictionary_->values_size() + GetDictionaryEntryCount() * int64_t{32} : 0;
  }

  void EncodeDictionary(Bytes& out) const override {
    dictionary_->VisitValues(0, [&](std::string_view value) { AppendPlain(value, out); });
  }

  void FinishStatistics(parquet::EncodedStatistics& statistics) override {
    // Some readers use the statistics only if both bounds are present.
    if (min_value_ && std::max(min_value_->size(), max_value_.size()) < kOversizedBoundBytes) {
      statistics.set_min(*min_value_).set_max(max_value_);
    }
    min_value_.reset();
    encoding_.reset();
    dictionary_.reset();
    for (const uint32_t shared_index : mapped_indices_) chunk_indices_[shared_index] = kUnmapped;
    mapped_indices_.Clear();
  }

  // A bound of this size is too long for the footer, so longer values can be truncated to it.
  static constexpr size_t kOversizedBoundBytes = parquet::DEFAULT_MAX_STATISTICS_SIZE + 1;

  void UpdateBounds(std::string_view value) {
    value = value.substr(0, kOversizedBoundBytes);
    if (!min_value_ || value > max_value_) max_value_ = value;
    if (!min_value_ || value < *min_value_) min_value_ = value;
  }

  std::string column_name_;
  bool allows_delta_encoding_;
  bool is_ordered_ = false;
  std::optional<int32_t> max_entry_count_;
  const arrow::ArrayData* column_ = nullptr;
  std::optional<arrow::internal::BinaryMemoTable<arrow::BinaryBuilder>> dictionary_;
  std::shared_ptr<arrow::ArrayData> shared_dictionary_;
  Buffer<int32_t> chunk_indices_{context_.pool};    // Indexed by shared index.
  Buffer<uint32_t> mapped_indices_{context_.pool};  // The shared indices that occur in this chunk.
  std::optional<Encoding::type> encoding_;
  std::optional<std::string> min_value_;
  std::string max_value_;
};

}  // namespace

std::unique_ptr<ColumnEncoder> MakeTextEncoder(const arrow::Field& field, EncoderContext& context) {
  return IsTextType(field.type()) ? std::make_unique<TextEncoder>(field, context) : nullptr;
}

}  // namespace hivize
