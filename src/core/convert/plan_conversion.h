#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/convert/key_rule.h"
#include "core/dataset/layout/existing_dataset.h"

namespace hivize {

using Labels = std::map<std::string, std::string>;

// The parameters of a conversion.
struct ConversionOptions {
  ConvertRequest request;  // With the defaults of `write` resolved.
  // Identifies a rerun of an interrupted conversion. Depends on the input and on the output's options.
  std::string request_id;
  std::vector<ColumnSpec> declared_columns;
  Labels labels;
};

// Describes the output of a conversion. It depends on schemas only, not on rows.
struct ConversionPlan {
  // Returns the number of Parquet leaf columns of `file_schema`. Throws if Parquet cannot represent a type.
  int CountParquetColumns() const;

  ConversionOptions options;
  SchemaPtr input_schema;
  std::vector<PartitionKeyRule> key_rules;
  SchemaPtr file_schema;                 // The columns of the data files.
  std::vector<std::string> input_names;  // For each column of `file_schema`, its name in the input.
  HivizeMetadata footer;
};

// Phase 1 of a conversion. Plans the conversion of rows with the schema `input`. `dataset` describes the
// existing data, if any. Throws if the input is incompatible with it.
ConversionPlan PlanConversion(const ConversionOptions& options, const SchemaPtr& input,
                              const std::optional<DatasetMetadata>& dataset);

// Returns whether the files of `plan` can be added to `dataset`, which may have changed since planning.
bool IsPlanCompatible(const ConversionPlan& plan, const DatasetMetadata& dataset);

}  // namespace hivize
