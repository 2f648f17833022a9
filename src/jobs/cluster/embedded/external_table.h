#pragma once

#include <vector>

#include "jobs/cluster/embedded/table_reader.h"

// Tables over datasets that other programs write and may change at any time.
namespace hivize {

// Returns the definition of a table over the dataset at `location`. Infers from the files whatever `declared`
// omits, and throws if `declared` contradicts them.
TableDefinition DefineExternalTable(const Warehouse& warehouse, const fs::path& location,
                                    TableDefinition declared);

// Completes an interrupted commit at `location`, except in a Runner. Throws unless `location` is then a
// readable, consistent dataset.
void PrepareExternalLocation(const Warehouse& warehouse, const fs::path& location);

// Returns whether all files of `partitions` have every column of `table`, with the same stored types. Throws
// if casting a file to the types of `table` would change values. Opens only one of the files that are
// unchanged since `table.uniform_until_ns`.
bool HasUniformFileSchema(const TableDefinition& table, const std::vector<TablePartition>& partitions);

}  // namespace hivize
