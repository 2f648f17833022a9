#include "jobs/cluster/embedded/table_reader.h"

#include <arrow/array.h>
#include <arrow/record_batch.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cassert>
#include <unordered_map>

#include "core/base/string_util.h"
#include "core/dataset/layout/directory_listing.h"
#include "core/dataset/layout/table_format.h"
#include "core/format/parquet/reader/parquet_source.h"
#include "jobs/cluster/embedded/external_table.h"
#include "jobs/cluster/strict_cast.h"

namespace hivize {
namespace {

class StoredTableSource final : public ForwardingSource {
 public:
  StoredTableSource(const TableSchema& table_schema, std::vector<TablePartition> partitions)
      : ForwardingSource(OpenParquetSource(GetInputFiles(partitions), ToColumnSpecs(table_schema.columns))),
        columns_(ToColumnSpecs(table_schema.columns)),
        keys_(ToColumnSpecs(table_schema.partition_columns)),
        schema_(ToArrowSchema(ToColumnSpecs(GetAllColumns(table_schema)))),
        partitions_(std::move(partitions)) {
    for (const TablePartition& partition : partitions_) {
      for (const fs::path& file : partition.files) partition_by_file_[file] = &partition;
    }
    inner_.SetProjection(GetColumnNames(table_schema.columns));
  }

  SchemaPtr schema() const override { return schema_; }

  std::optional<Split> NextSplit(MemoryBudget& memory) override {
    std::optional<Split> split = inner_.NextSplit(memory);
    if (!split) return split;
    split->Intercept([this, &memory, file = split->origin](const auto& batch, const BatchSink& sink) {
      const auto project = [&] { return ProjectBatch(batch, *partition_by_file_.at(file), memory); };
      sink(*MakeBatch(*schema_, batch.num_rows(), RunWithErrorContext(file, project)));
    });
    return split;
  }

 private:
  arrow::ArrayVector ProjectBatch(const arrow::RecordBatch& batch, const TablePartition& partition,
                                  arrow::MemoryPool& pool) const {
    arrow::ArrayVector columns;
    for (const ColumnSpec& column : columns_) {
      const int index = FindColumn(*batch.schema(), column.name);
      const ArrayPtr values =
          index >= 0 ? batch.column(index) : std::make_shared<arrow::NullArray>(batch.num_rows());
      columns.push_back(StrictCast(values, {column.name, column.type}, pool));
    }
    for (size_t i = 0; i < keys_.size(); ++i) {
      columns.push_back(RepeatValue(*GetPartitionValue(partition, i, keys_[i]), batch.num_rows(), pool));
    }
    return columns;
  }

