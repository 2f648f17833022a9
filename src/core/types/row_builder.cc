#include "core/types/row_builder.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>

#include <cassert>

#include "core/base/error.h"

namespace hivize {

RowBuilder::RowBuilder(std::shared_ptr<arrow::Schema> schema,
                       std::function<void(const arrow::RecordBatch&)> sink)
    : schema_(std::move(schema)), sink_(std::move(sink)) {
  for (const auto& field : schema_->fields()) {
    const bool is_number = field->type()->id() == arrow::Type::INT64;
    columns_.push_back(UnwrapResult(arrow::MakeBuilder(is_number ? arrow::int64() : arrow::utf8())));
  }
}

RowBuilder::~RowBuilder() = default;

RowBuilder& RowBuilder::AppendNumber(std::optional<int64_t> value) {
  CheckStatus(static_cast<arrow::Int64Builder&>(*columns_[column_index_]).AppendOrNull(value));
  return AdvanceColumn();
}

RowBuilder& RowBuilder::AppendText(std::optional<std::string_view> value) {
  CheckStatus(static_cast<arrow::StringBuilder&>(*columns_[column_index_]).AppendOrNull(value));
  return AdvanceColumn();
}

RowBuilder& RowBuilder::AdvanceColumn() {
  constexpr int64_t kBatchRowCount = 8192;
  column_index_ = (column_index_ + 1) % columns_.size();
  if (column_index_ == 0 && columns_[0]->length() == kBatchRowCount) Flush();
  return *this;
}

void RowBuilder::Flush() {
  assert(column_index_ == 0);
  arrow::ArrayVector arrays;
  for (size_t i = 0; i < columns_.size(); ++i) {
    arrays.push_back(
        UnwrapResult(arrow::compute::Cast(*UnwrapResult(columns_[i]->Finish()), schema_->field(i)->type())));
  }
  sink_(*arrow::RecordBatch::Make(schema_, arrays[0]->length(), arrays));
}

}  // namespace hivize
