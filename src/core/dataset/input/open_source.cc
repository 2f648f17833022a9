#include "core/dataset/input/open_source.h"

#include <arrow/record_batch.h>

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/dataset/input/file_version.h"
#include "core/dataset/input/path_keys.h"
#include "core/dataset/layout/directory_listing.h"
#include "core/format/parquet/reader/parquet_source.h"

namespace hivize {
namespace {

class MixedSource final : public Source {
 public:
  MixedSource(const std::vector<InputFile>& files, const CsvOptions& options)
      : versions_(files),
        path_keys_(files),
        declared_(options.is_tab ? std::vector<ColumnSpec>() : options.declared) {
    // Adjacent files of one format share a source, so that text column types are inferred once for all.
    for (auto first = files.begin(); first != files.end();) {
      const bool is_parquet = IsParquetFile(first->path);
      const auto end = std::find_if(first + 1, files.end(), [&](const InputFile& file) {
        return IsParquetFile(file.path) != is_parquet;
      });
      parts_.push_back({first->name, is_parquet ? OpenParquetSource({first, end}, declared_)
                                                : OpenCsvSource({first, end}, options)});
      first = end;
    }
  }

  SchemaPtr schema() const override {
    SchemaUnion columns;
    for (const Part& part : parts_) columns.Add(*part.source->schema(), part.name);
    SchemaPtr schema = columns.schema();
    for (const auto& key : path_keys_.fields()) {
      if (FindColumn(*schema, key->name()) >= 0) continue;
      schema = UnwrapResult(schema->AddField(schema->num_fields(), key));
    }
    return ApplyDeclaredTypes(*schema, declared_);
  }

  int64_t input_bytes() const override {
    int64_t bytes = 0;
    for (const Part& part : parts_) bytes += part.source->input_bytes();
    return bytes;
  }

  void SetProjection(const std::vector<std::string>& columns) override {
    for (const Part& part : parts_) part.source->SetProjection(columns);
  }

  void SetParallelism(int threads) override {
    for (const Part& part : parts_) part.source->SetParallelism(threads);
  }

  void Rewind() override {
    for (const Part& part : parts_) part.source->Rewind();
    part_index_ = 0;
    is_exhausted_ = false;
    pending_read_count_ = 1;
  }

  std::optional<Split> NextSplit(MemoryBudget& memory) override {
    for (; part_index_ < parts_.size(); ++part_index_) {
      std::optional<Split> split = parts_[part_index_].source->NextSplit(memory);
      if (!split) continue;
      ++pending_read_count_;
      split->read = [this, read = std::move(split->read)](const BatchSink& sink) {
        read(sink);
        FinishRead();
      };
      if (path_keys_.fields().empty()) return split;
      split->Intercept([this, &memory, origin = split->origin](const auto& batch, const BatchSink& sink) {
        sink(*path_keys_.AddKeyColumns(batch, origin, memory));
      });
      return split;
    }
    if (!std::exchange(is_exhausted_, true)) FinishRead();
    return std::nullopt;
  }

  void InferSchemaFromAllRows(int threads, int64_t memory) override {
    for (const Part& part : parts_) part.source->InferSchemaFromAllRows(threads, memory);
  }

  std::vector<std::string> notes() const override {
    std::vector<std::string> notes;
    for (const Part& part : parts_) notes.append_range(part.source->notes());
    return notes;
  }

 private:
  struct Part {
    std::string name;
    std::unique_ptr<Source> source;
  };

  // Checks the files for changes once, when the last split has been read.
  void FinishRead() {
    if (--pending_read_count_ == 0) versions_.CheckUnchanged();
  }

  InputVersions versions_;
  PathKeys path_keys_;
  std::vector<ColumnSpec> declared_;
  std::vector<Part> parts_;
  size_t part_index_ = 0;
  bool is_exhausted_ = false;
  // The number of splits that were returned and not yet read, plus one until `is_exhausted_`.
  std::atomic<int64_t> pending_read_count_ = 1;
};

}  // namespace

std::unique_ptr<Source> OpenSource(const std::vector<InputFile>& files, const CsvOptions& options) {
  return std::make_unique<MixedSource>(files, options);
}

}  // namespace hivize
