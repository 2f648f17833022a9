#pragma once

#include <string>
#include <vector>

#include "core/io/file.h"
#include "jobs/cluster/remote/hdfs.h"
#include "jobs/cluster/strict_cast.h"

// Transfers rows to and from a remote cluster as Parquet, which needs no escaping and preserves nested
// values. Timestamps are transferred as text, because the cluster would shift them by its time zone.
namespace hivize {

// Returns the type in which a column of `type` is transferred.
std::string GetTransferType(const std::string& type);

// Writes the rows of `source` to `file`, as the columns c0, c1 and so on. Throws if a value cannot be cast.
void WriteTransferFile(CastSource& source, const File& file);

// Downloads the files in `directory`, which store `columns` in their transfer types, into `sink`.
void FetchTransferFiles(const Gateway& gateway, const std::string& directory,
                        const std::vector<Column>& columns, const RowSink& sink);

}  // namespace hivize
