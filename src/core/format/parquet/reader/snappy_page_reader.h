#pragma once

#include <parquet/column_reader.h>

#include <memory>

namespace hivize {

// Returns a reader that decompresses the pages of `compressed_pages`, which must not decompress them itself.
//
// Arrow calls Snappy's RawUncompress, whose inner copy loops conda-forge builds as calls through the PLT.
// RawUncompressToIOVec has no such calls, and is 1.5 times as fast in that build.
std::unique_ptr<parquet::PageReader> MakeSnappyPageReader(
    std::unique_ptr<parquet::PageReader> compressed_pages, arrow::MemoryPool& pool);

}  // namespace hivize
