#pragma once

#include <set>
#include <string>
#include <vector>

#include "jobs/cluster/cluster.h"
#include "jobs/stage/job_context.h"

// Reads and buffers the rows that a stage transfers through this process.
namespace hivize {

// Notes for the user about how the source was read.
using NoteSet = std::set<std::string>;

// Opens text or Parquet files, or directories of them. The column names in `write` help to detect the header.
LocalRows OpenFileRows(const fs::path& path, const TableWrite& write, const JobContext& job, NoteSet& notes);

LocalRows OpenTabRows(const std::string& origin, const TabTable& tab, NoteSet& notes);

// Wraps `rows` so that opening them adds to `notes` their own notes and the `schema` columns that they lack.
LocalRows AttachNotes(LocalRows rows, const std::vector<ColumnSpec>& schema, NoteSet& notes);

// Copies the rows to an anonymous temporary file in `directory`, which lives as long as the result.
LocalRows SpoolRows(const RowFeed& feed, const std::string& origin, bool is_typed, const fs::path& directory);

// Returns the header and the rows as cells. Throws as soon as there are more than `max_cells`.
Grid CollectGrid(const RowFeed& feed, int64_t max_cells);

}  // namespace hivize
