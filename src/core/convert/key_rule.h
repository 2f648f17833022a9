#pragma once

#include <string>
#include <vector>

#include "core/format/parquet/hivize_metadata.h"
#include "core/types/field_annotations.h"
#include "hivize/convert.h"

namespace hivize {

// Describes how the values of a partition key are computed.
struct PartitionKeyRule {
  enum class Kind { kColumn, kYear, kMonth, kDate, kConstant };

  PartitionKeyField key;
  Kind kind = Kind::kColumn;
  std::string argument;  // The source column's name, or the constant value.
};

// Parses `request.partition_by` and `request.constants`. The key types stay unset until BindKeyRule.
std::vector<PartitionKeyRule> ParseKeyRules(const ConvertRequest& request);

// Resolves the source column of `rule` in `input`, and sets the key's type.
void BindKeyRule(PartitionKeyRule& rule, const arrow::Schema& input);

// Returns the year, month or date of each value of `times`, in the time zone of `times`.
ArrayPtr DeriveFromTime(PartitionKeyRule::Kind kind, const ArrayPtr& times, arrow::MemoryPool& pool);

// Returns the field `name` of `input`, ignoring case. Throws "no column NAME to PURPOSE" if there is none.
FieldPtr RequireColumn(const arrow::Schema& input, const std::string& name, std::string_view purpose);

}  // namespace hivize