  std::vector<ColumnSpec> columns_;
  std::vector<ColumnSpec> keys_;
  SchemaPtr schema_;
  std::vector<TablePartition> partitions_;
  std::unordered_map<std::string, const TablePartition*> partition_by_file_;
};

}  // namespace

std::vector<TablePartition> FindPartitions(const Warehouse& warehouse, const fs::path& dataset) {
  RequirePlainLocation(dataset);
  std::vector<TablePartition> partitions;
  WalkDataset(dataset, [&](const fs::path& directory, const DirectoryContents& contents) {
    ThrowIfCancelled();
    const bool is_confined = warehouse.readable_files().has_value();
    if (is_confined) warehouse.ResolveAllowedPath(directory);
    for (const std::string& name : contents.foreign_files) {
      // Hive would read such a file, so skipping it would lose rows.
      if (name[0] == '.' || name[0] == '_' || name == "lost+found") continue;
      Fail("{} is not Parquet; move it out of the table, or convert it with hivize convert",
           (directory / name).string());
    }
    if (contents.data_files.empty()) return true;
    TablePartition& partition =
        partitions.emplace_back(directory == dataset ? "" : directory.lexically_relative(dataset));
    for (const std::string& name : contents.data_files) {
      partition.files.push_back(directory / name);
      if (is_confined) warehouse.ResolveAllowedPath(directory / name);
    }
    return true;
  });
  return partitions;
}

std::vector<InputFile> GetInputFiles(const std::vector<TablePartition>& partitions) {
  std::vector<InputFile> files;
  for (const TablePartition& partition : partitions) {
    for (const fs::path& file : partition.files) files.push_back({file, file});
  }
  return files;
}

std::vector<TablePartition> ListTablePartitions(const Warehouse& warehouse, const StoredTable& table) {
  if (table.definition.is_external()) PrepareExternalLocation(warehouse, table.directory);
  const std::vector<Column>& keys = table.definition.schema.partition_columns;
  std::vector<TablePartition> partitions = FindPartitions(warehouse, table.directory);
  for (TablePartition& partition : partitions) {
    std::vector<std::string> names;
    for (const fs::path& level : partition.directory) {
      const KeyDirectory directory = *ParseDirectoryName(level.native());
      names.push_back(ToLowercase(directory.key));
      partition.values.push_back(directory.value);
    }
    if (std::ranges::equal(names, keys, {}, {}, &Column::name)) continue;
    Fail("the table is partitioned by {}, which does not match the path of its file {}",
         keys.empty() ? "nothing" : FormatNameList(GetColumnNames(keys)), partition.files[0].string());
  }
  return partitions;
}

std::shared_ptr<arrow::Scalar> GetPartitionValue(const TablePartition& partition, size_t key_index,
                                                 const ColumnSpec& column) {
  assert(key_index < partition.values.size());
  if (auto value = ParseKeyValue(partition.values[key_index], column.type)) return value;
  Fail("the partition {} does not fit the type {} of its column {}", partition.directory.string(),
       FormatColumnType(column), QuoteValue(column.name));
}

hiveql::Relation BuildTableRelation(const Warehouse& warehouse, const StoredTable& table) {
  const TableSchema& table_schema = table.definition.schema;
  const std::vector<TablePartition> partitions = ListTablePartitions(warehouse, table);
  std::vector<ColumnSpec> specs = ToColumnSpecs(GetAllColumns(table_schema));
  std::vector<std::string> columns;
  std::vector<std::string> key_types;
  std::set<int> keys;
  auto level = partitions.empty() ? fs::path::iterator() : partitions[0].directory.begin();
  for (ColumnSpec& spec : specs) {
    spec.type = RemoveTimeZones(spec.type);
    const std::string type = hiveql::FormatDuckDbType(*spec.type);
    std::string name = spec.name;
    if (!partitions.empty() && columns.size() >= table_schema.columns.size()) {
      // DuckDB uses the key name exactly as it appears in the directory name.
      name = level->native().substr(0, level->native().find('='));
      ++level;
      keys.insert(columns.size());
      key_types.push_back(QuoteSqlString(name) + ": " + QuoteSqlString(type));
    }
    columns.push_back(
        fmt::format("CAST({} AS {})", partitions.empty() ? "NULL" : QuoteSqlIdentifier(name), type));
  }
  const std::string select = fmt::format("SELECT {}", fmt::join(columns, ", "));
  const SchemaPtr schema = ToArrowSchema(specs);
  if (partitions.empty()) return {select + " WHERE false", schema};

  std::string options = "hive_partitioning = false";
  if (!key_types.empty()) {
    options = fmt::format("hive_partitioning = true, hive_types_autocast = false, hive_types = {{{}}}",
                          fmt::join(key_types, ", "));
    for (const fs::path& ancestor : table.directory) {
      // DuckDB looks for keys in the whole path.
      const std::optional<KeyDirectory> key = ParseDirectoryName(ancestor.native());
      if (!key || FindColumn(*schema, key->key) < 0) continue;
      Fail("{} is inside {}, which would override its column; use a LOCATION above that directory",
           FormatTableName(table.name), ancestor.string());
    }
  }
  // Parquet's min and max exclude NaN, so without this option filters and joins skip row groups with NaN.
  options += ", can_have_nan = true";
  // union_by_name makes DuckDB open every file. Without it, DuckDB applies the first schema to all files.
  if (table.definition.is_external() && !HasUniformFileSchema(table.definition, partitions))
    options += ", union_by_name = true";
  std::vector<fs::path> files;
  for (const TablePartition& partition : partitions) files.append_range(partition.files);
  return {fmt::format("{} FROM read_parquet({}, {})", select, FormatSqlFileList(files), options), schema,
          keys};
}

std::unique_ptr<Source> OpenStoredTable(const Warehouse& warehouse, const StoredTable& table) {
  return std::make_unique<StoredTableSource>(table.definition.schema, ListTablePartitions(warehouse, table));
}

}  // namespace hivize
