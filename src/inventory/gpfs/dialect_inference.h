#pragma once

#include <span>
#include <string>
#include <vector>

#include "inventory/gpfs/log_entry_parser.h"
#include "inventory/gpfs/log_file.h"

// Infers the dialect of a log. Ignores bad lines, which the conversion reports when it reads them.
namespace hivize {

// Infers the dialect from the start of each of `files`, and sets their `has_crlf` and `positions`. The fields
// start with `initial_fields`. Appends the sampled paths to `paths`, unless it is null. Throws for the record
// format, and for positional values without names.
LogDialect InferDialectFromSample(std::span<LogFile> files, const LogOptions& options,
                                  ShowFields initial_fields, std::vector<std::string>* paths = nullptr);

// Completes `dialect` from every line of `files`, within `thread_count` and `memory_limit_bytes`.
void InferDialectFromAllLines(std::span<const LogFile> files, int thread_count, int64_t memory_limit_bytes,
                              LogDialect& dialect);

}  // namespace hivize
