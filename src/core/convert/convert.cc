#include "hivize/convert.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <chrono>

#include "core/base/cancellation.h"
#include "core/base/string_util.h"
#include "core/convert/conversion.h"
#include "core/dataset/input/input_files.h"
#include "core/dataset/input/open_source.h"
#include "core/dataset/layout/directory_listing.h"
#include "core/format/csv/schema_file.h"
#include "core/format/parquet/reader/parquet_reader.h"
#include "core/types/type_coercion.h"

namespace hivize {
namespace {

std::string ComputeRequestId(const ConvertRequest& request, const InputFiles& inputs) {
  std::string text = fmt::format(
      "{} {} {} {} {} {} {} {} {}", request.partition_by, request.constants,
      fmt::underlying(request.if_exists), request.drop, request.allow_schema_change, request.encoding,
      fmt::underlying(request.write.compression), request.write.max_rows_per_file, request.write.plain_pages);
  for (const SortColumn& column : request.sort_by) {
    text += fmt::format(" {:?} {}", column.name, column.descending);
  }
  // Appended only if set, so that a journal of 0.1.0 still matches its request.
  if (request.no_header || !request.columns.empty() || request.delimiter != 0 ||
      !request.null_values.empty()) {
    text += fmt::format(" {} {} {:?} {}", request.no_header, request.columns, request.delimiter,
                        request.null_values);
  }
  if (!request.schema_file.empty()) text += ReadWholeFile(request.schema_file);
  const bool is_merge = request.if_exists == IfExists::kMerge;
  return fmt::format("{}{:016x}", is_merge ? Journal::kNotRepeatable : "",
                     ComputeStableHash(text, inputs.fingerprint()));
}

// Returns the footer labels of `inputs` if they are a dataset with the same partition keys as `request` and
// all files agree, so that a copy of a dataset keeps its labels.
Labels ReadCopiedDatasetLabels(const ConvertRequest& request, const InputFiles& inputs) {
  const std::vector<PartitionKeyRule> rules = ParseKeyRules(request);
  const auto has_same_name = [](const PartitionKeyRule& rule, const PartitionKeyField& key) {
    return rule.key.name == key.name;
  };
  Labels labels;
  for (const InputFile& file : inputs.files()) {
    ThrowIfCancelled();
    const bool is_in_partition = file.path.parent_path().filename().native().contains('=');
    if (!is_in_partition || !IsParquetFile(file.path)) continue;
    const std::optional<HivizeMetadata> footer = ParquetReader(file.path, file.name).hivize_metadata();
    if (!footer || footer->labels.empty()) continue;
    if (!std::ranges::equal(rules, footer->keys, has_same_name)) return {};
    if (!labels.empty() && labels != footer->labels) return {};
    labels = footer->labels;
  }
  return labels;
}

CsvOptions MakeCsvOptions(const ConversionOptions& conversion,
                          const std::optional<DatasetMetadata>& dataset) {
  const ConvertRequest& request = conversion.request;
  CsvOptions options{.encoding = request.encoding,
                     .declared = conversion.declared_columns,
                     .no_header = request.no_header,
                     .columns = request.columns,
                     .delimiter = request.delimiter,
                     .null_values = request.null_values};
  ValidateCsvOptions(options);
  if (dataset && dataset->schema) {
    arrow::FieldVector fields;
    for (const auto& field : dataset->schema->fields()) {
      fields.push_back(field->WithType(GetStorageType(field->type())));
    }
    for (const PartitionKeyField& key : dataset->footer.keys) {
      if (key.type && dataset->schema->GetFieldIndex(key.name) < 0) {
        fields.push_back(arrow::field(key.name, key.type));
      }
    }
    options.preferred = arrow::schema(fields);
  }
  for (const PartitionKeyRule& rule : ParseKeyRules(request)) {
    if (rule.kind != PartitionKeyRule::Kind::kConstant) options.expected_columns.push_back(rule.argument);
  }
  for (const SortColumn& column : request.sort_by) options.expected_columns.push_back(column.name);
  return options;
}

// Rejects a schema file that declares none of the columns, as when the input's first row is not a header.
void CheckDeclaredColumns(const std::vector<ColumnSpec>& declared, const arrow::Schema& input) {
  const auto is_in_input = [&](const ColumnSpec& spec) { return FindColumn(input, spec.name) >= 0; };
  if (declared.empty() || input.num_fields() == 0 || std::ranges::any_of(declared, is_in_input)) return;
  Fail(
      "[[schema]] declares none of the input's columns, which are {}; if a text file has no header, add "
      "[[no_header]] and name its columns with [[columns]]",
      FormatNameList(input.field_names()));
}

// One attempt of a conversion: plan, sort, begin, write and commit.
AttemptResult RunConversionPhases(const ConversionOptions& options, const AttemptInput& input,
                                  Dataset& dataset, const fs::path& spill_directory) {
  const bool is_dry_run = options.request.dry_run;
  const ConversionPlan plan = PlanConversion(options, input.schema, input.metadata);
  WorkerBudgets workers(options.request.write, plan.CountParquetColumns());
  const SortOptions sort{.spill_directory = spill_directory,
                         .filter = dataset.PrepareWrite(plan),
                         .mode = is_dry_run ? SortOptions::Mode::kValidate : SortOptions::Mode::kSort};
  HIVIZE_ASSIGN_OR_RETURN(runs, SortIntoRuns(plan, input.source, workers, sort));
  if (is_dry_run) return dataset.PreviewWrite(runs.partitions());
  HIVIZE_ASSIGN_OR_RETURN(transaction, dataset.BeginTransaction(plan, runs.partitions()));
  HIVIZE_ASSIGN_OR_RETURN(files, WritePartitions(plan, runs, *transaction, workers));
  return transaction->Commit(files).transform([&] { return SummarizeConversion(runs, *transaction, files); });
}

}  // namespace

ConvertResult Convert(const ConvertRequest& request) try {
  const CancellationScope cancellation(request.stop_token);
  const auto start = std::chrono::steady_clock::now();
  if (request.hive.empty()) Fail<UsageError>("no destination dataset (HIVE) is given");
  if (request.drop && request.if_exists != IfExists::kError) {
    Fail<UsageError>("[[drop]] replaces the whole dataset, so it cannot be combined with [[if_exists]]");
  }
  ParseKeyRules(request);
  CheckOutsideDataset(FormatMessage("[[spill_dir]]"), request.write.spill_dir, request.hive);
  ConversionOptions options{.request = request};
  options.request.write = ResolveResourceLimits(request.write);
  if (!request.schema_file.empty()) options.declared_columns = ReadSchemaFile(request.schema_file);

  const auto staging_directory = request.dry_run ? nullptr : std::make_unique<StagingDirectory>(request.hive);
  Dataset dataset(request.hive, staging_directory.get());
  const fs::path spill_directory = PrepareSpillDirectory(request.write, staging_directory.get());
  const InputFiles inputs(request.sources, ResolveRealPath(request.hive), spill_directory);
  options.request_id = ComputeRequestId(request, inputs);
  options.labels = ReadCopiedDatasetLabels(request, inputs);
  const auto open_source = [&](const std::optional<DatasetMetadata>& metadata) {
    auto source = OpenSource(inputs.files(), MakeCsvOptions(options, request.drop ? std::nullopt : metadata));
    CheckDeclaredColumns(options.declared_columns, *source->schema());
    return source;
  };

  ConvertResult result =
      RunWithRetries(dataset, options.request.write, open_source, [&](const AttemptInput& input) {
        return RunConversionPhases(options, input, dataset, spill_directory);
      });
  result.notes.append_range(inputs.FormatNotes());
  result.memory = options.request.write.memory;
  result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return result;
} catch (...) {
  RethrowAsError();
}

}  // namespace hivize
