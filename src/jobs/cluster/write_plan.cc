#include "jobs/cluster/write_plan.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "core/base/string_util.h"
#include "core/base/word_matching.h"

namespace hivize {
namespace {

constexpr std::string_view kDropAdvice = "or replace the table with drop:true";

std::string NormalizeColumnName(std::string_view name) { return ToLowercase(TrimWhitespace(name)); }

std::vector<std::string> GetNormalizedNames(const std::vector<Column>& columns) {
  return GetColumnNames(columns) | std::views::transform(NormalizeColumnName) |
         std::ranges::to<std::vector>();
}

// Returns the family of `type`. A cast within a family either preserves a value or fails.
std::string_view GetTypeFamily(std::string_view type) {
  const std::string_view base = type.substr(0, type.find_first_of("( "));
  if (base.ends_with("int") || base == "decimal" || base == "float" || base == "double") return "number";
  if (base == "varchar" || base == "char") return "string";
  return base == "timestamp" || base == "string" ? base : type;
}

// Returns whether two different lowercase column names are probably one name with a typo. This is stricter
// than FindClosestMatch, which would match `date` with `name`.
bool IsProbableTypo(std::string a, std::string b) {
  const auto erase_characters = [&](std::string_view characters) {
    for (std::string* name : {&a, &b}) std::erase_if(*name, [&](char c) { return characters.contains(c); });
  };
  erase_characters(" _-.");
  if (a == b) return true;
  const size_t length = std::max(a.size(), b.size());
  const size_t max_distance = length < 3 ? 0 : length < 8 ? 1 : 2;
  if (length - std::min(a.size(), b.size()) > max_distance || ComputeEditDistance(a, b) > max_distance)
    return false;
  // Numbered columns, such as sales_2024 and sales_2025, are distinct.
  erase_characters("0123456789");
  return a != b;
}

// Returns the first of `columns` whose normalized name is `name`, or null.
template <class ColumnType>
const ColumnType* FindByNormalizedName(const std::vector<ColumnType>& columns, const std::string& name) {
  const auto found = std::ranges::find(columns, name, [](auto& c) { return NormalizeColumnName(c.name); });
  return found != columns.end() ? &*found : nullptr;
}

class TableWritePlanner {
 public:
  TableWritePlanner(const TableWrite& write, const std::vector<Column>& source, bool is_typed)
      : write_(write), source_(source), is_typed_(is_typed), names_(GetNormalizedNames(source)) {
    for (const auto& [index, name] : std::views::enumerate(names_)) {
      if (name.empty()) Fail("column {} of the source has no name; give it a header", index + 1);
      if (const auto [first, is_new] = index_by_name_.emplace(name, index); !is_new) {
        Fail("columns {} and {} of the source are both named {}; rename one", first->second + 1, index + 1,
             QuoteValue(name));
      }
    }
    for (const std::string& key : write.partition_columns | std::views::transform(NormalizeColumnName)) {
      if (!index_by_name_.contains(key)) {
        Fail("no column {} to partition by; available columns: {}", QuoteValue(key), FormatNameList(names_));
      }
      if (std::ranges::contains(keys_, key)) Fail("the partition column {} is given twice", QuoteValue(key));
      keys_.push_back(key);
    }
    if (keys_.size() == names_.size()) Fail("{} needs a column that is not a partition column", target_);
    RejectMisspelledSchemaNames();
  }

  // Untyped source columns inherit their types from `old_columns`, the columns of the replaced table.
  WritePlan PlanTableReplacement(const std::vector<Column>& old_columns) const {
    const auto resolve_column = [&](const std::string& name) -> Column {
      if (const std::optional<std::string> type = FindRequestedType(name)) return {name, *type};
      const Column* old_column = FindByNormalizedName(old_columns, name);
      return {name, old_column != nullptr ? old_column->type : "string"};
    };
    TableSchema schema;
    for (const std::string& name : names_) {
      if (!std::ranges::contains(keys_, name)) schema.columns.push_back(resolve_column(name));
    }
    for (const std::string& key : keys_) schema.partition_columns.push_back(resolve_column(key));
    return MakePlan(WritePlan::Action::kReplaceTable, schema);
  }

