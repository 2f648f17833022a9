#include "core/format/parquet/writer/column_encoder.h"

#include <arrow/array/data.h>

#include "core/base/memory_budget.h"
#include "core/format/parquet/encodings.h"

namespace hivize {

void ColumnEncoder::AddPage(const arrow::ArrayData& column) {
  assert(column.offset == 0 && column.length > 0);
  null_count_ += column.GetNullCount();
  LoadPage(column);
  Bytes& body = context_.page_writer.BeginDataPage(column, is_optional_);
  auto encoding = parquet::Encoding::RLE_DICTIONARY;
  use_dictionary_ = use_dictionary_ && AssignDictionaryIndices(context_.indices);
  if (use_dictionary_) {
    EncodeDictionaryIndices(context_.indices.span(), GetDictionaryEntryCount(), body);
    has_dictionary_encoded_page_ = true;
  } else {
    encoding = EncodeWithoutDictionary(body);
  }
  context_.page_writer.EndDataPage(column.length, encoding, chunk_, fast_page_count_);
}

bool ColumnEncoder::IsDictionaryTooLarge(int64_t inserted_count, int64_t page_value_count) const {
  constexpr int64_t kMinSampleSize = 512;
  const int64_t entry_count = GetDictionaryEntryCount();
  const int64_t previous_value_count = chunk_.value_count;
  const bool is_mostly_distinct = entry_count > inserted_count - inserted_count / 16;
  if (previous_value_count == 0 && inserted_count >= kMinSampleSize && is_mostly_distinct) return true;
  return entry_count > (previous_value_count + page_value_count) / 3 + 1 || GetDictionaryBytes() > kMiB;
}

EncodedColumnChunk ColumnEncoder::FinishChunk() {
  if (has_dictionary_encoded_page_) {
    EncodeDictionary(context_.page_writer.BeginDictionaryPage());
    context_.page_writer.EndDictionaryPage(GetDictionaryEntryCount(), chunk_);
  }
  FinishStatistics(chunk_.statistics);
  chunk_.statistics.set_null_count(std::exchange(null_count_, 0));
  if (chunk_.statistics.has_min) chunk_.statistics.is_min_value_exact = true;
  if (chunk_.statistics.has_max) chunk_.statistics.is_max_value_exact = true;
  chunk_.statistics.ApplyStatSizeLimits(parquet::DEFAULT_MAX_STATISTICS_SIZE);
  use_dictionary_ = true;
  has_dictionary_encoded_page_ = false;
  return std::exchange(chunk_, EncodedColumnChunk(context_.pool));
}

}  // namespace hivize
