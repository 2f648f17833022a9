#include "jobs/cluster/embedded/partition_spec.h"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/scalar.h>

#include <algorithm>

#include "core/base/string_util.h"
#include "core/sort/normalized_key.h"
#include "jobs/cluster/strict_cast.h"

namespace hivize {
namespace {

using hiveql::TokenCursor;
using hiveql::TokenKind;

std::string AcceptComparison(TokenCursor& cursor) {
  if (cursor.Accept("==")) return "=";
  if (cursor.Accept("!=")) return "<>";
  for (const char* symbol : {"=", "<>", "<", "<=", ">", ">="}) {
    if (cursor.Accept(symbol)) return symbol;
  }
  return "";
}

std::string EncodeScalarSortKey(const arrow::Scalar& value) {
  const ArrayPtr column = UnwrapResult(arrow::MakeArrayFromScalar(value, 1));
  NormalizedKeys keys(*arrow::default_memory_pool());
  keys.Encode({KeyNormalizer(*column->data(), /*descending=*/false)}, 1);
  return std::string(keys[0]);
}

std::string ExpectPartitionConstant(TokenCursor& cursor) {
  if (cursor.Accept("null")) return std::string(kNullKeyValue);
  if (cursor.At("true") || cursor.At("false")) return cursor.Next().GetValue();
  if (cursor.Accept("date") || cursor.Accept("timestamp") || cursor.Peek().kind == TokenKind::kString) {
    return cursor.ExpectString();
  }
  const std::string sign = cursor.Accept("-") ? "-" : "";
  if (cursor.Peek().kind != TokenKind::kNumber) cursor.FailExpecting("a partition value");
  const std::string_view number = cursor.Next().text;
  return sign + std::string(number.substr(0, number.find_last_of("0123456789") + 1));
}

std::shared_ptr<arrow::Scalar> ParsePartitionConstant(const std::string& text, const ColumnSpec& key) {
  if (text == kNullKeyValue) return arrow::MakeNullScalar(key.type);
  if (text.empty()) Fail("the partition column {} cannot have an empty value", QuoteValue(key.name));
  const ArrayPtr cell = UnwrapResult(arrow::MakeArrayFromScalar(arrow::StringScalar(text), 1));
  return UnwrapResult(StrictCast(cell, key, *arrow::default_memory_pool())->GetScalar(0));
}

}  // namespace

PartitionSpec::PartitionSpec(TokenCursor& cursor, const StoredTable& table)
    : keys_(ToColumnSpecs(table.definition.schema.partition_columns)) {
  if (keys_.empty()) Fail("{} is not partitioned", FormatTableName(table.name));
  cursor.Expect("(");
  do {
    const std::string name = cursor.ExpectName();
    const auto key = std::ranges::find(keys_, name, &ColumnSpec::name);
    if (key == keys_.end()) {
      Fail("{} is not a partition column of {}; partition columns: {}", QuoteValue(name),
           FormatTableName(table.name), FormatNameList(ToArrowSchema(keys_)->field_names()));
    }
    Term& term = terms_.emplace_back(key - keys_.begin(), AcceptComparison(cursor));
    if (term.comparison.empty()) continue;
    term.value = ParsePartitionConstant(ExpectPartitionConstant(cursor), *key);
    if (term.value->is_valid) term.sort_key = EncodeScalarSortKey(*term.value);
  } while (cursor.Accept(","));
  cursor.Expect(")");
}

bool PartitionSpec::Matches(const TablePartition& partition) const {
  return std::ranges::all_of(terms_, [&](const Term& term) {
    const ColumnSpec& key = keys_[term.key_index];
    if (!term.value)
      Fail("the partition column {} needs a value in this PARTITION clause", QuoteValue(key.name));
    const auto value = GetPartitionValue(partition, term.key_index, key);
    if (!value->is_valid || !term.value->is_valid) {
      return term.comparison == (value->is_valid == term.value->is_valid ? "=" : "<>");
    }
    // An operator contains the character of each ordering that satisfies it.
    const int order = EncodeScalarSortKey(*value).compare(term.sort_key);
    return term.comparison.contains(order == 0 ? '=' : order < 0 ? '<' : '>');
  });
}

}  // namespace hivize
