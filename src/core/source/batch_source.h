#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/source/source.h"

namespace hivize {

// Returns the next batch, or null at the end.
using NextBatch = std::function<std::shared_ptr<arrow::RecordBatch>()>;

// Adapts a stream of batches to a Source. Each Rewind calls `start` for a new stream. `origin` names the
// source in messages.
std::unique_ptr<Source> OpenBatchSource(std::string origin, std::shared_ptr<arrow::Schema> schema,
                                        std::function<NextBatch()> start);

std::unique_ptr<Source> OpenTableSource(std::string origin, std::shared_ptr<arrow::Table> table);

// Reads `source` in order on the calling thread. Each batch has exactly the source's columns, with their
// storage types and no dictionaries. An inferred schema may change until InferSchemaFromAllRows is called.
void ReadInOrder(Source& source, const BatchSink& sink);

// Stops reading at the first row.
bool HasRows(Source& source);

}  // namespace hivize
