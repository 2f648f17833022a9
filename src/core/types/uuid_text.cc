#include "core/types/uuid_text.h"

#include <arrow/array/array_binary.h>
#include <arrow/array/builder_binary.h>
#include <arrow/extension_type.h>

#include <array>
#include <cassert>

#include "core/base/error.h"

namespace hivize {

bool IsUuid(const arrow::DataType& type) {
  return type.id() == arrow::Type::EXTENSION &&
         static_cast<const arrow::ExtensionType&>(type).extension_name() == "arrow.uuid";
}

std::shared_ptr<arrow::Array> FormatUuids(const arrow::Array& uuids, arrow::MemoryPool& pool) {
  assert(uuids.type()->Equals(arrow::fixed_size_binary(16)));
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  constexpr std::array kByteOffsets = {0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34};
  std::string text(36, '-');
  arrow::StringBuilder builder(&pool);
  CheckStatus(builder.Reserve(uuids.length()));
  CheckStatus(builder.ReserveData(uuids.length() * std::ssize(text)));
  for (const auto uuid : static_cast<const arrow::FixedSizeBinaryArray&>(uuids)) {
    for (size_t i = 0; uuid && i < kByteOffsets.size(); ++i) {
      const auto byte = static_cast<uint8_t>((*uuid)[i]);
      text[kByteOffsets[i]] = kHexDigits[byte >> 4];
      text[kByteOffsets[i] + 1] = kHexDigits[byte & 15];
    }
    uuid ? builder.UnsafeAppend(text) : builder.UnsafeAppendNull();
  }
  return UnwrapResult(builder.Finish());
}

}  // namespace hivize
