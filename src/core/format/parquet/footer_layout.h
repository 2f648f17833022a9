#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "core/base/buffer.h"

namespace hivize {

// Byte offsets within a serialized Parquet footer, which is Thrift's FileMetaData in the compact protocol.
//
// A parsed footer takes nine times its serialized size, and Arrow parses and builds only whole footers. With
// these offsets a large footer is read or written a few row groups at a time.
struct FooterLayout {
  // The value of the field num_rows.
  int64_t row_count_begin = 0;
  int64_t row_count_end = 0;
  // The header of the list row_groups.
  int64_t list_begin = 0;
  // The start of each row group, followed by the end of the last one.
  std::vector<int64_t> row_group_offsets;
};

// Fills `out` with the footer's bytes from `offset` on.
using FooterByteSource = std::function<void(int64_t offset, std::span<uint8_t> out)>;

// Scans a footer of `size` bytes in constant memory. Throws parquet::ParquetException if it is malformed.
FooterLayout ScanFooterLayout(int64_t size, const FooterByteSource& read);

// Appends the header of a list of `row_group_count` row groups.
void AppendRowGroupListHeader(int64_t row_group_count, Bytes& out);

}  // namespace hivize
