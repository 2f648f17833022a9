#pragma once

#include <arrow/type_fwd.h>
#include <parquet/schema.h>

#include <memory>
#include <optional>
#include <string>

#include "core/types/field_annotations.h"
#include "core/types/time_zone.h"

namespace hivize {

// Spark 2, and later versions in LEGACY mode, count days in the Julian calendar before 1582-10-15 and ignore
// local mean time before 1900. This class rebases such values to Parquet's proleptic Gregorian calendar, so
// that they keep the date and local time that Spark shows. Its const methods are thread-safe.
class LegacyCalendar {
 public:
  static constexpr const char* kDateTimeKey = "org.apache.spark.legacyDateTime";
  static constexpr const char* kInt96Key = "org.apache.spark.legacyINT96";
  static constexpr const char* kTimeZoneKey = "org.apache.spark.timeZone";

  // Hive sets this entry to "false" if its dates, but not its timestamps, are in the same calendar.
  static constexpr const char* kHiveProlepticKey = "writer.date.proleptic";

  // Returns the calendar that the footer entries `entries` declare, or nullopt for the Gregorian one.
  static std::optional<LegacyCalendar> Detect(const MetadataPtr& entries);

  // Returns `batch`, whose columns are among those of `schema`, with its dates and timestamps rebased at any
  // depth. Throws if a value cannot be rebased.
  std::shared_ptr<arrow::RecordBatch> RebaseBatch(const arrow::RecordBatch& batch,
                                                  const parquet::SchemaDescriptor& schema,
                                                  arrow::MemoryPool& pool) const;

 private:
  // `column_index` is the index in `schema` of the first leaf of `data`, and is advanced past its last one.
  std::shared_ptr<arrow::ArrayData> RebaseArray(const std::shared_ptr<arrow::ArrayData>& data,
                                                const parquet::SchemaDescriptor& schema, int& column_index,
                                                arrow::MemoryPool& pool) const;
  int64_t RebaseTimestamp(int64_t value, int64_t units_per_second) const;

  bool has_legacy_dates_ = false;
  bool has_legacy_int64_timestamps_ = false;
  bool has_legacy_int96_ = false;
  std::string zone_name_;
  std::optional<TimeZone> zone_;  // Empty if `zone_name_` is unknown.
  std::chrono::seconds standard_offset_{0};
};

}  // namespace hivize
