#include "core/format/parquet/footer_layout.h"

#include <parquet/exception.h>

#include <algorithm>

#include "core/base/memory_budget.h"
#include "core/format/parquet/encodings.h"

namespace hivize {
namespace {

// The type codes of Thrift's compact protocol.
enum class ThriftType : uint8_t {
  kStop,
  kTrue,
  kFalse,
  kByte,
  kInt16,
  kInt32,
  kInt64,
  kDouble,
  kBinary,
  kList,
  kSet,
  kMap,
  kStruct,
  kUuid
};

// In a list header this size means that the real size follows as a varint.
constexpr int64_t kLongListMarker = 15;

[[noreturn]] void FailAsMalformedFooter() { throw parquet::ParquetException("malformed footer"); }

// Steps over Thrift values without building them.
class ThriftScanner {
 public:
  struct ListHeader {
    ThriftType element_type;
    uint64_t size;
  };

  ThriftScanner(int64_t size, const FooterByteSource& read) : size_(size), read_(read) {}

  int64_t offset() const { return offset_; }

  // Calls `visit(field_id, type)` at the value of each field of a struct. `visit` must consume the value.
  template <class Visitor>
  void VisitFields(Visitor visit) {
    int64_t field_id = 0;
    for (uint8_t header = ReadByte(); header != 0; header = ReadByte()) {
      // Parquet has no negative field ids, so undoing the zigzag encoding is a shift.
      field_id = header >> 4 != 0 ? field_id + (header >> 4) : static_cast<uint16_t>(ReadVarint()) >> 1;
      visit(field_id, ThriftType(header & 15));
    }
  }

  ListHeader ReadListHeader() {
    const uint8_t header = ReadByte();
    return {ThriftType(header & 15), header >> 4 == kLongListMarker ? ReadVarint() : header >> 4};
  }

  // A boolean field has its value in the field header, but a boolean element takes a byte.
  void SkipField(ThriftType type, int depth = 0) {
    if (type != ThriftType::kTrue && type != ThriftType::kFalse) SkipElement(type, depth);
  }

  void SkipElement(ThriftType type, int depth = 0) {
    constexpr int kMaxDepth = 64;
    if (depth > kMaxDepth) FailAsMalformedFooter();
    switch (type) {
      using enum ThriftType;
      case kTrue:
      case kFalse:
      case kByte:
        return SkipBytes(1);
      case kInt16:
      case kInt32:
      case kInt64:
        ReadVarint();
        return;
      case kDouble:
        return SkipBytes(8);
      case kUuid:
        return SkipBytes(16);
      case kBinary:
        return SkipBytes(ReadVarint());
      case kList:
      case kSet:
        for (ListHeader list = ReadListHeader(); list.size > 0; --list.size) {
          SkipElement(list.element_type, depth + 1);
        }
        return;
      case kStruct:
        return VisitFields([&](int64_t, ThriftType field_type) { SkipField(field_type, depth + 1); });
      default:  // Parquet's footer has no maps.
        FailAsMalformedFooter();
    }
  }

 private:
  uint8_t ReadByte() {
    if (offset_ >= buffer_begin_ + std::ssize(buffer_)) [[unlikely]] {
      if (offset_ >= size_) FailAsMalformedFooter();
      buffer_.resize(std::min(size_ - offset_, 64 * kKiB));
      buffer_begin_ = offset_;
      read_(offset_, buffer_);
    }
    return buffer_[offset_++ - buffer_begin_];
  }

  uint64_t ReadVarint() {
    return DecodeVarint([&] { return ReadByte(); });
  }

  void SkipBytes(uint64_t count) {
    if (count > static_cast<uint64_t>(size_ - offset_)) FailAsMalformedFooter();
    offset_ += static_cast<int64_t>(count);
  }

  int64_t size_;
  const FooterByteSource& read_;
  int64_t offset_ = 0;
  int64_t buffer_begin_ = 0;
  std::vector<uint8_t> buffer_;
};

}  // namespace

FooterLayout ScanFooterLayout(int64_t size, const FooterByteSource& read) {
  constexpr int64_t kRowCountFieldId = 3;
  constexpr int64_t kRowGroupsFieldId = 4;
  FooterLayout layout;
  ThriftScanner scanner(size, read);
  scanner.VisitFields([&](int64_t field_id, ThriftType type) {
    const int64_t begin = scanner.offset();
    if (field_id == kRowGroupsFieldId && type == ThriftType::kList) {
      layout.list_begin = begin;
      const ThriftScanner::ListHeader list = scanner.ReadListHeader();
      layout.row_group_offsets = {scanner.offset()};
      for (uint64_t i = 0; i < list.size; ++i) {
        scanner.SkipElement(ThriftType::kStruct);
        layout.row_group_offsets.push_back(scanner.offset());
      }
      return;
    }
    scanner.SkipField(type);
    if (field_id == kRowCountFieldId) {
      layout.row_count_begin = begin;
      layout.row_count_end = scanner.offset();
    }
  });
  if (layout.row_group_offsets.empty()) FailAsMalformedFooter();
  return layout;
}

void AppendRowGroupListHeader(int64_t row_group_count, Bytes& out) {
  out.PushBack(std::min(row_group_count, kLongListMarker) << 4 | std::to_underlying(ThriftType::kStruct));
  if (row_group_count >= kLongListMarker) EncodeVarint(row_group_count, out);
}

}  // namespace hivize
