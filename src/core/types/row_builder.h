#pragma once

#include <arrow/type_fwd.h>

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace hivize {

// Collects values in row-major order, and passes them to `sink` in record batches.
class RowBuilder {
 public:
  RowBuilder(std::shared_ptr<arrow::Schema> schema, std::function<void(const arrow::RecordBatch&)> sink);
  ~RowBuilder();

  // Appends the next column's value: a number for int64, and for any other type text that casts to it.
  RowBuilder& AppendNumber(std::optional<int64_t> value);
  RowBuilder& AppendText(std::optional<std::string_view> value);

  // Passes the buffered rows to the sink. Requires: no row is partly appended.
  void Flush();

 private:
  RowBuilder& AdvanceColumn();

  std::shared_ptr<arrow::Schema> schema_;
  std::function<void(const arrow::RecordBatch&)> sink_;
  std::vector<std::unique_ptr<arrow::ArrayBuilder>> columns_;
  size_t column_index_ = 0;
};

}  // namespace hivize
