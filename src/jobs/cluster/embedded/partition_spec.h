#pragma once

#include <memory>
#include <string>
#include <vector>

#include "hiveql/syntax/lexer.h"
#include "jobs/cluster/embedded/table_reader.h"

namespace hivize {

// The parenthesized list after PARTITION, such as (day = '2020-01-31', shop) or (day < '2020-01-01').
class PartitionSpec {
 public:
  struct Term {
    size_t key_index;                      // Index into the table's partition columns.
    std::string comparison;                // =, <>, <, <=, > or >=, or empty if no value is given.
    std::shared_ptr<arrow::Scalar> value;  // Has the column's type.
    std::string sort_key;                  // The normalized key of `value`.
  };

  PartitionSpec(hiveql::TokenCursor& cursor, const StoredTable& table);

  const std::vector<Term>& terms() const { return terms_; }
  // Throws if a term has no value.
  bool Matches(const TablePartition& partition) const;

 private:
  std::vector<ColumnSpec> keys_;
  std::vector<Term> terms_;
};

}  // namespace hivize
