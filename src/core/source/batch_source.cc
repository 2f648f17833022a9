#include "core/source/batch_source.h"

#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include "core/base/string_util.h"
#include "core/base/system_limits.h"
#include "core/types/type_coercion.h"

namespace hivize {
namespace {

constexpr int64_t kTableBatchRowCount = 8192;

class BatchSource final : public Source {
 public:
  BatchSource(std::string origin, SchemaPtr schema, std::function<NextBatch()> start)
      : origin_(std::move(origin)), schema_(std::move(schema)), start_(std::move(start)) {}

  SchemaPtr schema() const override { return schema_; }
  int64_t input_bytes() const override { return 0; }

  void Rewind() override {
    next_ = nullptr;
    next_ = start_();
  }

  std::optional<Split> NextSplit(MemoryBudget& /*memory*/) override {
    const std::shared_ptr<arrow::RecordBatch> batch = next_ ? next_() : nullptr;
    if (batch) return Split{.origin = origin_, .read = [batch](const BatchSink& sink) { sink(*batch); }};
    next_ = nullptr;
    return std::nullopt;
  }

 private:
  std::string origin_;
  SchemaPtr schema_;
  std::function<NextBatch()> start_;
  NextBatch next_;
};

ArrayPtr ConformToStorageType(const arrow::RecordBatch& batch, const arrow::Field& field,
                              const arrow::Schema& schema) {
  const int index = FindMatchingColumn(*batch.schema(), field.name(), schema);
  if (index < 0) return UnwrapResult(arrow::MakeArrayOfNull(field.type(), batch.num_rows()));
  const ArrayPtr column = CoerceColumn(batch.column(index), field.type(), *arrow::default_memory_pool());
  if (!column)
    Fail("column {} has values that {} cannot hold", QuoteValue(field.name()), field.type()->ToString());
  return column->type()->Equals(field.type()) ? column
                                              : UnwrapResult(arrow::compute::Cast(*column, field.type()));
}

}  // namespace

std::unique_ptr<Source> OpenBatchSource(std::string origin, SchemaPtr schema,
                                        std::function<NextBatch()> start) {
  return std::make_unique<BatchSource>(std::move(origin), std::move(schema), std::move(start));
}

std::unique_ptr<Source> OpenTableSource(std::string origin, std::shared_ptr<arrow::Table> table) {
  SchemaPtr schema = table->schema();
  return OpenBatchSource(std::move(origin), std::move(schema), [table = std::move(table)] {
    const auto reader = std::make_shared<arrow::TableBatchReader>(table);
    reader->set_chunksize(kTableBatchRowCount);
    return [reader] { return UnwrapResult(reader->Next()); };
  });
}

void ReadInOrder(Source& source, const BatchSink& sink) {
  const SchemaPtr declared = source.schema();
  arrow::FieldVector fields;
  for (const auto& field : declared->fields()) {
    fields.push_back(arrow::field(field->name(), GetStorageType(field->type())));
  }
  const SchemaPtr storage_schema = arrow::schema(fields);
  MemoryBudget memory(GetSystemMemoryLimit() / 2);
  source.Rewind();
  while (const std::optional<Split> split = source.NextSplit(memory)) {
    split->read([&](const arrow::RecordBatch& batch) {
      ThrowIfCancelled();
      // A query's result may repeat a name.
      if (batch.schema()->Equals(*storage_schema)) return sink(batch);
      arrow::ArrayVector columns;
      RunWithErrorContext(split->origin, [&] {
        for (const auto& field : fields)
          columns.push_back(ConformToStorageType(batch, *field, *storage_schema));
      });
      sink(*arrow::RecordBatch::Make(storage_schema, batch.num_rows(), std::move(columns)));
    });
  }
}

bool HasRows(Source& source) {
  struct RowFound {};
  try {
    ReadInOrder(source, [](const arrow::RecordBatch& batch) {
      if (batch.num_rows() > 0) throw RowFound();
    });
  } catch (const RowFound&) {
    return true;
  }
  return false;
}

}  // namespace hivize
