#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/dataset/layout/partition_name.h"
#include "core/io/input_file.h"
#include "core/source/source.h"

namespace hivize {

// The columns that are encoded in the KEY=VALUE directories above each input file.
class PathKeys {
 public:
  explicit PathKeys(const std::vector<InputFile>& files);

  // The types come from hivize's footer, or else are inferred from the values.
  const arrow::FieldVector& fields() const { return fields_; }

  // Returns `batch` with the key columns of the file `origin`, except for those that `batch` has already.
  std::shared_ptr<arrow::RecordBatch> AddKeyColumns(const arrow::RecordBatch& batch,
                                                    const std::string& origin, arrow::MemoryPool& pool) const;

 private:
  void AddKeyField(const KeyDirectory& directory);
  void ApplyFooterKeyTypes(const InputFile& file);

  arrow::FieldVector fields_;
  std::unordered_map<std::string, std::vector<KeyDirectory>> keys_;  // By the directory of InputFile::name.
};

}  // namespace hivize
