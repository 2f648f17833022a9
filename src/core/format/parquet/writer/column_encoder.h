#pragma once

#include <arrow/type.h>

#include <memory>

#include "core/format/parquet/writer/page_writer.h"

namespace hivize {

// The page writer and the scratch buffers for one page, which the column encoders of one thread share.
struct EncoderContext {
  const WriterConfig& config;
  arrow::MemoryPool& pool;
  PageWriter page_writer{config, pool};
  Buffer<uint32_t> indices{pool};
  Buffer<uint32_t> suffix_sizes{pool};
  Buffer<uint64_t> words{pool};
  Buffer<std::string_view> strings{pool};
};

// Encodes one flat column into successive column chunks, one page at a time. Each chunk starts with
// dictionary encoding, and falls back to another encoding when the cardinality is too high.
class ColumnEncoder {
 public:
  ColumnEncoder(const arrow::Field& field, EncoderContext& context)
      : context_(context), is_optional_(field.nullable()), chunk_(context.pool) {}
  virtual ~ColumnEncoder() = default;

  // Encodes `column` as one data page. Requires: offset 0, and its storage type or a text dictionary.
  void AddPage(const arrow::ArrayData& column);
  int64_t buffered_bytes() const { return chunk_.size_bytes() + GetDictionaryBytes(); }
  EncodedColumnChunk FinishChunk();

 protected:
  // Collects the non-NULL values of `column`.
  virtual void LoadPage(const arrow::ArrayData& column) = 0;
  // Inserts the loaded values into the dictionary and stores their indices in `indices`. Returns false if the
  // dictionary has become too large.
  virtual bool AssignDictionaryIndices(Buffer<uint32_t>& indices) = 0;
  virtual parquet::Encoding::type EncodeWithoutDictionary(Bytes& out) = 0;
  virtual int32_t GetDictionaryEntryCount() const = 0;
  virtual int64_t GetDictionaryBytes() const = 0;
  virtual void EncodeDictionary(Bytes& out) const = 0;
  // Sets the min and max in `statistics`, if the chunk has any, and resets the state for the next chunk.
  virtual void FinishStatistics(parquet::EncodedStatistics& statistics) = 0;

  // Returns whether to abandon dictionary encoding, after `inserted_count` of the current page's
  // `page_value_count` values have been inserted.
  bool IsDictionaryTooLarge(int64_t inserted_count, int64_t page_value_count) const;

  EncoderContext& context_;

 private:
  bool is_optional_;
  EncodedColumnChunk chunk_;
  int64_t null_count_ = 0;
  int fast_page_count_ = 0;
  bool use_dictionary_ = true;
  bool has_dictionary_encoded_page_ = false;
};

// Each factory returns null if it does not support the type of `field`.
std::unique_ptr<ColumnEncoder> MakeNumberEncoder(const arrow::Field& field, EncoderContext& context);
std::unique_ptr<ColumnEncoder> MakeTextEncoder(const arrow::Field& field, EncoderContext& context);

}  // namespace hivize
