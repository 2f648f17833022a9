#include "jobs/cluster/strict_cast.h"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>

#include <cassert>
#include <ranges>

#include "core/base/string_util.h"
#include "core/format/csv/decimal_mark.h"
#include "core/types/text_parser.h"
#include "core/types/to_text.h"

namespace hivize {
namespace {

using arrow::Type;

// Hive's struct field names are case-insensitive. Requires: `type` is a storage type.
TypePtr LowercaseFieldNames(const TypePtr& type) {
  arrow::FieldVector fields;
  for (const auto& field : type->fields()) {
    fields.push_back(
        field->WithName(ToLowercase(field->name()))->WithType(LowercaseFieldNames(field->type())));
  }
  if (type->id() == Type::LIST) return arrow::list(fields[0]);
  if (type->id() == Type::MAP) return std::make_shared<arrow::MapType>(fields[0]);
  return type->id() == Type::STRUCT ? arrow::struct_(fields) : type;
}

ArrayPtr ToStorageArray(const ArrayPtr& column) {
  const TypePtr storage = GetStorageType(column->type());
  return column->type()->Equals(storage) ? column : UnwrapResult(arrow::compute::Cast(*column, storage));
}

ArrayPtr TryParseColumn(const arrow::Array& text, const ColumnSpec& spec, arrow::MemoryPool& pool) try {
  return ParseStringArray(text, spec, pool);
} catch (const MemoryLimitExceeded&) {
  throw;
} catch (const Error&) {
  return nullptr;
}

ArrayPtr TryCastColumn(const ArrayPtr& column, const ColumnSpec& spec, arrow::MemoryPool& pool) {
  const TypePtr from = GetStorageType(column->type());
  const Type::type to = spec.type->id();
  if (column->null_count() == column->length() || (from->Equals(spec.type) && spec.max_length == 0)) {
    return CoerceColumn(column, spec.type, pool);
  }
  if (arrow::is_nested(to)) {
    if (from->id() != to) return nullptr;
    return CoerceColumn(UnwrapResult(ToStorageArray(column)->View(LowercaseFieldNames(from))), spec.type,
                        pool);
  }
  // Arrow would interpret a number as a count of days or microseconds.
  const bool same_kind = arrow::is_temporal(from->id()) == arrow::is_temporal(to) &&
                         IsTextType(from) == IsTextType(spec.type) && !arrow::is_nested(from->id());
  // 0.1 has different values as a double, a float and a decimal, so these casts go through its text.
  const bool casts_via_text = (arrow::is_decimal(from->id()) && arrow::is_floating(to)) ||
                              (arrow::is_floating(from->id()) && arrow::is_decimal(to));
  if (same_kind && !casts_via_text) {
    ArrayPtr coerced = CoerceColumn(column, spec.type, pool);
    if (coerced && spec.max_length > 0) return TryParseColumn(*ToStorageArray(coerced), spec, pool);
    if (coerced || !arrow::is_floating(to)) return coerced;
  }
  return TryParseColumn(
      *ToText(column), IsTextType(from) ? spec : ColumnSpec{spec.name, spec.type, "", spec.max_length}, pool);
}

// Returns `spec` with the decimal mark detected in `column`, if the column comes from delimited text.
ColumnSpec ResolveDecimalMark(const arrow::Array& column, char delimiter, const ColumnSpec& spec) {
  if (delimiter == 0 || column.type_id() != Type::STRING) return spec;
  std::vector<std::string_view> cells;
  for (const auto cell : static_cast<const arrow::StringArray&>(column)) cells.push_back(cell.value_or(""));
  if (const auto ambiguous = FindAmbiguousNumber(cells, delimiter, spec))
    throw CastError(ambiguous->message, ambiguous->row);
  return InferDecimalComma(cells, delimiter, spec);
}

}  // namespace

ArrayPtr StrictCast(const ArrayPtr& column, const ColumnSpec& spec, arrow::MemoryPool& pool) {
  if (ArrayPtr cast = TryCastColumn(column, spec, pool)) return cast;
  int64_t row = 0;
  for (int64_t end = column->length(); end - row > 1;) {
    const int64_t middle = (row + end) / 2;
    (TryCastColumn(column->Slice(row, middle - row), spec, pool) ? row : end) = middle;
  }
  const bool accepts_format =
      IsTextType(GetStorageType(column->type())) && !IsTextType(spec.type) && spec.type->id() != Type::BOOL;
  throw CastError(
      fmt::format("{} in column {} does not fit the type {}{}; correct it, or give the column another type{}",
                  QuoteValue(ToText(column->Slice(row, 1))->GetView(0)), QuoteValue(spec.name),
                  FormatColumnType(spec), spec.format.empty() ? "" : " with the format " + spec.format,
                  accepts_format ? " or a format in the schema" : ""),
      row);
}

std::shared_ptr<arrow::RecordBatch> MakeBatch(const arrow::Schema& schema, int64_t row_count,
                                              arrow::ArrayVector columns) {
  arrow::FieldVector fields;
  for (const ArrayPtr& column : columns)
    fields.push_back(schema.field(fields.size())->WithType(column->type()));
  return arrow::RecordBatch::Make(arrow::schema(std::move(fields)), row_count, std::move(columns));
}

CastSource::CastSource(Source& rows, std::vector<int> source_indices, std::vector<ColumnSpec> specs)
    : ForwardingSource(&rows),
      input_schema_(rows.schema()),
      source_indices_(std::move(source_indices)),
      specs_(std::move(specs)),
      schema_(ToArrowSchema(specs_)) {
  assert(source_indices_.size() == specs_.size());
}

CastSource::CastSource(Source& rows, const std::vector<ColumnSpec>& specs)
    : CastSource(rows, {std::from_range, std::views::iota(0, static_cast<int>(specs.size()))}, specs) {}

void CastSource::Rewind() {
  origins_.clear();
  split_progress_.clear();
  inner_.Rewind();
}

std::optional<Split> CastSource::NextSplit(MemoryBudget& memory) {
  std::optional<Split> split = inner_.NextSplit(memory);
  if (!split) return split;
  if (origins_.empty() || origins_.back() != split->origin) origins_.push_back(split->origin);
  SplitProgress& progress = split_progress_.emplace_back(origins_.size() - 1);
  split->Intercept([this, &memory, &progress](const auto& batch, const BatchSink& sink) {
    try {
      sink(*CastBatch(batch, memory));
      progress.valid_row_count += batch.num_rows();
    } catch (const CastError& error) {
      progress.valid_row_count += error.row_index;
      progress.error_message = error.what();
      throw;
    }
  });
  return split;
}

std::shared_ptr<arrow::RecordBatch> CastSource::CastBatch(const arrow::RecordBatch& batch,
                                                          arrow::MemoryPool& pool) const {
  arrow::ArrayVector columns;
  for (size_t i = 0; i < specs_.size(); ++i) {
    const int index =
        FindMatchingColumn(*batch.schema(), input_schema_->field(source_indices_[i])->name(), *input_schema_);
    const ArrayPtr column =
        index >= 0 ? batch.column(index) : std::make_shared<arrow::NullArray>(batch.num_rows());
    const char delimiter = index >= 0 ? GetAnnotatedDelimiter(*batch.schema()->field(index)) : '\0';
    columns.push_back(StrictCast(column, ResolveDecimalMark(*column, delimiter, specs_[i]), pool));
  }
  return MakeBatch(*schema_, batch.num_rows(), std::move(columns));
}

void CastSource::ThrowFirstCastError() const {
  std::vector<int64_t> row_counts(origins_.size());
  for (const SplitProgress& progress : split_progress_) {
    row_counts[progress.origin_index] += progress.valid_row_count;
    if (progress.error_message.empty()) continue;
    Fail("{}, data row {}: {}", origins_[progress.origin_index], row_counts[progress.origin_index] + 1,
         progress.error_message);
  }
}

}  // namespace hivize
