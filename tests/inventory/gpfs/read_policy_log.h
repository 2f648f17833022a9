#pragma once

#include <arrow/api.h>

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "core/io/file.h"
#include "inventory/gpfs/policy_log.h"

namespace hivize {

// The values of one row as text, by column name. NULLs are omitted.
using LogRow = std::map<std::string, std::string>;

struct LogTable {
  std::shared_ptr<arrow::Schema> schema;
  std::vector<LogRow> rows;
  std::vector<std::string> bad_lines;
  std::vector<std::string> notes;
  bool was_reinferred = false;
};

inline std::string FormatCell(const arrow::Array& column, int64_t row) {
  if (column.type_id() == arrow::Type::DICTIONARY) {
    const auto& dictionary_array = static_cast<const arrow::DictionaryArray&>(column);
    return FormatCell(*dictionary_array.dictionary(), dictionary_array.GetValueIndex(row));
  }
  if (!arrow::is_binary_like(column.type_id())) return UnwrapResult(column.GetScalar(row))->ToString();
  return static_cast<const arrow::BinaryArray&>(column).GetString(row);
}

inline std::vector<LogRow> ReadLogRows(Source& source) {
  MemoryBudget memory(24 * kMiB);
  std::vector<LogRow> rows;
  source.Rewind();
  while (const std::optional<Split> split = source.NextSplit(memory)) {
    split->read([&](const arrow::RecordBatch& batch) {
      if (const arrow::Status status = batch.ValidateFull(); !status.ok()) status.Abort();
      for (int64_t row = 0; row < batch.num_rows(); ++row) {
        LogRow& cells = rows.emplace_back();
        for (int i = 0; i < batch.num_columns(); ++i) {
          if (batch.column(i)->IsValid(row)) cells[batch.column_name(i)] = FormatCell(*batch.column(i), row);
        }
      }
    });
  }
  return rows;
}

// In-memory files with the given contents, named log0, log1 and so on.
class LogFiles {
 public:
  explicit LogFiles(const std::vector<std::string>& contents) {
    for (const std::string& content : contents) {
      inputs_.push_back(
          {files_.emplace_back(File::CreateInMemory(content)).path(), fmt::format("log{}", inputs_.size())});
    }
  }

  const std::vector<InputFile>& inputs() const { return inputs_; }

 private:
  std::deque<File> files_;
  std::vector<InputFile> inputs_;
};

// Reads the log as a conversion does: a second time if the schema inferred from the sample is contradicted.
inline LogTable ReadLog(const std::vector<std::string>& contents, const LogOptions& options,
                        const std::string& root) {
  const LogFiles files(contents);
  const std::unique_ptr<PolicyLogSource> log = OpenPolicyLog(files.inputs(), options, root);
  LogTable table;
  try {
    table.rows = ReadLogRows(*log);
  } catch (const InferredSchemaMismatch&) {
    log->InferSchemaFromAllRows(3, 96 * kMiB);
    table.rows = ReadLogRows(*log);
    table.was_reinferred = true;
  }
  table.schema = log->schema();
  table.bad_lines = log->GetBadLines();
  table.notes = log->notes();
  return table;
}

}  // namespace hivize
