#pragma once

#include "core/io/file.h"
#include "jobs/cluster/cluster.h"

namespace hivize {

// Throws if `size_bytes` exceeds the read limit of `access`.
void CheckReadLimit(int64_t size_bytes, const ClusterAccess& access);

// Returns a sink that forwards to `sink`, and throws once the in-memory size of the rows exceeds the read
// limit or on cancellation. `access` must outlive the result.
RowSink ApplyReadLimit(const RowSink& sink, const ClusterAccess& access);

// Passes the schema and the rows of `source` to `sink`. Throws on cancellation.
void ReadIntoSink(Source& source, const RowSink& sink);

// Writes the header and the rows of `feed` to the empty `file` as TSV, and returns the number of rows.
int64_t WriteTsvRows(const RowFeed& feed, const File& file);

}  // namespace hivize
