#include "core/dataset/input/path_keys.h"

#include <arrow/array.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>

#include <algorithm>

#include "core/dataset/layout/directory_listing.h"
#include "core/format/parquet/reader/parquet_reader.h"
#include "core/io/file.h"

namespace hivize {

PathKeys::PathKeys(const std::vector<InputFile>& files) {
  const auto get_directory = [](const InputFile& file) {
    return fs::absolute(file.path).lexically_normal().parent_path();
  };
  fs::path common_ancestor = get_directory(files[0]);
  for (const InputFile& file : files) {
    while (!IsWithinDirectory(get_directory(file), common_ancestor))
      common_ancestor = common_ancestor.parent_path();
  }
  const InputFile* first_partitioned_file = nullptr;
  for (const InputFile& file : files) {
    std::vector<KeyDirectory> keys;
    for (fs::path directory = get_directory(file);; directory = directory.parent_path()) {
      auto key = ParseDirectoryName(directory.filename().string());
      // Hive and other writers put plain directories below the KEY=VALUE directories.
      const bool is_inside = !IsWithinDirectory(common_ancestor, directory) ||
                             directory.filename().string().starts_with("HIVE_UNION_SUBDIR_");
      if (!key && (!is_inside || !keys.empty())) break;
      if (key) keys.insert(keys.begin(), std::move(*key));
    }
    if (keys.empty()) continue;
    if (first_partitioned_file == nullptr) first_partitioned_file = &file;
    for (const KeyDirectory& key : keys) AddKeyField(key);
    keys_.try_emplace(fs::path(file.name).parent_path(), std::move(keys));
  }
  if (first_partitioned_file != nullptr && IsParquetFile(first_partitioned_file->path))
    ApplyFooterKeyTypes(*first_partitioned_file);
  for (auto& field : fields_) {
    if (field->type()->id() == arrow::Type::NA) field = field->WithType(arrow::utf8());
  }
}

void PathKeys::AddKeyField(const KeyDirectory& directory) {
  const TypePtr type =
      directory.value.value_or("NULL") != "NULL" ? InferKeyType(*directory.value) : arrow::null();
  const auto known = std::ranges::find(fields_, directory.key, &arrow::Field::name);
  if (known == fields_.end()) return fields_.push_back(arrow::field(directory.key, type));
  const TypePtr united = UnifyTypes((*known)->type(), type);
  *known = (*known)->WithType(united ? united : arrow::utf8());
}

void PathKeys::ApplyFooterKeyTypes(const InputFile& file) {
  const std::optional<HivizeMetadata> footer = ParquetReader(file.path, file.name).hivize_metadata();
  for (const PartitionKeyField& key : footer ? footer->keys : std::vector<PartitionKeyField>()) {
    // Another dataset among the inputs may have a key of the same name with another type.
    const bool all_values_parse = std::ranges::all_of(keys_, [&](const auto& entry) {
      const auto directory = std::ranges::find(entry.second, key.name, &KeyDirectory::key);
      return directory == entry.second.end() || ParseKeyValue(directory->value, key.type) != nullptr;
    });
    const auto field = std::ranges::find(fields_, key.name, &arrow::Field::name);
    if (all_values_parse && field != fields_.end()) *field = (*field)->WithType(key.type);
  }
}

std::shared_ptr<arrow::RecordBatch> PathKeys::AddKeyColumns(const arrow::RecordBatch& batch,
                                                            const std::string& origin,
                                                            arrow::MemoryPool& pool) const {
  auto extended = batch.Slice(0);
  const auto keys = keys_.find(fs::path(origin).parent_path());
  if (keys == keys_.end()) return extended;
  for (const KeyDirectory& key : keys->second) {
    if (FindColumn(*extended->schema(), key.key) >= 0) continue;
    const TypePtr& type = (*std::ranges::find(fields_, key.key, &arrow::Field::name))->type();
    const auto column = RepeatValue(*ParseKeyValue(key.value, type), batch.num_rows(), pool);
    extended = UnwrapResult(extended->AddColumn(extended->num_columns(), key.key, column));
  }
  return extended;
}

}  // namespace hivize
