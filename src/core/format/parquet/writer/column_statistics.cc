#include "core/format/parquet/writer/column_statistics.h"

#include <parquet/statistics.h>

#include "core/base/bytes.h"
#include "core/format/parquet/writer/encoded_row_group.h"

namespace hivize {
namespace {

template <class PhysicalType>
bool IsBoundLessAs(const parquet::ColumnDescriptor& column, const std::string& a, const std::string& b) {
  using Value = PhysicalType::c_type;
  const auto decode = [](const std::string& bound) {
    if constexpr (std::is_same_v<Value, parquet::ByteArray>) {
      return Value(bound);
    } else if constexpr (std::is_same_v<Value, parquet::FixedLenByteArray>) {
      return Value(AsBytes(bound));
    } else {
      return LoadUnaligned<Value>(AsBytes(bound));
    }
  };
  return parquet::MakeComparator<PhysicalType>(&column)->Compare(decode(a), decode(b));
}

// Compares two PLAIN-encoded values in the sort order of `column`, which must be defined.
bool IsBoundLess(const parquet::ColumnDescriptor& column, const std::string& a, const std::string& b) {
  switch (column.physical_type()) {
    case parquet::Type::BOOLEAN:
      return IsBoundLessAs<parquet::BooleanType>(column, a, b);
    case parquet::Type::INT32:
      return IsBoundLessAs<parquet::Int32Type>(column, a, b);
    case parquet::Type::INT64:
      return IsBoundLessAs<parquet::Int64Type>(column, a, b);
    case parquet::Type::FLOAT:
      return IsBoundLessAs<parquet::FloatType>(column, a, b);
    case parquet::Type::DOUBLE:
      return IsBoundLessAs<parquet::DoubleType>(column, a, b);
    case parquet::Type::FIXED_LEN_BYTE_ARRAY:
      return IsBoundLessAs<parquet::FLBAType>(column, a, b);
    default:
      return IsBoundLessAs<parquet::ByteArrayType>(column, a, b);
  }
}

}  // namespace

void ColumnStatistics::AddChunk(const parquet::ColumnDescriptor& column, const EncodedColumnChunk& chunk) {
  const parquet::EncodedStatistics& added = chunk.statistics;
  const bool was_all_null = null_count == value_count;
  value_count += chunk.value_count;
  null_count =
      null_count && added.has_null_count ? std::optional(*null_count + added.null_count) : std::nullopt;
  if (added.has_null_count && added.null_count == chunk.value_count) return;
  if (!added.has_min || !added.has_max || column.sort_order() == parquet::SortOrder::UNKNOWN) {
    bounds.reset();
  } else if (was_all_null) {
    bounds = {added.min(), added.max()};
  } else if (bounds) {
    if (IsBoundLess(column, added.min(), bounds->min)) bounds->min = added.min();
    if (IsBoundLess(column, bounds->max, added.max())) bounds->max = added.max();
  }
}

}  // namespace hivize
