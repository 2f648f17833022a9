#pragma once

#include <arrow/type_fwd.h>

#include <memory>
#include <string>

namespace hivize {

// The declaration of one column in a schema file.
struct ColumnSpec {
  std::string name;
  std::shared_ptr<arrow::DataType> type;
  std::string format;  // The number or time pattern of the values, or empty.
  int max_length = 0;  // In characters, for varchar(n) and char(n). 0 means no limit.
};

}  // namespace hivize
