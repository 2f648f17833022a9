#include "inventory/convert/parquet_scan.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>

#include "core/base/string_util.h"
#include "core/dataset/input/open_source.h"
#include "core/dataset/layout/partition_name.h"
#include "core/types/text_column.h"
#include "inventory/model/tld.h"

namespace hivize {
namespace {

// Reads the text column `name`, matched in any letter case. NULLs and a missing column read as empty.
class OptionalTextColumn {
 public:
  OptionalTextColumn(const arrow::RecordBatch& batch, const std::string& name, MemoryBudget& memory) {
    const int index = FindColumn(*batch.schema(), name);
    if (index < 0 || !IsTextType(batch.column(index)->type())) return;
    array_ = CoerceColumn(batch.column(index), batch.column(index)->type(), memory);
    text_.emplace(*array_->data());
  }

  std::string_view operator[](int64_t row) const {
    return text_ && array_->IsValid(row) ? (*text_)[row] : "";
  }

 private:
  ArrayPtr array_;
  std::optional<TextColumn> text_;
};

// Widens the dictionary indices of `input`, as a batch plan must, so that a local run creates the same types.
// A column that has the same type in `dataset_schema` keeps it, since allow_schema_change would unify two
// index types to a plain string.
SchemaPtr ChooseIndexTypes(const arrow::Schema& input, const arrow::Schema* dataset_schema) {
  arrow::FieldVector fields = WidenDictionaryIndices(input)->fields();
  for (int i = 0; dataset_schema != nullptr && i < input.num_fields(); ++i) {
    const FieldPtr& field = input.field(i);
    const int index = FindColumn(*dataset_schema, field->name());
    if (index >= 0 && dataset_schema->field(index)->type()->Equals(field->type())) fields[i] = field;
  }
  return arrow::schema(std::move(fields), input.metadata());
}

class ParquetScanSource final : public ForwardingSource {
 public:
  ParquetScanSource(const Scan& scan, const arrow::Schema* dataset_schema, bool only_tld)
      : ForwardingSource(OpenSource(scan.files, {})), scan_(scan) {
    schema_ = ChooseIndexTypes(*inner_.schema(), dataset_schema);
    RequireColumn(*schema_, "path", "sort an inventory by");
    derives_tld_ = FindColumn(*schema_, "tld") < 0;
    if (derives_tld_) {
      schema_ = UnwrapResult(schema_->AddField(schema_->num_fields(), arrow::field("tld", arrow::utf8())));
    }
    if (const int acq = FindColumn(*schema_, "acq"); acq >= 0)
      schema_ = UnwrapResult(schema_->RemoveField(acq));
    if (only_tld) {
      inner_.SetProjection(derives_tld_ ? std::vector<std::string>{"path", "mode", "misc"}
                                        : std::vector<std::string>{"tld"});
    }
  }

  SchemaPtr schema() const override { return schema_; }

  std::optional<Split> NextSplit(MemoryBudget& memory) override {
    std::optional<Split> split = inner_.NextSplit(memory);
    if (!split) return split;
    split->Intercept([this, &memory, origin = split->origin](const auto& batch, const BatchSink& sink) {
      ValidateAcqColumn(batch, origin, memory);
      if (!derives_tld_ && FindColumn(*batch.schema(), "tld") < 0) {
        Fail("{} has no tld column, but other input files have one", origin);
      }
      if (!derives_tld_) return sink(batch);
      sink(*UnwrapResult(batch.AddColumn(batch.num_columns(), "tld", DeriveTlds(batch, origin, memory))));
    });
    return split;
  }

 private:
  ArrayPtr DeriveTlds(const arrow::RecordBatch& batch, const std::string& origin,
                      MemoryBudget& memory) const {
    const OptionalTextColumn paths(batch, "path", memory);
    const OptionalTextColumn modes(batch, "mode", memory);
    const OptionalTextColumn misc(batch, "misc", memory);
    TldBuilder tlds(scan_.root, memory);
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      if (paths[row].empty() || !tlds.Append(paths[row], IsDirectory(modes[row], misc[row]))) {
        Fail("{}: the path {} is outside [[root]] {}", origin, QuoteValue(paths[row]), scan_.root);
      }
    }
    return tlds.Finish();
  }

  void ValidateAcqColumn(const arrow::RecordBatch& batch, const std::string& origin,
                         MemoryBudget& memory) const {
    const int index = FindColumn(*batch.schema(), "acq");
    if (index < 0) return;
    const ArrayPtr dates = CoerceColumn(batch.column(index), arrow::date32(), memory);
    if (!dates ||
        !dates->Equals(RepeatValue(*ParseKeyValue(scan_.acq, arrow::date32()), batch.num_rows(), memory))) {
      Fail("{} has an acq column with values other than {}; use `hivize convert` to partition by that column",
           origin, scan_.acq);
    }
  }

  Scan scan_;
  SchemaPtr schema_;
  bool derives_tld_;
};

}  // namespace

std::unique_ptr<Source> OpenParquetScan(const Scan& scan, const arrow::Schema* dataset_schema,
                                        bool only_tld) {
  return std::make_unique<ParquetScanSource>(scan, dataset_schema, only_tld);
}

std::vector<std::string> SampleParquetPaths(const std::vector<InputFile>& files) {
  constexpr size_t kMaxSampledFiles = 8;
  std::vector<std::string> paths;
  MemoryBudget memory(kMinMemoryBytes / 2);
  for (size_t i = 0; i < files.size(); i += files.size() / kMaxSampledFiles + 1) {
    const auto source = OpenSource({files[i]}, {});
    source->SetProjection({"path"});
    source->Rewind();
    const std::optional<Split> split = source->NextSplit(memory);
    if (!split) continue;
    split->read([&](const arrow::RecordBatch& batch) {
      const OptionalTextColumn column(batch, "path", memory);
      for (int64_t row = 0; row < batch.num_rows(); row += batch.num_rows() / 64 + 1) {
        paths.emplace_back(column[row]);
      }
    });
  }
  return paths;
}

}  // namespace hivize
