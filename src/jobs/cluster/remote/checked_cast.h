#pragma once

#include <string>
#include <string_view>

#include "jobs/cluster/table.h"

// Builds HiveQL for strict casts on a remote cluster, whose CAST silently rounds, truncates or returns NULL.
namespace hivize {

struct CheckedCast {
  std::string value;
  std::string error_condition;  // True for rows where the cast loses information. Empty if it never does.
};

// Builds the cast of `source`, whose name is an expression, to `type`. `format` is the date or number format
// from a schema file, and applies to text.
CheckedCast BuildCheckedCast(const Column& source, const std::string& type, const std::string& format,
                             bool is_spark);

// Builds an expression that formats `source` as ToText does.
std::string BuildTextExpression(const Column& source, bool is_spark);

// Returns the closest type to `type`, from a query or PlanWrite, that a remote table can store.
std::string ToStorableType(std::string_view type);

}  // namespace hivize
