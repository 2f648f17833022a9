#pragma once

#include <arrow/type_fwd.h>

#include <memory>

#include "cli/output.h"

namespace hivize {

// kAutomatic selects the format by the file extension, and otherwise a table on a terminal and CSV elsewhere.
enum class RowFormat { kAutomatic, kTable, kCsv, kJson, kParquet };

// Prints rows incrementally. CSV has a header, and JSON is an array of objects.
class RowPrinter {
 public:
  explicit RowPrinter(std::unique_ptr<Output> output) : output_(std::move(output)) {}
  virtual ~RowPrinter() = default;
  virtual void AddRows(const arrow::RecordBatch& rows) = 0;
  void Finish() {
    WriteEnd();
    output_->Commit();
  }

 protected:
  void WriteBytes(std::string_view bytes) { output_->Write(bytes); }

 private:
  virtual void WriteEnd() = 0;

  std::unique_ptr<Output> output_;
};

// Prints to `file`, which only Finish replaces, or to standard output if `file` is empty. A new file is
// restricted to `readers`.
std::unique_ptr<RowPrinter> OpenRowPrinter(const arrow::Schema& schema, RowFormat format,
                                           const fs::path& file = {}, const Readers& readers = {});

}  // namespace hivize
