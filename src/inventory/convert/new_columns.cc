#include "inventory/convert/new_columns.h"

#include <arrow/type.h>

#include "core/base/string_util.h"

namespace hivize {
namespace {

// A log can gain fields while it is read, so each call to schema() checks the columns again.
class KnownColumnsSource final : public ForwardingSource {
 public:
  KnownColumnsSource(std::unique_ptr<Source> source, DatasetMetadata metadata, bool drops_new_columns)
      : ForwardingSource(std::move(source)),
        metadata_(std::move(metadata)),
        drops_new_columns_(drops_new_columns) {}

  SchemaPtr schema() const override {
    const SchemaPtr input_schema = inner_.schema();
    arrow::FieldVector known_fields;
    std::vector<std::string> new_names;
    for (const auto& field : input_schema->fields()) {
      if (EqualsIgnoringCase(field->name(), "tld") || FindColumn(*metadata_.schema, field->name()) >= 0) {
        known_fields.push_back(field);
      } else {
        new_names.push_back(QuoteValue(field->name()));
      }
    }
    if (new_names.empty() || drops_new_columns_) return arrow::schema(known_fields, input_schema->metadata());
    Fail(
        "the scan has columns that {} lacks: {}. Omit them with [[drop_new_columns]], or write them with "
        "[[allow_schema_change]], after which Polars cannot read the dataset as a whole",
        metadata_.file.string(), FormatNameList(new_names));
  }

 private:
  DatasetMetadata metadata_;
  bool drops_new_columns_;
};

}  // namespace

std::unique_ptr<Source> CheckNewColumns(std::unique_ptr<Source> source, const Scan& scan,
                                        const std::optional<DatasetMetadata>& metadata) {
  if (!metadata || !metadata->schema || (scan.allow_schema_change && !scan.drop_new_columns)) return source;
  // The engine reports a more specific error for a dataset with other partition keys.
  if (metadata->footer.keys.size() != 2 || !EqualsIgnoringCase(metadata->footer.keys[0].name, "tld"))
    return source;
  return std::make_unique<KnownColumnsSource>(std::move(source), *metadata, scan.drop_new_columns);
}

}  // namespace hivize
