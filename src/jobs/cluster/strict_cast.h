#pragma once

#include <deque>
#include <string>
#include <vector>

#include "core/source/source.h"
#include "core/types/type_coercion.h"
#include "jobs/cluster/table.h"

namespace hivize {

// Thrown for a value that the target type cannot represent.
class CastError : public Error {
 public:
  CastError(const std::string& message, int64_t row_index) : Error(message), row_index(row_index) {}
  int64_t row_index;
};

// Casts `column` to the type of `spec`. Text may stay dictionary-encoded. Throws CastError for the first
// value that would be lost or changed.
ArrayPtr StrictCast(const ArrayPtr& column, const ColumnSpec& spec, arrow::MemoryPool& pool);

// Renames and strictly casts the columns of `rows` according to `specs`.
class CastSource final : public ForwardingSource {
 public:
  // `source_indices` selects the column of `rows` for each of `specs`. By default they correspond in order.
  CastSource(Source& rows, std::vector<int> source_indices, std::vector<ColumnSpec> specs);
  CastSource(Source& rows, const std::vector<ColumnSpec>& specs);

  SchemaPtr schema() const override { return schema_; }
  void Rewind() override;
  std::optional<Split> NextSplit(MemoryBudget& memory) override;

  // Throws the first cast error, if any, with its row number. Call it after reading has failed: a split
  // cannot compute row numbers while earlier splits are still being read.
  void ThrowFirstCastError() const;

 private:
  struct SplitProgress {
    size_t origin_index;
    int64_t valid_row_count = 0;
    std::string error_message;
  };

  std::shared_ptr<arrow::RecordBatch> CastBatch(const arrow::RecordBatch& batch,
                                                arrow::MemoryPool& pool) const;

  SchemaPtr input_schema_;
  std::vector<int> source_indices_;
  std::vector<ColumnSpec> specs_;
  SchemaPtr schema_;
  std::vector<std::string> origins_;
  std::deque<SplitProgress> split_progress_;  // One for each split.
};

// Returns a batch with the field names of `schema` and the types of `columns`, which may be dictionaries.
std::shared_ptr<arrow::RecordBatch> MakeBatch(const arrow::Schema& schema, int64_t row_count,
                                              arrow::ArrayVector columns);

}  // namespace hivize
