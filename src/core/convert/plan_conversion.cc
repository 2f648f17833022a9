#include "core/convert/plan_conversion.h"

#include <arrow/type.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "core/base/string_util.h"
#include "core/convert/dataset_column.h"
#include "core/dataset/layout/partition_name.h"
#include "core/format/parquet/stored_types.h"
#include "core/format/parquet/writer/writer_config.h"
#include "core/sort/normalized_key.h"
#include "core/types/variant_column.h"

namespace hivize {
namespace {

std::string FormatKeyNames(const std::vector<PartitionKeyField>& keys) {
  if (keys.empty()) return "nothing";
  return fmt::to_string(fmt::join(keys | std::views::transform(&PartitionKeyField::name), ", "));
}

// Whether values of `input_field` can be values of `dataset_type`. Each value is checked when it is read.
bool MayConformToType(const arrow::Field& input_field, const TypePtr& dataset_type) {
  return IsAllNull(input_field) ||
         (dataset_type->id() != arrow::Type::NA && UnifyTypes(input_field.type(), dataset_type) != nullptr);
}

void AdoptDatasetKeys(ConversionPlan& plan, const ConvertRequest& request, const DatasetMetadata& dataset) {
  const auto has_same_name = [](const PartitionKeyField& a, const PartitionKeyField& b) {
    return EqualsIgnoringCase(a.name, b.name);
  };
  if (!std::ranges::equal(plan.footer.keys, dataset.footer.keys, has_same_name)) {
    Fail(
        "{} is partitioned by {}, but the request partitions by {}; use the dataset's keys, or replace it "
        "with [[drop]]",
        request.hive.string(), FormatKeyNames(dataset.footer.keys), FormatKeyNames(plan.footer.keys));
  }
  for (size_t i = 0; i < plan.key_rules.size(); ++i) {
    PartitionKeyRule& rule = plan.key_rules[i];
    const PartitionKeyField& dataset_key = dataset.footer.keys[i];
    rule.key.name = dataset_key.name;
    if (!dataset_key.type) continue;
    const bool is_compatible =
        rule.kind == PartitionKeyRule::Kind::kConstant
            ? ParseKeyValue(rule.argument, dataset_key.type) != nullptr
        : rule.kind == PartitionKeyRule::Kind::kColumn
            ? MayConformToType(*plan.input_schema->GetFieldByName(rule.argument), dataset_key.type)
            : MayConformToType(arrow::Field(rule.key.name, rule.key.type), dataset_key.type);
    if (is_compatible || IsTextType(dataset_key.type)) {
      rule.key.type = dataset_key.type;
    } else if (!request.allow_schema_change) {
      Fail(
          "partition key {} is {} in {}, but {} in the input; cast it with [[schema]], or use "
          "[[allow_schema_change]]",
          QuoteValue(dataset_key.name), dataset_key.type->ToString(), dataset.file.string(),
          rule.key.type->ToString());
    }
  }
}

// Sets the file schema to the dataset's columns and, with `allow_schema_change`, the input's other columns.
void AdoptDatasetColumns(ConversionPlan& plan, const DatasetMetadata& dataset) {
  arrow::FieldVector fields;
  std::vector<std::string> input_names;
  for (const auto& field : dataset.schema->fields()) {
    const int index = FindColumn(*plan.file_schema, field->name());
    const FieldPtr input_field = index >= 0 ? plan.file_schema->field(index) : nullptr;
    input_names.push_back((input_field ? input_field : field)->name());
    fields.push_back(ResolveDatasetColumn(field, input_field, plan.options.request, dataset.file));
  }
  for (const auto& field : plan.file_schema->fields()) {
    if (std::ranges::contains(input_names, field->name())) continue;
    if (!plan.options.request.allow_schema_change) {
      Fail("the input has a column {} that {} lacks. {}", QuoteValue(field->name()), dataset.file.string(),
           FormatSchemaAdvice());
    }
    fields.push_back(field->WithNullable(true));
    input_names.push_back(field->name());
  }
  plan.file_schema = arrow::schema(fields, plan.file_schema->metadata());
  plan.input_names = std::move(input_names);
}

void AdoptDatasetLabels(ConversionPlan& plan, const DatasetMetadata& dataset) {
  for (const auto& [name, value] : dataset.footer.labels) {
    if (const auto [label, is_new] = plan.footer.labels.emplace(name, value); label->second != value) {
      Fail("the dataset was written with the {} {}, not {}; write to another dataset", name,
           QuoteValue(value), QuoteValue(label->second));
    }
  }
}

std::vector<SortColumn> BindSortColumns(const ConversionPlan& plan,
                                        const std::vector<SortColumn>& requested) {
  std::vector<SortColumn> bound;
  for (const SortColumn& column : requested) {
    const int index = FindColumn(*plan.file_schema, column.name);
    // A partition key is constant within a partition, so sorting by it has no effect.
    const auto is_this_key = [&](const PartitionKeyRule& rule) {
      return EqualsIgnoringCase(rule.key.name, column.name);
    };
    if (index < 0 && std::ranges::any_of(plan.key_rules, is_this_key)) continue;
    const auto field = index >= 0 ? plan.file_schema->field(index)
                                  : RequireColumn(*plan.input_schema, column.name, "sort by");
    if (IsOpaqueInt96(*field)) {
      Fail("cannot sort by {}: one of its INT96 timestamps has overflowed", QuoteValue(field->name()));
    }
    if (!IsSortable(field->type())) {
      Fail("cannot sort by {}, which is {}; only flat columns can be sorted", QuoteValue(field->name()),
           field->type()->ToString());
    }
    if (!std::ranges::contains(bound, field->name(), &SortColumn::name)) {
      bound.push_back({field->name(), column.descending});
    }
  }
  return bound;
}

std::vector<PartitionKeyField> GetRuleKeys(const std::vector<PartitionKeyRule>& rules) {
  return rules | std::views::transform(&PartitionKeyRule::key) | std::ranges::to<std::vector>();
}

}  // namespace

int ConversionPlan::CountParquetColumns() const {
  return WriterConfig(file_schema, footer, {}).descriptor->num_columns();
}

ConversionPlan PlanConversion(const ConversionOptions& options, const SchemaPtr& input,
                              const std::optional<DatasetMetadata>& dataset) {
  const ConvertRequest& request = options.request;
  ConversionPlan plan{.options = options, .input_schema = input, .key_rules = ParseKeyRules(request)};
  for (PartitionKeyRule& rule : plan.key_rules) BindKeyRule(rule, *input);

  arrow::FieldVector fields = input->fields();
  std::erase_if(fields, [&](const auto& field) {
    return std::ranges::any_of(plan.key_rules, [&](const PartitionKeyRule& rule) {
      return rule.kind == PartitionKeyRule::Kind::kColumn && rule.argument == field->name();
    });
  });
  const bool extends_dataset = dataset && !request.drop;
  // Later inputs have other shredding layouts, and pyarrow reads every file with the layout of the first.
  if (!extends_dataset) std::ranges::transform(fields, fields.begin(), UnshredVariantTypes);
  plan.file_schema = arrow::schema(fields, input->metadata());
  plan.input_names = plan.file_schema->field_names();
  plan.footer = {.keys = GetRuleKeys(plan.key_rules), .labels = options.labels};

  if (extends_dataset) {
    AdoptDatasetKeys(plan, request, *dataset);
    plan.footer.keys = GetRuleKeys(plan.key_rules);
    if (dataset->schema) AdoptDatasetColumns(plan, *dataset);
    AdoptDatasetLabels(plan, *dataset);
  }
  if (plan.file_schema->num_fields() == 0) {
    Fail("every column is a partition key, so the data files would have no columns");
  }
  const bool keeps_order = extends_dataset && request.sort_by.empty() &&
                           (request.if_exists == IfExists::kMerge || request.if_exists == IfExists::kReplace);
  plan.footer.sort_by = BindSortColumns(plan, keeps_order ? dataset->footer.sort_by : request.sort_by);
  return plan;
}

bool IsPlanCompatible(const ConversionPlan& plan, const DatasetMetadata& dataset) {
  ConversionOptions options = plan.options;
  options.labels = plan.footer.labels;
  const ConversionPlan current_plan = PlanConversion(options, plan.input_schema, dataset);
  return SerializeHivizeMetadata(current_plan.footer) == SerializeHivizeMetadata(plan.footer) &&
         DescribeSchemaDifference(*current_plan.file_schema, *plan.file_schema).empty();
}

}  // namespace hivize
