#include "core/convert/retry_policy.h"

#include <arrow/type.h>

#include "core/sort/worker_budgets.h"

namespace hivize {

ConvertResult RunWithRetries(const Dataset& dataset, const WriteOptions& options,
                             const SourceOpener& open_source,
                             const std::function<AttemptResult(const AttemptInput&)>& attempt) {
  constexpr int kMaxAttemptCount = 4;
  std::optional<DatasetMetadata> metadata;
  std::unique_ptr<Source> source;
  bool widens_indices = false;
  for (int attempt_count = 1;; ++attempt_count) {
    if (!source) {
      metadata = dataset.ReadMetadata();
      source = open_source(metadata);
    }
    const SchemaPtr schema = source->schema();
    if (schema->num_fields() == 0) return {};
    AttemptResult result =
        attempt({*source, widens_indices ? WidenDictionaryIndices(*schema) : schema, metadata});
    if (result) {
      result->notes.append_range(source->notes());
      return *std::move(result);
    }
    if (std::holds_alternative<DictionaryIndexOverflow>(result.error())) {
      if (std::exchange(widens_indices, true)) return GetResultOrThrow(result);
    } else if (attempt_count >= kMaxAttemptCount) {
      return GetResultOrThrow(result);
    } else if (std::holds_alternative<InferredSchemaMismatch>(result.error())) {
      source->InferSchemaFromAllRows(options.threads, GetAvailableMemory(options));
    } else {
      source.reset();
    }
  }
}

ConvertResult GetResultOrThrow(AttemptResult result) {
  if (!result) std::visit([](const auto& reason) { throw reason; }, result.error());
  return *std::move(result);
}

}  // namespace hivize