  WritePlan PlanPartitionReplacement(const TableSchema& existing) const {
    const std::vector<std::string> existing_keys = GetNormalizedNames(existing.partition_columns);
    if (!std::ranges::is_permutation(existing_keys, keys_)) {
      const auto format = [](const auto& names) { return names.empty() ? "nothing" : FormatNameList(names); };
      Fail("{} is partitioned by {}, and this would write it by {}; give the same partitions, {}", target_,
           format(existing_keys), format(keys_), kDropAdvice);
    }
    const std::vector<std::string> existing_names = GetNormalizedNames(GetAllColumns(existing));
    for (const std::string& name : names_) {
      if (std::ranges::contains(existing_names, name)) continue;
      Fail("the source has a column {} that {} lacks; remove it, {}", QuoteValue(name), target_, kDropAdvice);
    }
    for (const Column& column : GetAllColumns(existing)) ValidateExistingColumn(column);
    return MakePlan(WritePlan::Action::kReplacePartitions, existing);
  }

 private:
  bool IsDeclared(const std::string& name) const {
    return FindByNormalizedName(write_.schema, name) != nullptr;
  }

  // Returns the type of the column `name` in the write's schema, or else in a typed source.
  std::optional<std::string> FindRequestedType(const std::string& name) const {
    if (const ColumnSpec* spec = FindByNormalizedName(write_.schema, name)) return FormatColumnType(*spec);
    return is_typed_ ? std::optional(source_[index_by_name_.at(name)].type) : std::nullopt;
  }

  // A schema may be shared among sources, so other names that the source lacks are ignored.
  void RejectMisspelledSchemaNames() const {
    for (const ColumnSpec& spec : write_.schema) {
      const std::string schema_name = NormalizeColumnName(spec.name);
      if (index_by_name_.contains(schema_name)) continue;
      for (const std::string& name : names_) {
        if (!IsProbableTypo(schema_name, name) || IsDeclared(name)) continue;
        Fail(
            "schema column {0} is not in the source; did you mean {1}? Correct the name, or add {1} to the "
            "schema if it is a different column",
            QuoteValue(spec.name), QuoteValue(name));
      }
    }
  }

  void ValidateExistingColumn(const Column& existing) const {
    const std::string name = NormalizeColumnName(existing.name);
    if (!index_by_name_.contains(name)) {
      Fail("the source lacks the column {} of {}; add it, {}", QuoteValue(name), target_, kDropAdvice);
    }
    const std::string type = FindRequestedType(name).value_or(existing.type);
    if (type == existing.type) return;
    const std::string_view family = GetTypeFamily(type);
    if (family == GetTypeFamily(existing.type) && (!IsDeclared(name) || family == "string")) return;
    Fail("column {} is {} in {}, but {} in the {}; give it that type with schema, {}", QuoteValue(name),
         existing.type, target_, type, IsDeclared(name) ? "schema" : "source", kDropAdvice);
  }

  WritePlan MakePlan(WritePlan::Action action, const TableSchema& schema) const {
    WritePlan plan{action, schema};
    for (const std::string& name : GetNormalizedNames(GetAllColumns(schema)))
      plan.source_indices.push_back(index_by_name_.at(name));
    return plan;
  }

  const TableWrite& write_;
  const std::vector<Column>& source_;
  bool is_typed_;
  std::string target_ = FormatTableName(write_.target);
  std::vector<std::string> names_;  // The normalized names of `source_`.
  std::vector<std::string> keys_;   // The normalized names of the partition columns.
  std::map<std::string, int> index_by_name_;
};

}  // namespace

WritePlan PlanWrite(const TableWrite& write, const std::vector<Column>& source, bool is_typed,
                    const std::optional<TableSchema>& existing) {
  const TableWritePlanner planner(write, source, is_typed);
  if (!existing || write.drop) return planner.PlanTableReplacement({});
  const bool is_partitioned = !existing->partition_columns.empty() || !write.partition_columns.empty();
  return is_partitioned ? planner.PlanPartitionReplacement(*existing)
                        : planner.PlanTableReplacement(existing->columns);
}

std::vector<ColumnSpec> GetWriteColumnSpecs(const TableWrite& write, const TableSchema& schema) {
  std::vector<ColumnSpec> specs = ToColumnSpecs(GetAllColumns(schema));
  for (ColumnSpec& spec : specs) {
    for (const ColumnSpec& declared : write.schema) {
      if (NormalizeColumnName(declared.name) == NormalizeColumnName(spec.name)) spec.format = declared.format;
    }
  }
  return specs;
}

}  // namespace hivize
