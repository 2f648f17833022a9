#include "core/format/parquet/legacy_calendar.h"

#include <arrow/array/data.h>
#include <arrow/buffer.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>

#include <algorithm>
#include <array>
#include <span>

#include "core/base/error.h"
#include "core/base/string_util.h"
#include "core/format/parquet/spark_metadata.h"
#include "core/format/parquet/stored_types.h"

namespace hivize {
namespace {

namespace chrono = std::chrono;

constexpr int64_t kFirstGregorianDay = -141'427;           // 1582-10-15
constexpr int64_t kFirstUnchangedSecond = -2'208'988'800;  // 1900-01-01 00:00 UTC
constexpr int64_t kSecondsPerDay = 86'400;

int64_t DivideRoundingDown(int64_t dividend, int64_t divisor) {
  return dividend / divisor - (dividend % divisor < 0 ? 1 : 0);
}

// Returns the Gregorian day with the year, month and day that `day` has in the hybrid calendar. A February 29
// that only the Julian calendar has becomes March 1.
int64_t RebaseDay(int64_t day) {
  if (day >= kFirstGregorianDay) return day;
  // In years that start on March 1, the calendars differ by the leap days that the Gregorian one has omitted.
  constexpr int64_t kJulianMarchOfYearZero = -719'470;
  constexpr int64_t kDaysPerJulianCentury = 36'525;
  const int64_t century = DivideRoundingDown(day - kJulianMarchOfYearZero, kDaysPerJulianCentury);
  return day + 2 - century + DivideRoundingDown(century, 4);
}

// Applies `rebase` to the non-NULL values below `threshold`. Copies `data` only if there are any.
template <class Value>
std::shared_ptr<arrow::ArrayData> RebaseValues(const std::shared_ptr<arrow::ArrayData>& data,
                                               int64_t threshold, arrow::MemoryPool& pool,
                                               const auto& rebase) {
  const std::span<const Value> values(data->GetValues<Value>(1), data->length);
  if (values.empty() || std::ranges::min(values) >= threshold) return data;
  const auto rebased = data->Copy();
  rebased->buffers[1] =
      UnwrapResult(data->buffers[1]->CopySlice(0, (data->offset + data->length) * sizeof(Value), &pool));
  Value* const output = rebased->GetMutableValues<Value>(1);
  for (int64_t i = 0; i < data->length; ++i) {
    if (values[i] < threshold && data->IsValid(i)) output[i] = static_cast<Value>(rebase(values[i]));
  }
  return rebased;
}

}  // namespace

std::optional<LegacyCalendar> LegacyCalendar::Detect(const MetadataPtr& entries) {
  const std::string version = GetMetadataValue(entries, kSparkVersionKey);
  LegacyCalendar calendar;
  if (!version.empty()) {
    // Spark compares versions as strings too.
    calendar.has_legacy_int64_timestamps_ = version < "3.0.0" || entries->Contains(kDateTimeKey);
    calendar.has_legacy_int96_ = version < kSparkGregorianVersion || entries->Contains(kInt96Key);
  }
  calendar.has_legacy_dates_ =
      calendar.has_legacy_int64_timestamps_ || GetMetadataValue(entries, kHiveProlepticKey) == "false";
  if (!calendar.has_legacy_dates_ && !calendar.has_legacy_int96_) return std::nullopt;
  calendar.zone_name_ = entries->Contains(kTimeZoneKey) ? GetMetadataValue(entries, kTimeZoneKey) : "UTC";
  calendar.zone_ = TimeZone::Find(calendar.zone_name_);
  if (calendar.zone_) {
    // Java's legacy calendar applies a zone's modern standard offset before 1900, in Spark that of 2020.
    const auto get_offset = [&](chrono::month month) {
      return calendar.zone_->GetOffset(chrono::sys_days(chrono::year(2020) / month / 15));
    };
    calendar.standard_offset_ = std::min(get_offset(chrono::January), get_offset(chrono::July));
  }
  return calendar;
}

int64_t LegacyCalendar::RebaseTimestamp(int64_t value, int64_t units_per_second) const {
  if (!zone_)
    Fail("cannot rebase a timestamp from Spark's legacy calendar: unknown time zone {}",
         QuoteValue(zone_name_));
  const int64_t utc_second = DivideRoundingDown(value, units_per_second);
  const int64_t legacy_local_second = utc_second + standard_offset_.count();
  const int64_t day = DivideRoundingDown(legacy_local_second, kSecondsPerDay);
  const int64_t local_second = legacy_local_second + (RebaseDay(day) - day) * kSecondsPerDay;
  // No zone has a transition before 1800, and the database does not cover all years.
  const chrono::local_seconds lookup_time = std::max<chrono::local_seconds>(
      chrono::local_seconds(chrono::seconds(local_second)), chrono::local_days(chrono::year(1700) / 1 / 1));
  const int64_t shift = local_second - zone_->GetOffset(lookup_time).count() - utc_second;
  int64_t rebased = 0;
  if (__builtin_add_overflow(value, shift * units_per_second, &rebased)) {
    Fail("cannot rebase the timestamp {} from Spark's legacy calendar: it is out of range", value);
  }
  return rebased;
}

std::shared_ptr<arrow::ArrayData> LegacyCalendar::RebaseArray(const std::shared_ptr<arrow::ArrayData>& data,
                                                              const parquet::SchemaDescriptor& schema,
                                                              int& column_index,
                                                              arrow::MemoryPool& pool) const {
  if (!data->child_data.empty()) {
    const auto rebased = data->Copy();
    for (auto& child : rebased->child_data) child = RebaseArray(child, schema, column_index, pool);
    return rebased;
  }
  const parquet::ColumnDescriptor& column = *schema.Column(column_index++);
  if (data->type->id() == arrow::Type::DATE32 && has_legacy_dates_) {
    return RebaseValues<int32_t>(data, kFirstGregorianDay, pool, RebaseDay);
  }
  if (data->type->id() != arrow::Type::TIMESTAMP) return data;
  const auto& type = static_cast<const arrow::TimestampType&>(*data->type);
  // Spark does not rebase TIMESTAMP_NTZ.
  const bool is_legacy = column.physical_type() == parquet::Type::INT96
                             ? has_legacy_int96_
                             : has_legacy_int64_timestamps_ && !type.timezone().empty();
  if (!is_legacy) return data;
  constexpr std::array<int64_t, 4> kUnitsPerSecond = {1, 1'000, 1'000'000, 1'000'000'000};
  const int64_t units_per_second = kUnitsPerSecond.at(type.unit());
  return RebaseValues<int64_t>(data, kFirstUnchangedSecond * units_per_second, pool,
                               [&](int64_t value) { return RebaseTimestamp(value, units_per_second); });
}

std::shared_ptr<arrow::RecordBatch> LegacyCalendar::RebaseBatch(const arrow::RecordBatch& batch,
                                                                const parquet::SchemaDescriptor& schema,
                                                                arrow::MemoryPool& pool) const {
  arrow::ArrayDataVector columns = batch.column_data();
  int column_index = 0;
  for (int i = 0; i < batch.num_columns(); ++i) {
    const arrow::Field& field = *batch.schema()->field(i);
    if (has_legacy_int96_ && IsOpaqueInt96(field)) {
      Fail(
          "cannot rebase column {} from Spark's legacy calendar: one of its INT96 timestamps is out of range",
          QuoteValue(field.name()));
    }
    while (schema.GetColumnRoot(column_index)->name() != field.name()) ++column_index;
    columns[i] = RebaseArray(columns[i], schema, column_index, pool);
  }
  return arrow::RecordBatch::Make(batch.schema(), batch.num_rows(), std::move(columns));
}

}  // namespace hivize
