#pragma once

#include <expected>
#include <functional>
#include <memory>
#include <optional>
#include <variant>

#include "core/convert/dataset.h"
#include "core/format/parquet/writer/writer_config.h"
#include "core/source/source.h"

// Declares `name` as the value of a std::expected, or returns its error from the enclosing function.
#define HIVIZE_ASSIGN_OR_RETURN(name, ...)                                          \
  auto name##_or_error = (__VA_ARGS__);                                             \
  if (!name##_or_error) return std::unexpected(std::move(name##_or_error).error()); \
  auto& name = *name##_or_error

namespace hivize {

// The expected outcomes of the phases, after which a conversion may succeed with a new plan.
using RetryReason = std::variant<InferredSchemaMismatch, DictionaryIndexOverflow, CommitConflict>;
using AttemptResult = std::expected<ConvertResult, RetryReason>;

// What one attempt of a conversion plans for and reads.
struct AttemptInput {
  Source& source;
  SchemaPtr schema;  // The source's, with wider dictionary indices after a DictionaryIndexOverflow.
  const std::optional<DatasetMetadata>& metadata;
};

using SourceOpener = std::function<std::unique_ptr<Source>(const std::optional<DatasetMetadata>&)>;

// Opens the source for the metadata of `dataset`, and calls `attempt` until it succeeds. Returns its result
// with the source's notes, or an empty result if the source has no columns. Before each retry:
//
//   InferredSchemaMismatch    Infers the schema from all rows, within the limits of `options`.
//   DictionaryIndexOverflow   Widens the indices of all dictionary columns to int32.
//   CommitConflict            Reads the metadata again, and reopens the source.
//
// Throws the reason if its remedy has not helped. A memory shortage is handled within each phase.
ConvertResult RunWithRetries(const Dataset& dataset, const WriteOptions& options,
                             const SourceOpener& open_source,
                             const std::function<AttemptResult(const AttemptInput&)>& attempt);

// Returns the value of `result`, or throws its reason. For callers that cannot change their plan.
ConvertResult GetResultOrThrow(AttemptResult result);

}  // namespace hivize
