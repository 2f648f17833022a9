#pragma once

#include "jobs/cluster/remote/session.h"
#include "jobs/cluster/write_plan.h"

namespace hivize {

// A check for invalid values in one column.
struct ValueCheck {
  std::string error_condition;  // HiveQL, as is `text_expression`.
  std::string text_expression;
  std::string message;
};

// Runs hive.write on a remote cluster.
class RemoteTableWriter {
 public:
  // Throws if `write` is incompatible with the `source` columns or with the existing table.
  RemoteTableWriter(RemoteSession& session, const TableWrite& write, const std::vector<Column>& source,
                    bool is_typed);

  // Both return the number of rows. The first overload validates and casts them on this machine.
  int64_t WriteRows(Source& source);
  int64_t WriteRows(RemoteRelation rows);

 private:
  struct Projection {
    std::vector<std::string> expressions;  // One for each of `columns_`.
    std::vector<ValueCheck> checks;
  };

  Projection BuildProjection(const RemoteRelation& rows) const;

  RemoteSession& session_;
  const TableWrite& write_;
  WritePlan plan_;
  bool inherits_metadata_ = false;
  bool overwrites_in_place_ = false;    // If false, a new table replaces the target.
  std::optional<char> text_delimiter_;  // Set if the target is a text table that is overwritten in place.
  std::vector<Column> columns_;         // With the partition columns last.
  std::vector<ColumnSpec> specs_;
};

}  // namespace hivize
