#pragma once

#include <arrow/api.h>
#include <arrow/io/file.h>
#include <gmock/gmock.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/writer.h>
#include <rapidcheck/gtest.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "core/base/error.h"

namespace hivize {

// Creates a temporary directory, and removes it on destruction.
class TemporaryDirectory {
 public:
  TemporaryDirectory() {
    std::string name = fs::temp_directory_path() / "hivize-test-XXXXXX";
    path_ = mkdtemp(name.data());
  }
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  const fs::path& path() const { return path_; }
  fs::path operator/(const fs::path& name) const { return path_ / name; }

 private:
  fs::path path_;
};

template <class Builder, class T>
std::shared_ptr<arrow::Array> MakeArrayWith(const std::vector<T>& values) {
  Builder builder;
  for (const T& value : values) CheckStatus(builder.Append(value));
  return UnwrapResult(builder.Finish());
}

inline auto MakeStringArray(const std::vector<std::string>& values) {
  return MakeArrayWith<arrow::StringBuilder>(values);
}
inline auto MakeInt64Array(const std::vector<int64_t>& values) {
  return MakeArrayWith<arrow::Int64Builder>(values);
}

inline std::shared_ptr<arrow::Table> MakeTable(
    const std::vector<std::pair<std::string, std::shared_ptr<arrow::Array>>>& columns) {
  arrow::FieldVector fields;
  arrow::ArrayVector arrays;
  for (const auto& [name, array] : columns) {
    fields.push_back(arrow::field(name, array->type()));
    arrays.push_back(array);
  }
  return arrow::Table::Make(arrow::schema(fields), arrays);
}

// SaveParquet and LoadParquet use only Arrow, so they are independent of hivize's reader and writer.
inline void SaveParquet(const arrow::Table& table, const fs::path& path, int64_t row_group_size = 1000) {
  CheckStatus(parquet::arrow::WriteTable(table, arrow::system_memory_pool(),
                                         UnwrapResult(arrow::io::FileOutputStream::Open(path)),
                                         row_group_size));
}

inline std::shared_ptr<arrow::Table> LoadParquet(const fs::path& path) {
  parquet::ArrowReaderProperties properties(/*use_threads=*/false);
  properties.set_pre_buffer(false);
  const auto reader = UnwrapResult(parquet::arrow::FileReader::Make(
      arrow::system_memory_pool(), parquet::ParquetFileReader::OpenFile(path), properties));
  return UnwrapResult(reader->ReadTable());
}

inline auto FailsWith(const std::string& text) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(text));
}

}  // namespace hivize
